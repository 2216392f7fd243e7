# shellcheck shell=bash
# shellcheck disable=SC2154 # helpers.bash sets $pid
# The sweep: tests/targets/sweep checks its own system calls, while samplers come and are killed.

# start_sweep NAME SEED [ARGUMENT...]: sets $pid.
start_sweep() {
    background "$1" "$(target sweep/sweep.c)" "${@:2}"
    eventually grep -q ready "$1.log"
}

# end_sweep NAME PID: leaves the report in NAME.json.
end_sweep() {
    finish "$2"
    # Sleepers may still complain after it, of the semaphores that it removes.
    grep '^{' "$1.log" >"$1.json"
}

# effects NAME: the cases of that report that saw any.
effects() {
    jq -c 'map_values(.effects | select(. > 0))' "$1.json"
}

# record_sweep SECONDS PID...: prints how many threads were stopped.
record_sweep() {
    local pids=("${@:2}") urgently=() type=cpu
    # Under emulation, a tick mostly hides which of many threads had the CPU, and so none would be stopped.
    ((slowdown == 1)) || type=wall
    # A recording that must queue for a CPU takes fewer captures.
    ! chrt --fifo 1 true 2>/dev/null || urgently=(chrt --fifo 1)
    "${urgently[@]}" pmprof-once "${pids[@]/#/--pid=}" --duration "$(slowed "$1")" --rate 10000 --max-overhead 100 --type "$type" --format json \
        2>>samplers.log | tail -n 1 | sed -E 's/.*"stops": ?([0-9]+).*/\1/'
}

# kill_mid_stop PID COMMAND...: once the command is at work, kills its process group, by $RANDOM.
kill_mid_stop() {
    local victim=$1 pid
    shift
    set -m
    background sampler "$@"
    set +m
    eventually has_begun "$pid"
    sleep "0.0$(printf %02d $((RANDOM % 40)))"
    kill -KILL -- "-$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
    eventually is_left_alone "$victim"
}

# harass PID: every way in which pmprof stops a thread, once to its end and once killed.
harass() {
    local recording=(pmprof-once --pid "$1" --rate 10000 --max-overhead 100 -o killed.folded)
    local daemon=(pmprof-daemon --pid "$1" --interval 1ms --engine native --max-overhead 100)
    kill_mid_stop "$1" "${recording[@]}"
    kill_mid_stop "$1" "${recording[@]}"
    "${daemon[@]}" --count 5 2>>samplers.log
    kill_mid_stop "$1" "${daemon[@]}"
    "${daemon[@]}" --interval 200ms --burst 100ms --count 1 2>>samplers.log
    kill_mid_stop "$1" "${daemon[@]}" --interval 200ms --burst 100ms
    pmprof-heap types --pid "$1" >/dev/null 2>>samplers.log
    kill_mid_stop "$1" pmprof-heap types --pid "$1"
    pmprof-heap core --pid "$1" -o "core.$1" 2>>samplers.log
    kill_mid_stop "$1" pmprof-heap core --pid "$1" -o "core.$1"
}
