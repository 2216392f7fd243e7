#!/usr/bin/env bats
# GDB in its kinds and its failures, and as the oracle of the native engine.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# fake_gdb COMMAND: a GDB that misbehaves, which the real one cannot be made to do at will.
fake_gdb() {
    printf '#!/bin/sh\n%s\n' "$1" >fake-gdb
    chmod +x fake-gdb
}

agrees_with_native() {
    start "$(target threads.c -fno-omit-frame-pointer)" idle
    capture --engine native
    expected=$(jq -c '.captures[0].threads' <<<"$output")
    for engine in gdb attach; do
        capture --engine "$engine" --gdb "$1"
        same "$stderr" ""
        holds ".captures[0] | .engine == \"$engine\" and .threads == $expected"
    done
}

# Functions, with their files' names and lines, in the target's own source, by an ordinary gdb.
oracle() {
    gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'set width 0' \
        -ex 'set print frame-arguments presence' -ex 'thread apply all -ascending bt' -p "$pid" 2>/dev/null |
        sed -nE "s/^#[0-9]+ +(0x[0-9a-f]+ in )?(.*) \((\.\.\.)?\) at .*\/($1:[0-9]+)\$/\2 \4/p"
}

own_frames() {
    jq -r ".captures[0].threads[].frames[] | select(.file // \"\" | endswith(\"/$1\")) |
        \"\(.function) $1:\(.line)\"" <<<"$output"
}

@test "Debian's gdb agrees with the native engine" {
    agrees_with_native gdb
}

@test "a GDB without Python does" {
    need_tool gdb-minimal/usr/bin/gdb
    run ! "$tool" -nx -batch -ex 'python print(1)'
    agrees_with_native "$tool"
}

@test "conda-forge's newest GDB does" {
    need_tool gdb-newest/bin/gdb
    agrees_with_native "$tool"
}

@test "names, inlined frames and lines are those of an ordinary gdb backtrace" {
    for flags in -O0 -O2 "-O3 -fno-omit-frame-pointer" "-O2 -gdwarf-4"; do
        # shellcheck disable=SC2086 # the flags are words
        start "$(target threads.c $flags -fno-optimize-sibling-calls)" littered
        expected=$(oracle threads.c)
        [[ $expected == *await_job* ]]
        for engine in native gdb; do
            capture --engine "$engine"
            same "$(own_frames threads.c)" "$expected"
        done
    done
}

@test "C++ names are whole, and the same under every engine" {
    start "$(target names.cc)"
    for engine in gdb attach native; do
        stacks --engine "$engine"
        [[ $output == *";(anonymous namespace)::run;(anonymous namespace)::run(void*)::{lambda(int)#1}::operator();(anonymous namespace)::hidden;shop::Cache<int, int>::operator();shop::Cache<int, int>::await;pause 1"* ]]
    done
    capture --engine native
    same "$(own_frames names.cc | grep shop::)" "$(oracle names.cc | grep shop::)"
}

@test "the gdb engine has GDB unwind each thread, with no privileges" {
    start "$(target threads.c)" idle
    mkdir -m 777 notes
    fake_gdb "cat /proc/self/status /proc/self/limits /proc/self/oom_score_adj >$PWD/notes/self
        env >$PWD/notes/env; gdb \"\$@\" | tee $PWD/notes/output"
    PMPROF_TOKEN=secret capture --gdb ./fake-gdb
    same "$(grep -c '^Thread ' notes/output)" 4
    frames=$(jq '[.captures[0].threads[].frames[]] | length' <<<"$output")
    (($(grep -c '^pmprof-frame' notes/output) >= frames - 4))
    grep -qE '^CapEff:\s+0+$' notes/self
    grep -qE '^NoNewPrivs:\s+1' notes/self
    grep -qE '^Max data size +2147483648' notes/self
    same "$(tail -n 1 notes/self)" 1000
    run -1 grep secret notes/env
}

@test "when GDB hangs, crashes, fails or is missing, the message says so and native finishes" {
    start "$(target threads.c)" mixed
    while IFS='|' read -r behaviour message; do
        fake_gdb "$behaviour"
        [[ $behaviour != missing ]] || rm fake-gdb
        capture --gdb ./fake-gdb --gdb-timeout 1 </dev/null
        [[ ${#stderr_lines[@]} == 1 && $stderr == *"$message"*"native engine"* ]]
        holds '.captures[0] | .engine == "native" and (.threads | length == 5 and all(.complete))'
        run -1 pmprof-once --pid "$pid" --engine attach --gdb ./fake-gdb --gdb-timeout 1 </dev/null
        [[ $output == *"$message"* ]]
        is_left_alone "$pid"
    done <<'END'
exec sleep 600|did not finish within 1 s
kill -SEGV $$|crashed (Segmentation fault)
echo no luck >&2; exit 0|GDB failed: no luck
missing|cannot find GDB
END
}

@test "a private binary that would fill the memory is not copied for GDB" {
    cp "$(target threads.c)" threads
    truncate -s "$(awk '/MemTotal/ {print int($2 * 0.75)}' /proc/meminfo)K" threads
    chmod 700 threads
    start ./threads idle
    ulimit -f 262144 # an attempt then kills pmprof, and not the machine
    stacks --engine gdb
    [[ $output == *";idle_worker;await_job;pause 3"* ]]
}

@test "GDB's memory limit holds" {
    start "$(target threads.c)" idle
    capture --gdb-memory 1M
    [[ $stderr == *GDB*"native engine finished"* ]]
    holds '.captures[0].threads | all(.complete)'
}

@test "attach is cut off at the pause limit, and the target runs on" {
    start "$(target service.c)" 200
    for limit in 1ms 5ms 10ms 20ms; do
        run -1 pmprof-once --pid "$pid" --engine attach --max-pause "$limit"
        [[ $output == *"past the pause limit"* ]]
        eventually is_left_alone "$pid"
    done
    finish "$pid"
}

@test "if pmprof is killed while GDB holds the target, the target is let go" {
    start "$(target service.c)" 1000
    service=$pid
    background once pmprof-once --pid "$service" --engine attach
    eventually grep -qE 'TracerPid:\s+[1-9]' "/proc/$service/status"
    kill -KILL "$pid"
    eventually is_left_alone "$service"
    finish "$service"
}
