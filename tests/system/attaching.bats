#!/usr/bin/env bats
# Targets that are hard to get hold of, and those that are refused.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# refused CAUSE COMMAND...: exits 1 with the cause and a fix, under every engine.
refused() {
    local cause=$1 engine
    shift
    for engine in gdb attach native; do
        run -1 --separate-stderr "$@" --pid "$pid" --engine "$engine"
        [[ -z $output && $stderr == *"$cause"*"Fix: "* ]]
    done
}

@test "a thread in state D is read, and nothing stays attached" {
    start "$(target threads.c)" uninterruptible
    for engine in gdb native; do
        capture --engine "$engine"
        holds '.captures[0].threads[0] | .state == "blocked" and .complete and
            any(.frames[]; .function == "wait_in_kernel")'
        is_left_alone "$pid"
    done
}

@test "a thread that sinks into state D as it is being stopped is let go" {
    start "$(target threads.c)" sinks-often
    record 3 --rate 2000
    holds '[.captures[].threads[].state] | index("blocked") and (index("running") or index("queued"))' recording.json
    is_left_alone "$pid"
}

@test "a frozen cgroup is read, and thaws unharmed" {
    need_root
    start "$(target threads.c)" mixed
    groups=$(findmnt -n -t cgroup2 -o TARGET | head -n 1)
    group=$groups/pmprof-test-$RANDOM$RANDOM
    { [[ -n $groups ]] && mkdir "$group"; } || skip "needs a writable cgroup2"
    echo "$pid" >"$group/cgroup.procs"
    echo 1 >"$group/cgroup.freeze"
    eventually grep -q 'frozen 1' "$group/cgroup.events"
    run pmprof-once --pid "$pid" --format json
    echo 0 >"$group/cgroup.freeze"
    echo "$pid" >"$group/../cgroup.procs"
    rmdir "$group"
    holds '.captures[0] | .pause_us == 0 and (.threads | length == 5 and all(.complete))'
    is_left_alone "$pid"
    cpu_stacks
    [[ $output == *crunch* ]]
}

@test "threads that exit during captures do not cost the others" {
    start "$(target threads.c)" churn
    record 2 --rate 500
    holds '(.captures | length > 20) and all(.captures[];
        [.threads[] | select(.name == "worker" and .complete)] | length == 3)' recording.json
    capture --engine gdb
    holds '[.captures[0].threads[] | select(.name == "worker" and .complete)] | length == 3'
}

@test "the workers of a process whose first thread has exited are reported" {
    start "$(target threads.c)" first-thread-exits
    for engine in gdb native; do
        capture --engine "$engine"
        holds '.captures[0] | .heap.in_use_bytes > 0 and
            ([.threads[] | select(.name == "worker" and .complete)] | length == 2)'
    done
}

@test "across execs, no sample is put down to the wrong program" {
    cp "$(target exec_chain.c -DSTAGE=in_ping -no-pie)" ping
    cp "$(target exec_chain.c -DSTAGE=in_pong -no-pie)" pong
    start ./ping ./pong
    record 2 --rate 500
    holds '[.captures[] | (.program | sub(".*/"; "in_")) + " " +
        (.threads[].frames[].function | select(startswith("in_p")))] | unique ==
        ["in_ping in_ping", "in_pong in_pong"]' recording.json
}

@test "a reused PID is not taken for the process that was given" {
    need_namespaces
    cp "$(target threads.c)" stranger
    start "$(target threads.c)" idle
    first=$pid
    background daemon pmprof-daemon --pid "$first" "${brisk[@]}"
    daemon=$pid
    background once pmprof-once --pid "$first" --rate 50 -o recording.json
    once=$pid
    eventually has_rows "$PMPROF_DB" 'SELECT 1 FROM v_captures'
    eventually grep -q threads recording.json
    kill -STOP "$daemon" "$once"
    kill -KILL "$first"
    wait "$first" || true
    until [[ $pid == "$first" ]]; do
        echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
        background stranger ./stranger idle
    done
    eventually grep -q ready stranger.log
    kill -CONT "$daemon" "$once"
    wait "$daemon"
    wait "$once"
    same "$(sql "$PMPROF_DB" 'SELECT DISTINCT service FROM v_captures')" threads
    run -1 grep -q stranger recording.json
}

@test "a PID that does not exist, or has exited, exits 1" {
    run -1 pmprof-once --pid 999999999
    [[ $output == *"there is no process 999999999"* ]]
    start bash -c 'sleep 0.1 & echo "$!" >child; echo ready; exec sleep 600'
    eventually has_state "$(<child)" Z
    run -1 pmprof-once --pid "$(<child)"
    [[ $output == *"has exited"* ]]
}

@test "refused: another user's process" {
    need_root
    make_public "$PMPROF_BUILD/pmprof-once"
    start "$(target threads.c)" idle
    refused "another user" as_nobody "$public/pmprof-once"
}

@test "refused: a process that is not dumpable" {
    need_root
    make_public "$PMPROF_BUILD/pmprof-once" "$(target threads.c)"
    start setpriv --reuid 65534 --regid 65534 --clear-groups "$public/threads" not-dumpable
    refused "not dumpable" as_nobody "$public/pmprof-once"
}

@test "refused: seccomp denies the calls" {
    start "$(target threads.c)" idle
    # LeakSanitizer needs ptrace itself.
    for call in ptrace process_vm_readv; do
        ASAN_OPTIONS+=:detect_leaks=0 refused "seccomp filter on pmprof denies $call" \
            "$(target deny.c)" "$call" pmprof-once
    done
}

@test "an old seccomp profile, which refuses newer calls with EPERM, is no obstacle" {
    start "$(target threads.c)" idle
    run -0 --separate-stderr "$(target deny.c)" faccessat2,openat2 pmprof-once --pid "$pid" \
        --engine native --format folded
    [[ $output == *";idle_worker;await_job;pause 3"* ]]
}

@test "refused: already traced" {
    start "$(target threads.c)" idle
    traced=$pid
    background debugger gdb -nx -batch -p "$traced" -ex 'shell sleep 600'
    eventually grep -qE 'TracerPid:\s+[1-9]' "/proc/$traced/status"
    pid=$traced
    refused "already traced by process" pmprof-once
}

# No test may touch a thread of the kernel, so its /proc entry is a copy with that flag set.
