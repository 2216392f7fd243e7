#!/usr/bin/env bats
# pmprof-report's views, from files, a store and a collector.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

stacks_file() {
    printf '%s\n' 'main;parse;read 50' 'main;parse;parse;lex 20' 'main;render;read 30' >in.folded
}

@test "top functions, with recursion counted once" {
    stacks_file
    run -0 pmprof-report in.folded --top 4
    same "$(tr -s ' ' <<<"$output")" "100 samples

 self total function
 80.0% 80.0% read
 20.0% 20.0% lex
 0.0% 100.0% main
 0.0% 70.0% parse
and 1 more (--top)"
    pmprof-report in.folded -o out.json
    holds '.functions[0] == {name: "read", total: 0.8, self: 0.8}' out.json
}

@test "the tree, inverted and in focus" {
    stacks_file
    run -0 pmprof-report in.folded --tree
    same "$(tail -n +4 <<<"$output")" " 100.0%    0.0%  main
  70.0%    0.0%   parse
  50.0%   50.0%    read
  20.0%    0.0%    parse
  20.0%   20.0%     lex
  30.0%    0.0%   render
  30.0%   30.0%    read"
    run -0 pmprof-report in.folded --inverted --format folded
    same "$output" $'lex;parse;parse;main 20\nread;parse;main 50\nread;render;main 30'
    run -0 pmprof-report in.folded --focus PARS --format folded
    same "$output" $'parse;parse;lex 20\nparse;read 50'
    run -0 pmprof-report in.folded --focus parse
    same "${lines[0]}" "in.folded, within parse (70.0% of the time)"
    run -1 pmprof-report in.folded --focus re
    [[ $output == *"2 functions"*read*render* ]]
    run -1 pmprof-report in.folded --focus absent
}

@test "a store and a collector give the same lists, groups and ranges" {
    start "$(target threads.c)" idle
    pmprof-once --pid "$pid" --experiment $'A\e[0m' >/dev/null
    middle=$(date +%FT%T.%6N%:z)
    pmprof-once --pid "$pid" --experiment B --duration 0.2 >/dev/null
    cp "$PMPROF_DB" collector.db
    start_collector
    for place in "--db=$PMPROF_DB" "--server=$url"; do
        run -0 pmprof-report --list "$place"
        [[ ${lines[1]} == *" 4      1  20"*'Z  A\x1b[0m' && ${lines[2]} == *"Z  B" ]]
        run -0 pmprof-report --list "$place" --since "$middle" --format json
        holds '[.experiments[].id] == ["B"]'
        run -0 pmprof-report "$place" --type wall --until "$middle" --group-by process --format folded
        same "$(cut -d';' -f1 <<<"$output" | uniq)" "threads ($pid)"
        same "$(awk '{ sum += $NF } END { print sum }' <<<"$output")" 4
        run -0 pmprof-report B "$place" --type wall --group-by thread
        [[ $output == *"%  threads"$'\n'* ]]
    done
}

@test "saved JSON diffs as the store does" {
    "$PMPROF_BUILD/tests/simulation/simulate" "$PMPROF_DB" 1 hosts=3 captures=200 variety=0.3
    pmprof-report A -o a.json
    pmprof-report B -o b.json
    same "$(pmprof-diff a.json b.json | grep -v '^[AB] = ')" "$(pmprof-diff A B | grep -v '^[AB] = ')"
}

@test "a source that is neither a file nor an experiment says so, and a file does not hide one" {
    run -1 pmprof-report stacks.txt
    [[ $output == *"there is no file stacks.txt, and there is no store"* ]]
    run -1 pmprof-report ./stacks.txt
    [[ $output == *"cannot read ./stacks.txt: No such file"* ]]
    echo 'main 1' >A
    run -0 pmprof-report A
    [[ $output == *"say experiment=A"* ]]
}
