#!/usr/bin/env bats
# The allocation tracer in a command: what it sees, and that the command runs as it would alone.
# shellcheck source=tests/system/tracing.bash
. "$BATS_TEST_DIRNAME/tracing.bash"

@test "the whole malloc family, new and mmap, on glibc, jemalloc and tcmalloc" {
    for library in '' -ljemalloc -l:libtcmalloc_minimal.so.4; do
        program=$(target tracing/family.cc -Wl,--no-as-needed ${library:+"$library"})
        same "$(trace -- "$program")" "$("$program")"
        ways=$([[ $library == -ljemalloc ]] && echo 13 || echo 12)
        same "$(rows "SELECT count(*), sum(calls), sum(leaked_bytes) FROM v_sites WHERE stack GLOB '*main;by_*'
            AND leaked_calls = 1 AND complete")" "$ways|$((2 * ways + (ways == 13)))|$((1000 * ways + 24))"
        same "$(rows "SELECT calls, leaked_bytes FROM v_sites WHERE leaf = 'chain' AND bytes > 1000")" '17|1048576'
        same "$(rows "SELECT leaf, sum(calls), sum(leaked_bytes) FROM v_mappings GROUP BY 1")" \
            $'map_and_move|2|0\nmap_and_trim|1|28672'
        totals=$(rows 'SELECT calls, bytes, peak_bytes FROM v_traces')
        pmprof-heap profile -o sampled.json -- "$program" >/dev/null
        same "$(jq -r '"\(.calls)|\(.allocated_bytes)|\(.peak_bytes)"' sampled.json)" "$totals"
    done
}

@test "a command may fork, exec, daemonise, close its descriptors, filter its calls and switch stacks" {
    for mode in fork clone exec daemon close seccomp signal fiber children; do
        trace -- "$(lives)" "$mode"
        finds_leak
        pmprof-heap profile -o out.json -- "$(lives)" "$mode"
        holds '[., .others[] | .allocations[] | select(.frames[0].function == "leak") | .bytes] == [50000]' out.json ||
            [[ $mode == children ]]
    done
    trace -- "$(lives)" signal
    [[ $(rows "SELECT stack FROM v_sites WHERE complete") == *';handles;'*';on_signal;leak' ]]
    trace -- "$(lives)" fork
    same "$(rows 'SELECT calls, leaked_bytes, parent_pid IS NULL, ending FROM v_traces')" $'1|0|1|exit\n50|50000|0|exit'
    trace -- "$(lives)" exec
    same "$(rows 'SELECT leaked_bytes, ending FROM v_traces')" $'0|exec\n50000|exit'
}

@test "a program that the library cannot get into is counted, and what ran before it has not leaked" {
    trace -- env -i "$(lives)" fork
    same "$(rows 'SELECT leaked_bytes, ending FROM v_traces')" '0|exec'
    [[ $(<errors) == *"started 1 program that"* ]]
    trace -- /usr/bin/python3 -c 'import os, subprocess
for environment in {}, os.environ:
    os.waitpid(os.posix_spawnp("true", ["true"], environment), 0)
    subprocess.run(["true"], env=environment)
try: os.execv("/missing", ["missing"])
except FileNotFoundError: os._exit(0)'
    [[ $(<errors) == *"started 2 programs that"* ]]
    same "$(rows 'SELECT ending FROM v_traces WHERE trace = 1')" abrupt
    # shellcheck disable=SC2016 # it is for the other shell
    same "$(trace -- awk 'BEGIN { "echo $0 one two" | getline; print }')" "$(awk 'BEGIN { "echo $0 one two" | getline; print }')"
    [[ $(<errors) != *"could not get into"* ]]
}

@test "a command may change its root, its user and its namespaces" {
    need_root
    shared=$(mktemp -d /tmp/pmprof-test-XXXXXX)
    chmod 755 "$shared"
    cp "$(lives)" "$PMPROF_BUILD"/pmprof-{heap,malloc.so} "$shared"
    mkdir empty
    for mode in chroot setuid unshare; do
        TMPDIR=$shared "$shared/pmprof-heap" trace -o "$mode.db" -- "$shared/lives" "$mode" 2>/dev/null
    done
    rm "$shared"/{lives,pmprof-heap,pmprof-malloc.so} && rmdir "$shared"
    for mode in chroot setuid unshare; do
        mv "$mode.db" run.db
        finds_leak
    done
}

@test "blocks that pass between threads are all paired, and threads have their names" {
    trace -- "$(lives)" threads
    same "$(rows "SELECT sum(calls), sum(leaked_calls) FROM v_sites WHERE leaf = 'pass_blocks'")" '400008|0'
    same "$(rows "SELECT DISTINCT thread FROM v_lifetimes WHERE stack LIKE '%;leak'")" leaker
    report --thread passer
    holds '([.sites[].leaked_calls] | add == 0) and ([.sites[].calls] | add) >= 300000'
    totals=$(rows 'SELECT calls, bytes FROM v_traces')
    pmprof-heap profile -o out.json -- "$(lives)" threads
    same "$(jq -r '"\(.calls)|\(.allocated_bytes)"' out.json)" "$totals"

    trace -- "$(lives)" together
    pmprof-heap profile -o out.json -- "$(lives)" together
    same "$(jq .peak_bytes out.json)" "$(rows 'SELECT peak_bytes FROM v_traces WHERE peak_bytes > 4000000')"
}

@test "libraries that are bound deeply are seen, and one that takes another's address has its own names" {
    plugin() { target tracing/plugin.c -shared -fPIC "-DWORK=$1"; }
    trace -- "$(lives)" plugins "$(plugin first_work)" "$(plugin other_work)"
    same "$(rows "SELECT leaf, calls FROM v_sites WHERE leaf LIKE '%work' ORDER BY 1")" $'first_work|1\nother_work|1'
    same "$(rows 'SELECT leaked_bytes FROM v_traces')" 50000
}

@test "a crash or a SIGKILL keeps all up to then, and is named" {
    ulimit -c 0
    for ending in crash:139:SEGV kill:137:KILL; do
        IFS=: read -r mode expected signal <<<"$ending"
        run "-$expected" pmprof-heap trace -o run.db -- "$(lives)" "$mode"
        [[ $output == *"was killed by SIG$signal"* ]]
        finds_leak
        run "-$expected" pmprof-heap profile -o - -- "$(lives)" "$mode"
        [[ $output == *"was killed by SIG$signal"*"48.8 KiB live in 50 blocks"* ]]
    done
}

@test "if pmprof is killed, or its stream breaks, the command runs on" {
    mkdir scratch
    TMPDIR=$PWD/scratch start pmprof-heap trace -o run.db -- "$(lives)" serve
    command=$(pgrep -P "$pid")
    kill -KILL "$pid"
    kill -USR1 "$command"
    eventually grep -q 'done' target.log

    mkfifo pipe
    background reader head -c 1 pipe
    reader=$pid
    start pmprof-heap trace --stream pipe -- "$(lives)" serve
    wait "$reader"
    kill -USR1 "$pid"
    wait "$pid" || same $? 1
    grep -q 'done' target.log
    grep -q 'cannot write pipe' target.log
}

@test "a trace keeps the command's input, output and status, and leaves nothing behind" {
    mkdir scratch
    TMPDIR=$PWD/scratch run -3 --separate-stderr pmprof-heap trace -- bash -c 'cat; ls /proc/self/fd | wc -l; exit 3' <<<hello
    same "$output" "$(bash -c 'cat; ls /proc/self/fd | wc -l' <<<hello)"
    same "$(sql heap-trace.db "SELECT status FROM v_traces WHERE trace = 1")" 3
    same "$(ls scratch)$(compgen -G 'heap-trace.db?*')" ""
    run -127 pmprof-heap trace -- ./missing
    run -2 pmprof-heap trace -o run.html -- true
    pmprof-once --db store.db -o out.txt -- sleep 0.1 || true
    run -2 pmprof-heap trace -o store.db -- true
    [[ $output == *"is a store"* ]]
}

@test "Ctrl-C ends the wait for what outlives the command, which runs on" {
    start pmprof-heap trace -o run.db -- sh -c "$(lives) serve & echo \$! >server"
    eventually grep -q 'still traced' target.log
    finish "$pid"
    finds_leak
    same "$(rows "SELECT ending FROM v_traces WHERE program LIKE '%lives'")" running
    kill -USR1 "$(<server)"
    eventually grep -q 'done' target.log
}

@test "what cannot be traced is said to be so, and gives no empty result" {
    need_root
    for verb in trace profile; do
        run -1 pmprof-heap "$verb" -- "$(target tracing/churn.c -static)"
        [[ $output == *"no allocation was seen"*"statically linked"* ]]
        install -m 4755 -o 65534 "$(target tracing/churn.c)" setuid
        run -1 pmprof-heap "$verb" -- ./setuid
        [[ $output == *"no allocation was seen"*setuid* ]]
        run -1 pmprof-heap "$verb" -- "$(target tracing/churn.c "$top/tests/targets/tracing/own_malloc.c")"
        [[ $output == *"no allocation was seen"*"its own malloc linked in"* ]]
    done
    run -1 compgen -G 'heap-*'
}

@test "a jemalloc that is linked in is served by its own profiler" {
    program=$(target tracing/churn.c -l:libjemalloc_pic.a -lm)
    run -0 pmprof-heap profile -o - -- "$program" 1000 200000
    [[ $output == *"own profiler"*"in the largest of"*±*fill_table* && $output != *"at the peak"* ]]
    trace -- "$program" 1000 200000
    same "$(rows "SELECT calls BETWEEN 150000 AND 250000, peak_bytes IS NULL FROM v_sites WHERE leaf = 'fill_table'")" '1|1'
    run -1 pmprof-report run.db --allocations peak
}

@test "programs on sanitizers or musl, and PHP with its modules, run as they would alone" {
    need_commands musl-gcc php
    for sanitizer in address thread; do
        ASAN_OPTIONS=detect_leaks=0 trace -- setarch -R "$(target tracing/churn.c "-fsanitize=$sanitizer")" 10 10
        same "$(rows "SELECT leaked_bytes FROM v_sites WHERE leaf = 'leak'")" 10000
    done
    trace -- "$(TARGET_CC=musl-gcc target tracing/churn.c)" 10 10
    same "$(rows "SELECT leaked_bytes FROM v_sites WHERE leaf = 'leak'")" 10000
    same "$(pmprof-heap profile -- php -v)" "$(php -v)"
}

@test "a stream gives the same trace elsewhere, and one that is cut short keeps what it has" {
    cp "$(target tracing/churn.c)" churn
    trace -- ./churn 2000 500
    figures='SELECT stack, class, calls, bytes, temporary_calls, peak_bytes, leaked_bytes FROM v_sites'
    direct=$(rows "$figures")
    pmprof-heap trace --stream - -- sh -c 'echo hello; exec ./churn 2000 500' 2>said | cat >events
    same "$(<said)" hello
    rm churn
    trace --from - <events
    same "$(rows "$figures WHERE trace = (SELECT max(trace) FROM v_traces)")" "$direct"
    head -c -500 events >short
    trace --from short
    grep -q 'cut short' errors
    same "$(rows "SELECT calls FROM v_sites WHERE leaf = 'fill_table'")" 500
    run -1 pmprof-heap trace --from run.db
    [[ $output == *"is not what"* ]]
}

@test "the reader of a stream keeps what has come when it is told to end" {
    mkfifo pipe
    background reader pmprof-heap trace --from pipe -o run.db
    reader=$pid
    start pmprof-heap trace --stream pipe -- "$(lives)" serve
    eventually compgen -G 'run.db.partial*'
    finish "$reader"
    finds_leak
}

@test "while a process is traced, leaks and why give the stack that allocated each block" {
    start pmprof-heap trace -o run.db -- "$(lives)" serve
    command=$(pgrep -P "$pid")
    run -0 --separate-stderr pmprof-heap leaks --pid "$command" --format json
    holds '.count >= 48 and .allocations[0].count == .count and .allocations[0].frames[0].function == "leak"'
    run -0 pmprof-heap why "$(jq -r '.allocations[0].address' <<<"$output")" --pid "$command"
    [[ $output == *"has leaked"*"was allocated at"*"leak at"* ]]
    run -0 pmprof-heap why 13 --pid "$command"
    [[ $output == *"global sink"*"was allocated at"*strdup*serves* ]]
}
