#!/usr/bin/env bats
# The target must not notice. Each target here checks that for itself.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

builds=(-fomit-frame-pointer -fno-omit-frame-pointer)

# Ends the target, and leaves its report in $output.
report() {
    finish "$pid"
    output=$(tail -n 1 target.log)
}

# Sleeps for up to a fifth of a second, by the seeded $RANDOM.
dither() {
    sleep "0.$(printf %03d $((RANDOM % 200)))"
}

@test "sleeping threads are never woken, with or without frame pointers" {
    for flags in "${builds[@]}"; do
        start "$(target service.c "$flags")" 16
        record 1
        holds 'all(.captures[].threads[]; .complete)' recording.json
        capture --engine gdb
        holds '[.captures[0].threads[] | select(.complete) |
            [.frames[] | select(.function == "descend")] | length] | sort == [0] + [range(15) | 30]'
        report
        holds '.sleeper_wakes == 0 and .eintrs == 0 and .stops > 0'
    done
}

@test "stale return addresses in a sleeper's frame do not become frames" {
    start "$(target threads.c -fno-omit-frame-pointer)" littered
    for engine in gdb native; do
        stacks --engine "$engine"
        [[ $output == *";littered_worker;wait_with_alloca;await_job;pause 1"* ]]
        [[ $output == *";littered_worker;wait_with_buffer;await_job;pause 1"* ]]
        [[ $output != *"litter;"* && $output != *incomplete* ]]
    done
}

@test "waits get no EINTR, and their timeouts fire" {
    for flags in "${builds[@]}"; do
        start "$(target waits.c "$flags")" all
        record 1.5 --rate 99
        record 2 --rate 3000
        holds '.summary.max_pause_us > 0' recording.json
        report
        holds '.eintrs == 0 and .untimely == 0 and .timeouts >= 25 and .rounds > 100'
    done
}

@test "a target whose seccomp filter kills on restart_syscall survives, with whole stacks" {
    for flags in "${builds[@]}"; do
        start "$(target waits.c "$flags")" no-restart
        record 2 --rate 3000
        holds ".summary | .max_pause_us > 0 and .incomplete < .samples * $slowdown / 100" recording.json
        capture --engine gdb
        report
        holds '.eintrs == 0'
    done
}

@test "each signal is delivered once" {
    start "$(target waits.c)" signals
    record 3 --rate 3000
    report
    holds '.failures == 0 and .rounds > 10'
}

@test "a long write that sleeps and runs by turns is not cut short" {
    for flags in "${builds[@]}"; do
        start "$(target waits.c "$flags")" long-write
        stacks
        [[ $output == *";write_long;write"* ]]
        victim=$pid
        background once pmprof-once --pid "$victim" --rate 2000 --max-overhead 100 --type wall -o out.json
        eventually grep -qs write_long out.json
        kill -USR1 "$victim"
        eventually grep -q report_at_end out.json
        finish "$pid"
        rm out.json
        pid=$victim
        report
        holds '.failures == 0 and .rounds == 1'
    done
}

@test "nor is one that is woken and must queue for a CPU" {
    cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
    background hog taskset -c "$cpu" sh -c 'while :; do :; done'
    hog=$pid
    start taskset -c "$cpu" "$(target waits.c)" long-write
    victim=$pid
    for task in /proc/"$victim"/task/*; do
        [[ ${task##*/} == "$victim" ]] || chrt --idle -p 0 "${task##*/}"
    done
    background once pmprof-once --pid "$victim" --rate 2000 --max-overhead 100 --type wall -o out.json
    eventually grep -qs write_long out.json
    kill -USR1 "$victim"
    has_written_on() {
        grep -qE '^voluntary_ctxt_switches:\s+[0-9]{2}' /proc/"$victim"/task/*/status || grep -q report_at_end out.json
    }
    eventually has_written_on
    kill "$hog"
    eventually grep -q report_at_end out.json
    finish "$pid"
    pid=$victim
    report
    holds '.failures == 0 and .rounds == 1'
}

@test "a target stopped by job control is sampled, stays stopped, and resumes" {
    for flags in "${builds[@]}"; do
        start "$(target threads.c "$flags")" mixed
        kill -STOP "$pid"
        eventually bash -c "! grep -qE 'State:\s+[^T\s] ' /proc/$pid/task/*/status"
        for engine in gdb native attach; do
            capture --engine "$engine"
            holds '.captures[0].threads | length == 5 and all(.state == "stopped" and .complete)'
            eventually bash -c "! grep -qE 'State:\s+[^T\s] ' /proc/$pid/task/*/status"
        done
        kill -CONT "$pid"
        eventually is_left_alone "$pid"
        cpu_stacks
        [[ $output == *crunch* ]]
    done
}

@test "killing the sampler at random leaves no thread stopped, no signal lost, no code changed" {
    RANDOM=1
    start "$(target waits.c)" signals
    victim=$pid
    code() {
        IFS='- ' read -r from to _ < <(grep -m 1 r-xp "/proc/$victim/maps")
        dd if="/proc/$victim/mem" bs=4096 skip=$((0x$from / 4096)) count=$(((0x$to - 0x$from) / 4096)) \
            status=none | cksum
    }
    before=$(code)
    for _ in {1..25}; do
        background once pmprof-once --pid "$victim" --rate 10000 --max-overhead 100 -o out.folded
        eventually has_begun "$pid"
        dither
        kill -KILL "$pid"
        wait "$pid" || true
        eventually is_left_alone "$victim"
    done
    same "$(code)" "$before"
    pid=$victim
    report
    holds '.failures == 0'
}

@test "Ctrl-Z on pmprof never leaves a thread in its hands" {
    start "$(target threads.c)" mixed
    victim=$pid
    set -m
    background once pmprof-once --pid "$victim" --rate 10000 --max-overhead 100 -o out.json
    set +m
    eventually grep -qs threads out.json
    for _ in {1..40}; do
        kill -TSTP "$pid"
        eventually has_state "$pid" T
        is_left_alone "$victim"
        kill -CONT "$pid"
        sleep 0.01
    done
}

@test "with 200 running threads, it samples less often and stacks are still whole" {
    start nice -n 19 "$(target threads.c)" spinners 200
    run -0 --separate-stderr pmprof-once --pid "$pid" --duration 3 --rate 100 --type wall -o recording.json
    holds '.summary.captures > 0 and .summary.captures < 250 and
        .summary.incomplete < .summary.samples / 100 and all(.captures[]; .threads | length >= 200)' recording.json
    is_left_alone "$pid"
}

@test "chaos: threads, signals, job control, forks, execs, and samplers that are killed" {
    need_namespaces
    for seed in 1 2; do
        RANDOM=$seed
        rm -f stop
        cp "$(target chaos.c "${builds[seed - 1]}")" chaos
        start ./chaos "$seed"
        victim=$pid
        for _ in {1..20}; do
            case $((RANDOM % 4)) in
            0) background sampler pmprof-daemon --pid "$victim" --interval 5ms --max-overhead 100 ;;
            1) background sampler pmprof-once --name chaos --rate 2000 --max-overhead 100 ;;
            *) background sampler pmprof-once --pid "$victim" --rate 5000 --max-overhead 100 ;;
            esac
            eventually has_begun "$pid"
            dither
            kill -STOP "$victim"
            eventually has_state "$victim" T
            kill -CONT "$victim"
            dither
            kill -KILL "$pid"
            wait "$pid" || true
            eventually is_left_alone "$victim"
        done
        touch stop
        wait "$victim"
        output=$(tail -n 1 target.log)
        holds '.steps > 100'
    done
}

@test "without /proc's syscall files, sleepers are still left alone, and the log says what is lost" {
    start "$(target threads.c)" idle
    switches() { cat "/proc/$pid"/task/*/status | grep ^voluntary; }
    eventually has_state "$pid" S
    before=$(switches)
    ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=$(target no_syscall_file.c -shared -fPIC) stacks
    same "$output" "[incomplete];[not stopped] 4"
    [[ $stderr == *"as under gVisor"* ]]
    same "$(switches)" "$before"
}
