#!/usr/bin/env bats
# Profiles and backtraces in files, against the tools that write and read them.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

export GOCACHE=$PMPROF_BUILD/test-targets/go-cache GOPROXY=off

folded() {
    pmprof-report "$@" --format folded
}

gdb_says() {
    gdb -nx -batch -iex 'set debug-file-directory' "$@" 2>&1
}

go_pprof() {
    go tool pprof "$@" 2>&1
}

awkward_file() {
    printf '%s\n' 'main;std::map<int, int>::at;(anonymous namespace)::f::operator() 7' \
        '[incomplete];step 2;work 2' $'main;</script>&\e[31m\xff 1' >awkward.folded
}

@test "GDB's backtraces read alike: full, wrapped, coloured, packed, and within a log" {
    start "$(target names.cc)"
    gdb_says -p "$pid" -ex 'thread apply all bt' >plain.txt
    run -0 folded plain.txt
    [[ ${#lines[@]} == 2 && $output != *incomplete* ]]
    [[ $output == *';(anonymous namespace)::hidden;shop::Cache<int, int>::operator();shop::Cache<int, int>::await;'*'pause 1'* ]]
    expected=$output

    gdb_says -p "$pid" -ex bt -ex 'thread apply all bt full' >full.txt
    # GDB wraps and colours only for a terminal. The second backtrace of thread 2 is no new sample.
    TERM=xterm script -qec "gdb -nx -q -iex 'set debug-file-directory' -iex 'set debuginfod enabled off' \
        -iex 'set height 0' -iex 'set width 60' -iex 'set confirm off' -p $pid \
        -ex 'thread apply all bt' -ex 'thread 2' -ex 'bt full' -ex quit" terminal.txt </dev/null >/dev/null
    grep -q '^    at ' terminal.txt
    fold -w 64 plain.txt >narrow.txt
    sed 's/^/May  4 10:00:00 db1 watch[7]: /' full.txt >journal.txt
    { printf '\xef\xbb\xbfStall of 2025\r\n\r\n' && sed 's/$/\r/' plain.txt; } | gzip >mail.gz
    for file in full.txt terminal.txt narrow.txt journal.txt mail.gz; do
        same "$file $(folded "$file")" "$file $expected"
    done

    cat plain.txt full.txt plain.txt | pmprof-report - -o three.json
    holds '.type == "wall" and .captures == 3 and ([.entries[][1]] | add) == 6' three.json
    holds 'any(.frames[]; (.[0] | endswith("::await")) and (.[1] | endswith("names.cc")) and .[4] == 1)' three.json
    same "$(folded plain.txt --group-by thread | cut -d';' -f1 | uniq)" names
}

@test "eu-stack's and pstack's backtraces have the names of a live capture" {
    need_commands eu-stack
    start "$(target names.cc -g0)"
    own='s/.*\(;(anonymous namespace)::run;.*\);[^;]*$/\1/p'
    stacks --engine native
    expected=$(sed -n "$own" <<<"$output")
    [[ $expected == *'{lambda(int)#1}::operator();'* ]]
    for options in -n0 -r -imsab; do
        eu-stack -p "$pid" "$options" >eu.txt
        same "$(folded eu.txt | sed -n "$own")" "$expected"
    done
    eu-stack -p "$pid" -n 2 >short.txt 2>&1 || true
    run -0 pmprof-report short.txt
    same "${lines[0]}" "2 wall samples from 1 capture, 2 incomplete"

    need_tool gdb-newest/bin/gstack
    PATH=${tool%/*}:$PATH gstack "$pid" >pstack.txt
    same "$(folded pstack.txt | sed -n "$own")" "$expected"
}

@test "the frame that GDB shows on opening a core is no sample" {
    start sh -c 'echo ready; exec sleep 600'
    eventually grep -q sleep "/proc/$pid/comm"
    gdb_says -p "$pid" -ex 'generate-core-file core' >/dev/null
    for command in bt 'thread apply all bt'; do
        gdb_says "$(command -v sleep)" core -ex "$command" >core.txt
        same "$(grep -c '^#0' core.txt)" 2
        run -0 pmprof-report core.txt
        [[ ${lines[0]} == "1 wall sample from 1 capture"* ]]
    done
}

@test "pt-pmp's format is what pt-pmp prints" {
    need_commands pt-pmp
    start "$(target threads.c -g0)" mixed 12
    gdb_says -p "$pid" -ex 'thread apply all bt' >backtraces.txt
    # pt-pmp adds a module or a source file to some names, and has its own way to say "unknown".
    expected=$(pt-pmp backtraces.txt | grep '^ *[0-9]* [^ ]*$' | sed 's/([^)]*)//g; s/\([a-z]*\)::??/[\1.so.6]/g')
    [[ $expected == "     12 pause,idle_worker,"* ]]
    same "$(pmprof-report backtraces.txt --format pt-pmp)" "$expected"
}

@test "a recording's JSON reads back as it was stored, and a cpu one is not wall" {
    start "$(target threads.c)" mixed
    pmprof-once --pid "$pid" --duration 0.3 --max-overhead 100 --type wall --experiment A -o wall.json
    middle=$(date -d "@$(jq '.captures | .[length / 2 | floor].time_us / 1e6' wall.json)" +%FT%T.%6N%:z)
    for options in --type=cpu --type=wall --group-by={thread,process} "--since=$middle"; do
        folded wall.json "$options" >file.txt
        same "$(<file.txt)" "$(folded A --type=wall "$options")"
    done
    same "$(pmprof-report wall.json | sed -n 1p)" "$(pmprof-report A --type wall | sed -n 1p)"
    run -1 pmprof-report wall.json --until 1h
    [[ $output == *"no samples in that range"* ]]

    run_until_on_cpu pmprof-once --pid "$pid" --duration 0.2 --max-overhead 100 -o cpu.json
    run -0 pmprof-report cpu.json
    [[ ${lines[0]} == *" cpu sample"*"of waiting threads left out" ]]
    pmprof-report cpu.json -o cpu.pb.gz
    pmprof-report cpu.json -o report.json
    for file in cpu.json cpu.pb.gz report.json; do
        same "$(folded "$file")" "$(folded cpu.json)"
        run -2 pmprof-report "$file" --type wall
        [[ $output == *"holds only running threads"* ]]
    done
    head -c -30 cpu.json >cut.json
    run -1 pmprof-report cut.json
    [[ $output == *"cut.json: invalid JSON"*"cut short"* ]]
}

@test "go tool pprof finds the type, time, lines and inlined calls" {
    need_commands go
    start "$(target names.cc)"
    pmprof-once --pid "$pid" --duration 0.2 --rate 100 --max-overhead 100 --type wall -o out.pb.gz
    run -0 go_pprof -lines -traces out.pb.gz
    [[ $output == "File: names"*"wall samples from"*"Type: wall"*"Time: "* ]]
    [[ $output == *"shop::Cache<int, int>::await "*"names.cc:16 (inline)"* ]]
    [[ $output == *"(anonymous namespace)::run(void*)::{lambda(int)#1}::operator() "* ]]
    run -0 go_pprof -raw out.pb.gz
    [[ $output =~ $'PeriodType: wall nanoseconds\nPeriod: '[0-9]{8,9}$'\n' ]]

    awkward_file
    pmprof-report awkward.folded -o awkward.pb.gz
    run -0 go_pprof -top awkward.pb.gz
    [[ $output == *"of 10 total"*" 7 70.00%  (anonymous namespace)::f::operator()"* ]]
    go_pprof -proto -output again.pb.gz awkward.pb.gz
    same "$(folded again.pb.gz)" "$(folded awkward.folded)"
    go_pprof -proto -output less.pb.gz -diff_base awkward.pb.gz awkward.pb.gz
    run -1 pmprof-report less.pb.gz
    [[ $output == *"negative values"* ]]
}

@test "Go's own profiles give the figures that go tool pprof gives" {
    need_commands go
    go run "$top/tests/targets/runtimes/profiled.go"
    pmprof-report cpu.prof -o cpu.json
    total=$(go_pprof -top -sample_index=samples cpu.prof | sed -n 's/.* of \([0-9]*\) total/\1/p')
    own=$(go_pprof -top -sample_index=samples cpu.prof | awk '$6 == "main.clone" { print $4 }')
    holds ".type == \"cpu\" and .timed and ([.entries[][1]] | add) == $total" cpu.json
    holds "(.functions[] | select(.name == \"main.clone\").total * $total | round) == $own" cpu.json
    run -0 folded goroutine.prof
    [[ $output == *"main.main;"* ]]
    pmprof-report heap.prof -o heap.json
    total=$(go_pprof -top -unit=B -sample_index=inuse_space heap.prof | sed -n 's/.* of \([0-9]*\)B total/\1/p')
    holds ".type == \"heap\" and .sample_bytes == 1 and .live_bytes == $total" heap.json
}

@test "speedscope's schema accepts the file" {
    schema=$top/node_modules/speedscope/dist/release/file-format-schema.json
    [[ -f $schema ]] || skip "needs node_modules, which scripts/check --all installs"
    awkward_file
    pmprof-report awkward.folded -o counts.speedscope.json
    start "$(target threads.c)" odd-names
    pmprof-once --pid "$pid" --duration 0.1 --type wall --group-by thread -o times.speedscope.json
    jq '.profiles[0].unit = "parsecs"' counts.speedscope.json >wrong.json
    node "$top/tests/system/validate.js" "$schema" counts.speedscope.json times.speedscope.json
    run -1 node "$top/tests/system/validate.js" "$schema" wrong.json
    holds '.profiles[0] | .unit == "seconds" and .endValue > 0' times.speedscope.json
    # shellcheck disable=SC2016 # it is jq's variable
    holds '.shared.frames as $all | .profiles[0] | .weights == [7, 2, 1] and
        [$all[.samples[1][]].name] == ["[incomplete]", "step 2", "work"]' counts.speedscope.json
}

@test "an odd name stays one frame, and is inert in a terminal" {
    awkward_file
    run -0 --separate-stderr pmprof-report awkward.folded --format pt-pmp
    same "$output$stderr" '      7 (anonymous namespace)::f::operator(),std::map<int, int>::at,main
      2 work,step 2,[incomplete]
      1 </script>&\x1b[31m�,main'
    run -0 folded - <<<'main;step 2 5'
    same "$output" 'main;step_2 5'
    run -0 folded - <<<$'main;a 2 5\nmain;b 3 4'
    [[ $output == *"warning: every line ends in two numbers"* ]]
    run -0 folded - <<<$'Profile of May 2025\nmain;a 5'
    [[ $output == *"warning: 'Profile of May 2025' counts as a stack"* ]]
}

@test "a file that cannot serve says why" {
    echo 'main;a 1' >in.folded
    : >empty.txt
    echo 'Dear all' >letter.txt
    printf 'main;a 1\nmain;b -1\n' >negative.txt
    printf 'main;a 99999999999999999999\n' >many.txt
    iconv -t UTF-16 in.folded >wide.txt
    gzip <in.folded | head -c -3 >cut.gz
    echo '{"version": 2, "captures": [{}]}' >newer.json
    pmprof-report in.folded -o in.speedscope.json
    truncate -s 2G huge.txt
    while read -r file why; do
        run -1 pmprof-report "$file"
        [[ $output == *"$file"*"$why"* ]] || same "$output" "$why"
    done <<END
empty.txt is empty
letter.txt pmprof reads folded stacks
negative.txt line 2 ends in '-1'
many.txt limit
wide.txt neither UTF-8 text
cut.gz not one whole gzip stream
newer.json version 2
in.speedscope.json neither pmprof-once's
huge.txt larger than the limit
END
    run -2 pmprof-report in.folded --group-by thread
    [[ $output == *"--group-by cannot apply"* ]]
    run -2 pmprof-report in.folded --since 1h
    [[ $output == *"--since and --until cannot apply"* ]]
}

@test "saved JSON is read below a title and within a Markdown fence" {
    echo 'main;a 3' | pmprof-report - -o profile.json
    holds '[.captures, .processes, .first_us, .last_us] == [null, null, null, null]' profile.json
    echo '{"version": 1, "heap": "malloc", "types": [{"name": "Order", "count": 1, "bytes": 8}]}' >a.json
    jq '.types[0].bytes = 24' a.json >b.json
    for file in profile b; do
        { printf 'Run 2 of May 2025\r\n\r\n' && cat $file.json; } >$file.txt
        { printf 'See; below:\n\n~~~json\n' && cat $file.json && printf '~~~\nThanks\n'; } | tr '~' '`' >$file.md
    done
    for ending in txt md; do
        same "$(folded profile.$ending)" 'main;a 3'
        pmprof-diff a.json b.$ending -o growth.json
        holds '.delta.bytes == 16' growth.json
    done
}

# split_off_names FILE: leaves FILE stripped, beside FILE.debug and the whole FILE.full.
split_off_names() {
    cp "$1" "$1.full"
    objcopy --only-keep-debug "$1" "$1.debug"
    strip "$1"
}

places() {
    pmprof-report "$1" --format json | jq -c '[.frames[] | [.[0], .[5], .[6]]] | unique'
}

@test "go tool pprof names a stripped program from its debug file, and the places come back" {
    need_commands go
    for flags in "-fPIE -pie" "-fno-PIE -no-pie"; do
        read -ra words <<<"$flags"
        cc -g -O1 -D_GNU_SOURCE -DWAIT=wait_here -c "$top/tests/targets/plugin.c" "${words[0]}" -o wait.o
        cc -g -O1 -D_GNU_SOURCE -Wl,--build-id "${words[@]}" "$top/tests/targets/plugin.c" wait.o -o program
        split_off_names program
        start ./program
        eventually has_state "$pid" S
        pmprof-once --pid "$pid" --engine native -o once.json
        kill "$pid"
        pmprof-report once.json -o out.pb.gz
        same "$(places out.pb.gz)" "$(places once.json)"
        run -0 go_pprof -traces out.pb.gz
        [[ $output == *pause*"program+0x"*__libc_start_main* && $output != *wait_here* ]]
        for file in program.debug program.full; do
            run -0 go_pprof -traces "$file" out.pb.gz
            [[ $output == *pause*wait_here*plugin_run*" main"*__libc_start_main* ]]
        done
        rm program
    done
}

@test "go tool pprof names a stripped library, and keeps the names that there are without it" {
    need_commands go
    cc -g -O1 -D_GNU_SOURCE -DWAIT=wait_here -fPIC -shared -Wl,--build-id "$top/tests/targets/plugin.c" \
        -Wl,--version-script=<(echo '{ global: plugin_run; local: *; };') -o libplugin.so
    cc -D_GNU_SOURCE "$top/tests/targets/plugin.c" "$PWD/libplugin.so" -o program
    split_off_names libplugin.so
    start ./program
    eventually has_state "$pid" S
    pmprof-once --pid "$pid" --engine native -o out.pb.gz
    rm program libplugin.so
    run -0 go_pprof -traces out.pb.gz
    [[ $output == *"libplugin.so+0x"*plugin_run*" main"* ]]
    for file in libplugin.so.debug libplugin.so.full; do
        cp "$file" libplugin.so
        run -0 go_pprof -traces out.pb.gz
        [[ $output == *wait_here*plugin_run*" main"* ]]
    done
}
