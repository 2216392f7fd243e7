#!/usr/bin/env bats
# What pmprof-diff says.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# folded NAME LINE...
folded() {
    printf '%s\n' "${@:2}" >"$1.folded"
}

diff_json() {
    run -0 --separate-stderr pmprof-diff a.folded b.folded --format json "$@"
}

causes() {
    jq -r '[.functions[] | select(.cause) | .name] | join(" ")' <<<"$output"
}

siblings() {
    folded a 'main;serve;parse;spin 3000' 'main;serve;check;spin 3000' 'main;serve;render;spin 3000' 'main;log 1000'
    folded b 'main;serve;parse;spin 3000' 'main;serve;check;spin 6000' 'main;serve;render;spin 3000' 'main;log 1000'
}

@test "the verdict comes first, and names what changed before its callers and a shared callee" {
    siblings
    run -0 pmprof-diff a.folded b.folded
    same "${lines[0]}" "check grew by 30.0 points, from 30.0% to 60.0% (95% interval 27.5 to 32.5)."
    [[ ${lines[1]} == "A = "* && $output != *" main"* ]]
    run -0 pmprof-diff b.folded a.folded --normalize share
    [[ ${lines[0]} == "check shrank by 16.2 points"* ]]
}

@test "stable scales by what did not change, so siblings are not flagged" {
    siblings
    diff_json --normalize stable
    same "$(causes)" check
    holds '.functions[0] | [.name, .a, .b, .delta, .significant] == ["check", 0.3, 0.6, 0.3, true]'
    holds '[.functions[] | select(.significant | not) | [.name, .delta]] | sort ==
        [["log", 0], ["parse", 0], ["render", 0]]'
    folded b 'main;serve;parse;spin 300' 'main;serve;check;spin 30000' 'main;serve;render;spin 300' 'main;log 100'
    diff_json --normalize stable
    holds '.functions[0] | .name == "check" and .b == 30'
    folded b 'other 5000'
    diff_json --normalize stable
    holds '.normalize == "share" and (.notes[0] | test("Too little code is unchanged"))'
}

@test "a function that one side lacks is a finding however little is left to scale by" {
    for rest in 2 10 14 30; do
        folded a 'main;old 100'
        folded b "main;old $rest" 'main;new 90'
        diff_json
        holds '.functions[] | select(.name == "new") | .significant and .cause'
    done
}

@test "a hot function that doubles is the change, and not its small siblings" {
    folded a 'main;hot 9000' 'main;x 300' 'main;y 300' 'main;z 400'
    folded b 'main;hot 18000' 'main;x 300' 'main;y 300' 'main;z 400'
    diff_json
    same "$(causes)" hot
    run -0 pmprof-diff b.folded a.folded
    [[ ${lines[0]} == "hot shrank"* ]]
}

@test "two changes under one caller are both named, and a chain by its innermost function" {
    folded a 'main;serve;one 1000' 'main;serve;two;inner 1000' 'main;x 4000' 'main;y 4000' 'main;z 4000'
    folded b 'main;serve;one 2200' 'main;serve;two;inner 2000' 'main;x 4000' 'main;y 4000' 'main;z 4000'
    diff_json --normalize stable
    same "$(causes)" "one inner"
}

@test "a gain spread over a hundred small children shows in the parent" {
    for scale in 1 100; do
        { seq -f "main;parent;child%g $((10 * scale))" 100 && echo "main;rest $((9000 * scale))"; } >a.folded
        { seq -f "main;parent;child%g $((14 * scale))" 100 && echo "main;rest $((8600 * scale))"; } >b.folded
        diff_json
        holds '.functions[0] | .name == "parent" and .significant and .cause'
    done
}

@test "with no change it says what could have shown, and a handful of samples shows nothing" {
    folded a 'main;f 5000' 'main;g 5000' 'main;rare 1'
    folded b 'main;f 5040' 'main;g 4960' 'main;new 4'
    run -0 pmprof-diff a.folded b.folded
    [[ ${lines[0]} == "No function's change is distinguishable from noise."*" 2.4 points or more." ]]
    folded a 'main;f 1'
    folded b 'main;g 2'
    run -0 pmprof-diff a.folded b.folded
    [[ $output == *"could not have shown a change of any size"* && $output != *[Nn]a[Nn]* ]]
}

@test "--fail-above exits 3 only for a significant growth past it, and still writes the result" {
    siblings
    run -3 pmprof-diff a.folded b.folded --fail-above 10 -o out.json
    [[ $output == *"check grew by 30%"* ]]
    holds '.functions[0].name == "check"' out.json
    run -0 pmprof-diff a.folded b.folded --fail-above 35%
    [[ $output != *"could miss"* ]]
    run -0 pmprof-diff b.folded a.folded --fail-above 0
    folded a 'f 3' 'g 1'
    folded b 'f 1' 'g 3'
    run -0 pmprof-diff - b.folded --fail-above 0 <a.folded
    run -0 pmprof-diff a.folded b.folded --fail-above 2
    [[ $output == *"--fail-above 2 passes, but this little data could miss such a growth"* ]]
    run -2 pmprof-diff a.folded b.folded --fail-above -1
}

@test "time ranges, overlap, and sides that were captured differently" {
    start "$(target threads.c)" idle
    take() { pmprof-once --pid "$pid" --experiment "$1" --engine "$2" >/dev/null; }
    take A native
    middle=$(date -u +%FT%T.%6NZ)
    take A gdb
    take A,B gdb
    run -0 --separate-stderr pmprof-diff "A,until=$middle" "A,since=$middle" --type wall --format json
    holds '.a.captures == 1 and .b.captures == 2 and (.notes[0] | test("fewer than 8 captures"))'
    same "$stderr" "pmprof-diff: warning: The sides were captured differently: A with the engine native, and B with gdb."
    run -0 --separate-stderr pmprof-diff A B --type wall --since "$middle"
    [[ $stderr == *"The sides overlap"* ]]
    run -1 pmprof-diff A B --type wall --until 1h
    [[ $output == *"in that time"* ]]
    run -2 pmprof-diff A B --since yesterday
}

@test "capture counts threads, and memory is compared between processes" {
    start_collector
    for side in A:2 B:5; do
        for _ in 1 2 3; do
            start "$(target service.c)" $((10 * ${side#*:}))
            pmprof-daemon --pid "$pid" --experiment "${side%:*}" "${brisk[@]}" --count 16 --upload "$url"
            kill "$pid"
        done
    done
    run -0 --separate-stderr pmprof-diff A B --type wall --normalize capture --format json --server "$url"
    holds '.functions[] | select(.name == "start_thread") | .delta == 30 and .significant'
    holds '.heap.anonymous_bytes | .delta > 300000 and .low > 0 and .significant'
    run -0 pmprof-diff A B --type wall --normalize capture
    [[ ${lines[0]} == *" grew by 30.0 threads, from "* && $output == *"* anonymous"* ]]
    siblings
    run -1 pmprof-diff a.folded b.folded --normalize capture
    [[ $output == *"a.folded has only counts"* ]]
}
