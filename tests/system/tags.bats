#!/usr/bin/env bats
# Experiments that last for one request: pmprof.h and --experiment-var.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

variables=$top/tests/targets/tags/variables.c
by_dwarf=(--experiment-var={local_{chars,pointer,int,static},global_{chars,pointer,int}})
other_dialect=-mtls-dialect=gnu2
[[ $HOSTTYPE == x86_64 ]] || other_dialect=-mtls-dialect=trad
by_suffix=(--experiment-var={{local,global}_{chars:chars,pointer:pointer,int:int},local_static:uint})

# What variables.c sets in thread N; "none" is the thread that sets nothing.
tag='if . == "none" then [] else ["tag-\(.)", "all"] end'
globals='["global-chars", "global-pointer", "77"]'
locals='["chars-\(.)", "pointer-\(.)", "-1\(.)", "1800000000000000000\(.)"]'
everything="($tag) + $globals + if . == \"none\" then [] else $locals end"

# each_has FILTER [OPTION...]: each thread's experiments are what the filter makes of its name.
each_has() {
    capture --engine native "${@:2}"
    same "$stderr" ""
    # An integer that was never set reads as 0, in a thread that has the variable at all.
    same "$(jq -c '[.captures[0].threads[] | [.name, .experiments - ["0"]]]' <<<"$output")" \
        "$(jq -nc "[(\"0\", \"1\", \"2\", \"none\") | [., ($1 | sort)]]")"
}

# reads_all COMMAND...
reads_all() {
    echo "$*"
    start "$@"
    each_has "$everything" "${by_dwarf[@]}"
    kill "$pid"
}

library() {
    target tags/variables.c -shared -fPIC "$@"
}

@test "every engine reads the tag with no option, and each kind of variable by its DWARF" {
    start "$(target tags/threads.c "$variables")"
    for engine in native gdb attach; do
        each_has "$tag" --engine "$engine"
        each_has "$everything" --engine "$engine" "${by_dwarf[@]}"
    done
    is_left_alone "$pid"
    run -0 pmprof-once --pid "$pid"
    [[ $output == *"1 thread, "@(running|queued)", experiment all,tag-2: 2 "* ]]
}

@test "GDB lets the target go though pmprof is suspended, and tags that are read too late are dropped" {
    start "$(target tags/threads.c "$variables")"
    # GDB's parent is the watchdog, and the watchdog's is pmprof.
    cat >slow-gdb <<'END'
#!/bin/sh
pmprof=$(cut -d ' ' -f 4 "/proc/$PPID/stat")
kill -STOP "$pmprof"
gdb "$@"
kill -CONT "$pmprof"
END
    chmod +x slow-gdb
    capture --engine attach --gdb ./slow-gdb --max-pause 30
    [[ $stderr == *"before its threads' experiments were read"* ]]
    holds '.captures[0].threads | length == 4 and all(.complete and .experiments == [])'
    is_left_alone "$pid"
}

@test "glibc: static programs, and linked and loaded libraries of each TLS model" {
    reads_all "$(target tags/threads.c "$variables" -static)"
    reads_all "$(target tags/threads.c "$(library)")"
    for model in -ftls-model={global-dynamic,local-dynamic,initial-exec} "$other_dialect"; do
        reads_all "$(target tags/threads.c -DLOADS)" "$(library "$model")"
    done
    # With no room to spare beside the thread pointer, a descriptor leads through the vector.
    reads_all env GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0 "$(target tags/threads.c -DLOADS)" \
        "$(library "$other_dialect")"
}

@test "musl: dynamic and static programs, and linked and loaded libraries" {
    need_commands musl-gcc
    export TARGET_CC=musl-gcc
    reads_all "$(target tags/threads.c "$variables")"
    reads_all "$(target tags/threads.c "$variables" -static)"
    reads_all "$(target tags/threads.c "$(library)")"
    reads_all "$(target tags/threads.c -DLOADS)" "$(library)"
    reads_all "$(target tags/threads.c -DLOADS)" "$(library "$other_dialect")"
}

@test "containers whose libc is not the host's: musl, and glibc 2.17" {
    need_commands musl-gcc
    need_tool glibc-2.17/x86_64-conda-linux-gnu/sysroot
    root_with musl "$(TARGET_CC=musl-gcc target tags/threads.c -DLOADS)" "$musl_loader"
    cp "$(TARGET_CC=musl-gcc library)" musl/library
    old=(--sysroot="$tool" -B"$tool/usr/lib64" -L"$tool/usr/lib64")
    root_with old "$(target tags/threads.c -DLOADS "${old[@]}" -ldl)"
    cp "$(library "${old[@]}")" old/library
    root_with inside "$(target tags/threads.c "$variables" "${old[@]}")"
    for root in old inside; do
        mkdir "$root/lib64"
        cp -L "$tool"/lib64/{ld-linux-x86-64.so.2,libc.so.6,libpthread.so.0,libdl.so.2} "$root/lib64"
    done
    for root in musl old inside; do
        container "$root" "$root" . /library
        each_has "$everything + [\"$root\"]" "${by_dwarf[@]}"
        each_has "$everything + [\"$root\"]" "${by_dwarf[@]}" --engine attach
        runc delete --force "$id"
    done
}

@test "a library's thread-local that only the program sets, where glibc leaves the vector unfilled" {
    need_tool glibc-2.17/x86_64-conda-linux-gnu/sysroot
    old=(--sysroot="$tool" -B"$tool/usr/lib64" -L"$tool/usr/lib64")
    echo 'extern __thread int local_int; void tag_thread(int number) { local_int = 5 + number; }' >set.c
    cc -pthread "${old[@]}" -Wl,--dynamic-linker="$tool/lib64/ld-linux-x86-64.so.2" -o program \
        -Wl,-rpath,"$tool/lib64" "$top/tests/targets/tags/threads.c" set.c "$(library "${old[@]}")"
    start ./program
    each_has '[tonumber? + 5 | tostring]' --experiment-var local_int
}

@test "a library that is unloaded leaves nothing behind for the next one" {
    LIBRARY=$(library) start "$(target tags/requests.c)" reload
    each() { holds "[.captures[0].threads[].experiments] == $1"; }
    capture --engine native --experiment-var local_chars
    each '[["all", "chars-0", "tag-0"], ["all", "chars-1", "tag-1"]]'
    kill -USR1 "$pid"
    eventually grep -q reloaded target.log
    capture --engine native --experiment-var local_chars
    each '[["all", "chars-2", "tag-2"], []]'
}

@test "C++: strings, namespaces, class members, atomics and enums, in both of libstdc++'s ABIs" {
    strings='["release"] + if . == "none" then [] else
        ["brief-\(.)", "too-long-to-fit-in-the-string-\(.)", "20\(.)", "tag-\(.)", "all"] end'
    for abi in 1 0; do
        start "$(target tags/threads.c -DLOADS)" "$(TARGET_CC=c++ library -D_GLIBCXX_USE_CXX11_ABI=$abi)"
        each_has "$strings" --experiment-var=shop::{brief,lengthy,release,Request::arm}
        each_has "$strings" --experiment-var=shop::{{brief,lengthy,release}:string,Request::arm:uint}
        kill "$pid"
    done
}

@test "without DWARF a suffix gives the type, and the tag needs no symbols at all" {
    start "$(target tags/threads.c "$variables" -g0)"
    each_has "$everything" "${by_suffix[@]}"
    capture --engine native --experiment-var local_int
    [[ $stderr == *"no debug information"*"local_int:TYPE"* ]]
    kill "$pid"

    echo '{ global: tag_thread; local: *; };' >exports
    cc -O2 -s -shared -fPIC -I"$top/include" -Wl,--version-script=exports -o hidden.so "$variables"
    start "$(target tags/threads.c -DLOADS -s)" ./hidden.so
    each_has "$tag"
    kill "$pid"
    for flags in -flto -static "-ffunction-sections -fdata-sections -Wl,--gc-sections"; do
        # shellcheck disable=SC2086 # the flags are words
        start "$(target tags/threads.c "$variables" -s $flags)"
        each_has "$tag"
        kill "$pid"
    done
}

@test "the header is strict C99 and C++11, and files that include it share one tag" {
    strict=(-Wall -Wextra -Wpedantic -Wconversion -Werror -fPIC -I"$top/include" -include pmprof.h -c)
    echo 'int set(void) { return pmprof_set_experiment("A"); }' | cc -std=c99 "${strict[@]}" -xc - -o c.o
    echo 'void clear() { pmprof_clear_experiment(); }' | c++ -std=c++11 "${strict[@]}" -xc++ - -o cc.o
    cc -shared -Wl,--no-undefined -o both.so c.o cc.o
    same "$(readelf -lW both.so | awk '$1 == "TLS" { print $6 }')" 0x000130
}

@test "clang's link-time optimizer keeps the tag, and shares it with GCC's code" {
    need_commands clang ld.lld
    echo 'void clear(void) { pmprof_clear_experiment(); }' | cc -include "$top/include/pmprof.h" -c -xc - -o gcc.o
    clang -O2 -s -flto -fuse-ld=lld -pthread -I"$top/include" -o program "$top/tests/targets/tags/threads.c" \
        "$variables" gcc.o
    same "$(grep -ao 'pmprof tag v1' program | wc -l)" 1
    start ./program
    each_has "$tag"
}

@test "a variable that cannot be used is named, with the cause" {
    start "$(target tags/threads.c "$variables")"
    while IFS='|' read -r variable expected; do
        capture --engine native --experiment-var "$variable"
        [[ $stderr == *"${variable%:*}"*"$expected"*Fix:* ]] || same "$stderr" "$expected"
    done <<'END'
local_nit|has such a variable
tag_thread|has such a variable
global_real|not an integer
local_int:pointer|it has 4 bytes
END
    run -2 pmprof-once --pid "$pid" --experiment-var local_int:float
    [[ $output == *"'float' is not a type"* ]]
    run -2 pmprof-once --pid "$pid" --experiment-var :int
    [[ $output == *"symbol is empty"* ]]
}

@test "junk is never an ID" {
    start "$(target tags/requests.c)" junk
    capture --engine native --experiment-var={wild,binary,phase}
    holds '.captures[0].threads[0].experiments == []'
    [[ $stderr == *"wild"*"cannot be read"* && $stderr == *"binary"*"not text"* ]]
    [[ $stderr == *"phase"*"not terminated"* ]]
}

@test "a tag is never half-written, and is that of the stack's instant" {
    start "$(target tags/requests.c)" flicker
    record 1 --rate 1000
    # shellcheck disable=SC2016 # they are jq's variables
    agrees='[.captures[].threads[] | [.frames[].function] as $stack | .experiments as $ids |
        ["a" * 200] as $a | ["b" * 150] as $b |
        if $stack | index("in_a") then $ids == $a elif $stack | index("in_b") then $ids == $b
        else $ids == $a or $ids == $b or $ids == [] end] | all'
    holds "$agrees" recording.json
    holds '[.captures[].threads[].experiments] | unique | length == 3' recording.json
    record 1 --rate 50 --engine attach
    holds "(.captures | length > 0) and ($agrees)" recording.json
}

@test "sleepers are read without a wake, and a recording follows changes" {
    start "$(target tags/requests.c)" change
    service=$pid
    sleeper=$(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 ! -name "$pid")
    eventually has_state "${sleeper##*/}" S
    before=$(grep ctxt "$sleeper/status")
    background recorder pmprof-once --pid "$service" --rate 200 --type wall --experiment-var phase
    eventually has_rows "$PMPROF_DB" 'SELECT 1 FROM samples'
    kill -USR1 "$service"
    for set in '"after","second"' '"second","sleeper"'; do
        eventually has_rows "$PMPROF_DB" "SELECT 1 FROM experiment_sets WHERE experiments = '[$set]'"
    done
    finish "$pid"
    for set in '"before","first"' '"first","sleeper"'; do
        has_rows "$PMPROF_DB" "SELECT 1 FROM experiment_sets WHERE experiments = '[$set]'"
    done
    same "$(grep ctxt "$sleeper/status")" "$before"
}

@test "the daemon takes variables from its configuration, and a sample counts once in a selection" {
    start "$(target tags/threads.c "$variables")"
    start_collector
    printf '[pmprof]\nexperiment-var = local_chars\nexperiment_var = global_int:int\n' >pmprof.conf
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 3 --config pmprof.conf --experiment all --upload "$url"
    for source in --db="$PMPROF_DB" --server="$url"; do
        while read -r selection expected; do
            run -0 --separate-stderr pmprof-report "$selection" "$source" --type wall --format folded
            same "$selection $(awk '{ all += $NF } END { print all }' <<<"$output")" "$selection $expected"
        done <<'END'
all 12
77 12
tag-1 3
experiment=chars-1,experiment=tag-1 3
service=threads 12
END
    done
}

# flags_only_price STORE
flags_only_price() {
    local pid
    background recorder pmprof-once --pid "$service" --rate 1000 --max-overhead 100 --db "$1"
    eventually has_rows "$1" 'SELECT 1 WHERE (SELECT sum(count) FROM samples WHERE state = 0) >= 2000' && finish "$pid" &&
        pmprof-diff A B --db "$1" --normalize stable -o diff.json &&
        holds '.functions[0] | .name == "price" and .significant and .b / .a > 1.5 and .b / .a < 2.7' diff.json &&
        holds '[.functions[] | select(.name | IN("parse", "render", "reply")).significant] ==
            [false, false, false]' diff.json
}

@test "when tagged requests do twice the work in one function, the diff flags it and not its siblings" {
    start "$(target tags/requests.c)" both-sides
    service=$pid
    # Real samples cannot be seeded, and the diff allows itself a few false discoveries.
    flags_only_price 1.db || flags_only_price 2.db || flags_only_price 3.db
}
