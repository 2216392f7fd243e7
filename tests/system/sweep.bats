#!/usr/bin/env bats
# No system call returns anything that it would not have returned anyway. `make soak` runs this long.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"
# shellcheck source=tests/system/sweep.bash
. "$BATS_TEST_DIRNAME/sweep.bash"

# sweep_until STOPS SEED [ARGUMENT...]
sweep_until() {
    local stops=0 victim
    RANDOM=$2
    start_sweep sampled "${@:2}"
    victim=$pid
    while ((stops < $1 / (slowdown > 1 ? 3 : 1))); do
        harass "$victim"
        stops=$((stops + $(record_sweep 3 "$victim")))
    done
    end_sweep sampled "$victim"
    same "$(effects sampled)" {}
}

@test "the sweep sees no effect when it is left alone, and sees a debugger's" {
    start_sweep control 1
    control=$pid
    start_sweep debugged 1
    in_epoll() { grep -qsE 'epoll|ep_poll' "/proc/$pid"/task/*/wchan; }
    eventually in_epoll
    gdb -nx -batch -p "$pid" >gdb.log 2>&1
    record_sweep 2 "$pid" >/dev/null
    end_sweep debugged "$pid"
    end_sweep control "$control"
    same "$(effects control)" {}
    [[ $(effects debugged) != {} ]]
}

@test "no call is changed by recordings, the daemon, a census or a core, even if they are killed" {
    sweep_until 1500 1
    holds '[.[] | select(.calls > 0)] | length > 30' sampled.json
}

@test "nor under a seccomp filter that kills on restart_syscall" {
    sweep_until 700 2 strict
}

@test "nor by a thousand more stops, with no sleepers to look after" {
    start_sweep sampled 7 alone
    for ((stops = 0; stops < 1000; stops += $(record_sweep 3 "$pid"))); do :; done
    end_sweep sampled "$pid"
    same "$(effects sampled)" {}
    holds '[.[] | select(.calls > 0)] | length > 20' sampled.json
}

# bats test_tags=host-only
@test "nor in a container with its runtime's default seccomp profile" {
    [[ -f $profile ]] || skip "$profile is missing"
    root_with root "$(target sweep/sweep.c -static)"
    filter=$(jq -c -L "$BATS_TEST_DIRNAME" 'include "seccomp"; runtime_default([])' "$profile")
    container sampled root ".linux.seccomp = $filter | .linux.namespaces -= [{type: \"pid\"}] | .mounts +=
        [{destination: \"/dev/pts\", type: \"devpts\", options: [\"newinstance\", \"ptmxmode=666\"]},
         {destination: \"/tmp\", type: \"tmpfs\"}]" 6
    victim=$pid
    grep -q '^Seccomp:.2' "/proc/$victim/status"
    for ((stops = 0; stops < 700; stops += $(record_sweep 3 "$victim"))); do harass "$victim"; done
    kill "$victim"
    eventually grep -q '^{' sampled.log
    grep '^{' sampled.log >sampled.json
    same "$(effects sampled)" {}
    holds '[.[] | select(.calls > 0)] | length > 30' sampled.json
}

@test "an ignored SIGCHLD wakes no other thread" {
    start_sweep sampled 3 strict children
    for ((stops = 0; stops < 1000 / slowdown; stops += $(record_sweep 1 "$pid"))); do :; done
    end_sweep sampled "$pid"
    same "$(effects sampled)" {}
}

# bats test_tags=host-only
@test "nor does an ignored signal that comes while a copy waits for the mmap lock" {
    start_sweep sampled 3 strict contended "ignored signal"
    for ((stops = 0; stops < 500; stops += $(record_sweep 1 "$pid"))); do :; done
    end_sweep sampled "$pid"
    same "$(effects sampled)" {}
}

@test "a thread that is cut short in a call, or finishes one, has a whole stack" {
    start_sweep sampled 4 "write to a pipe" "read of urandom"
    record 2 --rate 1000
    holds '([.captures[].threads[] | select((.complete | not) and .frames[0].function != "[not stopped]")] | length) <
        .summary.samples / 1000 and ([.captures[].threads[] |
        select(.frames[0].function == "raw" and .complete) | .state] | index("running") and index("sleeping"))' \
        recording.json
}

@test "io_uring's workers are never stopped, and have a name" {
    start_sweep sampled 5 "io_uring worker"
    record 1
    holds '[.captures[].threads[] | select(.name | startswith("iou-")) | .frames[-1].function] |
        unique == ["[io_uring worker]"]' recording.json
}

@test "a command's unbuffered output is whole" {
    need_namespaces
    same "$(pmprof-once --rate 1000 --max-overhead $((10 * slowdown)) -o out.folded -- dd if=/dev/urandom bs=1M count=100 status=none 2>once.log | wc -c)" \
        $((100 << 20))
    grep -q ';read [0-9]' out.folded
}
