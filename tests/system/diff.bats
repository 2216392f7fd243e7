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
    same "$stderr" ""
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

# saved NAME STACK...: each STACK is "COUNT FRAME...", leaf first, and each FRAME is
# "FUNCTION|MODULE|BUILD ID|ADDRESS|FILE|FLAGS". A space in a function is written "~".
saved() {
    printf '%s\n' "${@:2}" | jq -Rn '
        def given: if . == "" then null else . end;
        def frame: split("|") | [(.[0] | gsub("~"; " ")), (.[4] | given), 0, .[1], (.[5] // 0 | tonumber)] +
            if .[2] | given then [.[2], (.[3] | tonumber)] else [] end;
        [inputs | split(" ")] as $rows | ([$rows[][1:][]] | unique) as $frames |
        {version: 1, type: "cpu", timed: false, captures: null, processes: null, left_out: null,
         first_us: null, last_us: null, frames: ($frames | map(frame)),
         stacks: [$rows[] | {complete: true, frames: [.[1:][] as $one | $frames | index($one)]}],
         entries: [$rows | to_entries[] | [.key, (.value[0] | tonumber), (.value[0] | tonumber)]]}' >"$1.json"
}

# finds_nothing FILE FILE: in either order.
finds_nothing() {
    run -0 --separate-stderr pmprof-diff "$2" "$1" --format json
    holds 'all(.functions[]; (.significant or .self.significant) | not)'
    run -0 --separate-stderr pmprof-diff "$1" "$2" --format json
    holds 'all(.functions[]; (.significant or .self.significant) | not)'
}

functions() {
    jq -r '[.functions[].name] | sort | join(" ")' <<<"$output"
}

build_id() {
    readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

@test "real builds without symbols are compared by module, whatever their files are called" {
    for name in old new; do
        flags=(-O1)
        [[ $name == old ]] || flags+=(-falign-functions=4096)
        cc -g -D_GNU_SOURCE "${flags[@]}" -DWAIT=wait_here -c "$top/tests/targets/plugin.c" -o wait.o
        cc -g -D_GNU_SOURCE "${flags[@]}" -Wl,--build-id "$top/tests/targets/plugin.c" wait.o -o "$name.full"
        strip -o "$name" "$name.full"
    done
    for name in old new old.full; do
        start "./$name"
        eventually has_state "$pid" S
        record 0.4 --rate 100
        mv recording.json "$name.json"
        pmprof-report "$name.json" -o "$name.folded"
        pmprof-report "$name.json" -o "$name.pb.gz"
    done
    for ending in folded pb.gz json; do
        finds_nothing "old.full.$ending" "new.$ending"
        finds_nothing "old.full.$ending" "old.$ending"
        finds_nothing "old.$ending" "new.$ending"
        [[ $(functions) == *"[program]"* && $(functions) != *"old+0x"* ]]
    done
    holds ".notes | any(test(\"need debug files.*$(build_id old), $(build_id new)\"))"
    for format in text svg html; do
        run -0 pmprof-diff old.json new.json --format "$format"
        [[ $output == *"[program]"* && $output != *"old+0x"* && $output == *"$(build_id new)"* ]]
    done

    for name in old new; do
        start "./$name"
        eventually has_state "$pid" S
        pmprof-once --pid "$pid" --experiment "$name" --db collector.db >/dev/null
    done
    start_collector
    run -0 curl -sSf "$url/v1/view/diff?a=old&b=new&type=wall"
    holds '.picture.names | any(. == "[program]") and all(test("^(old|new)") | not)'
    run -0 curl -sSf "$url/v1/view/diff?a=old&b=new&type=wall&format=text"
    [[ $output == *"$(build_id old)"* ]]
}

@test "offsets are compared within one build, and never otherwise" {
    saved a '900 svc+0x10|/svc|aa|17' '100 svc+0x20|/svc|aa|33' '1000 read|/libc.so.6|cc|1'
    saved b '900 svc+0x10|/svc|aa|18' '900 svc+0x20|/svc|aa|33' '1000 read|/libc.so.6|cc|1'
    run -0 --separate-stderr pmprof-diff a.json b.json --format json
    same "$(causes)" svc+0x20
    saved mixed '100 svc+0x10|/svc|aa|17' '900 svc+0x20|/svc|bb|33' '1000 read|/libc.so.6|cc|1'
    finds_nothing a.json mixed.json
    same "$(functions)" "[svc] read"
    holds '.verdict | endswith("Changes within [svc] cannot be told apart, for lack of names.")'
    saved unknown '100 svc+0x10|/svc' '900 svc+0x20|/svc' '1000 read|/libc.so.6'
    finds_nothing a.json unknown.json
    holds '.notes | any(test("files.*: aa\\. Frames with no build ID"))'
    saved slower '3000 svc+0x10|/svc|bb|17' '1000 read|/libc.so.6|cc|1'
    run -0 --separate-stderr pmprof-diff a.json slower.json --format json
    same "$(causes)" "[svc]"
    folded a 'main;libz-1.2.so+0x10 1000' 'main 1000'
    folded b 'main;libz.so.1.3+0x30;libz.so.1.3+0x20 1000' 'main 1000'
    finds_nothing a.folded b.folded
    same "$(functions)" "[libz.so] main"
    run -0 --separate-stderr pmprof-diff a.folded b.folded --type heap --format json
    same "$(functions)" "[libz.so] main"
}

@test "names that only some builds or hosts have give no finding, and exported ones still do" {
    saved stripped '1000 svc+0x10|/svc|aa|17 serve|/svc|aa|145' '1000 serve|/svc|aa|146'
    saved named '1000 hash|/svc|bb|17|a.c|1 parse|/svc|bb|17|a.c serve|/svc|bb|145|a.c' '1000 serve|/svc|bb|146|a.c'
    finds_nothing stripped.json named.json
    same "$(functions)" "[svc] serve"
    saved hosts '500 svc+0x10|/svc|aa|17 serve|/svc|aa|145' '500 parse|/svc|aa|17 serve|/svc|aa|145' '1000 serve|/svc|aa|146'
    finds_nothing stripped.json hosts.json
    saved symbols '1000 parse|/svc|dd|17 serve|/svc|dd|145' '1000 serve|/svc|dd|146'
    finds_nothing symbols.json named.json
    same "$(functions)" "parse serve"
    saved more '1000 svc+0x20|/svc|ee|33 serve|/svc|ee|145' '1000 serve|/svc|ee|146' '1000 audit|/svc|ee|161'
    run -0 --separate-stderr pmprof-diff stripped.json more.json --format json
    same "$(causes)" audit
    saved helped '1000 parse|/one|aa|1' '1000 serve|/one|aa|2' '100 sh+0x10|/sh|cc|1'
    saved alone '3000 parse|/two|bb|1' '1000 serve|/two|bb|2'
    run -0 --separate-stderr pmprof-diff helped.json alone.json --format json
    same "$(functions)" "parse serve sh+0x10"
}

@test "a report keeps equal offsets of different builds apart" {
    saved mixed '30 svc+0x10|/svc|aaaaaaaa11|17' '70 svc+0x10|/svc|bbbbbbbb22|17' '5 z.so+0x10|/z.so|cc|17'
    expected=$'svc@aaaaaaaa+0x10 30\nsvc@bbbbbbbb+0x10 70\nz.so+0x10 5'
    same "$(pmprof-report mixed.json --format folded)" "$expected"
    pmprof-report mixed.json -o mixed.pb.gz
    same "$(pmprof-report mixed.pb.gz --format folded)" "$expected"
    same "$(pmprof-report mixed.json --focus svc@bbbbbbbb+0x10 --format folded)" "svc+0x10 70"
    run -1 pmprof-report mixed.json --focus svc
    [[ $output == *"2 functions"* ]]
    for option in --tree --format={text,json,svg,html,speedscope,pt-pmp}; do
        run -0 pmprof-report mixed.json "$option"
        [[ $output == *svc@aaaaaaaa+0x10* && $output == *svc@bbbbbbbb+0x10* ]]
    done
}

@test "stacks that differ only in addresses are one in every picture and listing" {
    saved one '100 spin|/svc|aa|17 main|/svc|aa|145'
    saved many '60 spin|/svc|aa|17 main|/svc|aa|145' '40 spin|/svc|aa|18 main|/svc|aa|146'
    for format in text folded pt-pmp speedscope svg html; do
        for name in one many; do
            cp "$name.json" profile.json
            pmprof-report profile.json --format "$format" >"$name.out"
        done
        cmp one.out many.out
    done
}

@test "the spellings of version 1 are no change" {
    saved old '500 shop::Cart<T>::add|/svc' '500 shop::sum::<u8>::{closure#0}|/svc' '500 <shop::Cart~as~shop::Job>::run|/svc' \
        '500 Box<int,~3ul>::put[abi:cxx11]|/svc' '500 main.Sum[go.shape.int]|/go' '500 runtime.asmcgocall.abi0|/go' \
        "250 o*serve|[jit]" "250 'serve|[jit]" '500 JS:add-3-turbofan|[jit]'
    saved new '500 shop::Cart::add|/svc|aa|1' '500 shop::sum::{{closure}}|/svc|aa|2' '500 shop::Job::run|/svc|aa|3' \
        '500 Box<int,~3>::put|/svc|aa|4' '500 main.Sum[...]|/go|bb|1' '500 runtime.asmcgocall|/go|bb|2' \
        '500 serve|[jit]' '500 add|[jit]'
    finds_nothing old.json new.json
    holds '.functions | length == 8'
}
