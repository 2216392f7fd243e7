#!/usr/bin/env bats
# The sweep for a million stops, or SWEEP_STOPS, beside a control and two other samplers.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"
# shellcheck source=tests/system/sweep.bash
. "$BATS_TEST_DIRNAME/../system/sweep.bash"

# tell NAME STOPS
tell() {
    echo "# $1: $(jq -r --argjson stops "$2" '[.[].effects] | add |
        "\(.) effects in \($stops) stops, or \(. * 1e6 / $stops | round) in a million"' "$1.json")" >&3
}

# under_peer NAME COUNT COMMAND...: the PID is appended. Each run stops every thread.
under_peer() {
    local stops=0 threads
    start_sweep "$1" 1
    for ((run = 0; run < $2; run++)); do
        threads=("/proc/$pid"/task/*)
        "${@:3}" "$pid" >/dev/null 2>&1 || true
        stops=$((stops + ${#threads[@]}))
    done
    sleep 2
    end_sweep "$1" "$pid"
    tell "$1" "$stops"
}

@test "eu-stack and GDB have effects" {
    need_commands eu-stack
    under_peer eu-stack 200 eu-stack -p
    under_peer gdb 30 gdb -nx -batch -ex 'thread apply all bt' -p
    [[ $(effects eu-stack) != {} && $(effects gdb) != {} ]]
}

@test "pmprof has none, like the control" {
    local stops=0 seed victim
    RANDOM=1
    start_sweep control 1
    sleep 60
    end_sweep control "$pid"
    same "$(effects control)" {}
    for ((seed = 1; stops < ${SWEEP_STOPS-1000000}; seed++)); do
        if ((seed % 2)); then start_sweep "sweep$seed" "$seed"; else start_sweep "sweep$seed" "$seed" strict; fi
        victim=$pid
        for _ in 1 2 3; do
            harass "$victim" 2>/dev/null
            stops=$((stops + $(record_sweep 20 "$victim")))
        done
        end_sweep "sweep$seed" "$victim"
    done
    jq -s 'map(to_entries[]) | group_by(.key) | map({(.[0].key): {effects: map(.value.effects) | add}}) | add' \
        sweep*.json >pmprof.json
    tell pmprof "$stops"
    same "$(effects pmprof)" {}
}

@test "an ignored signal for a stopped first thread can renew a socket's timeout" {
    start_sweep exposed 1 exposed "ignored signal"
    stops=$(record_sweep 60 "$pid")
    end_sweep exposed "$pid"
    tell exposed "$stops"
    run -0 effects exposed
    # Any other wait is affected only if it wins a race of microseconds.
    holds "del(.[\"recv timeout\", \"accept timeout\", \"terminal timeout\"]) | (add // 0) <= $stops / 20000"
}

@test "LeakSanitizer, asked without pause, hardly ever misses a thread" {
    start "$(target leak_checks.c -fsanitize=leak)"
    pmprof-once --pid "$pid" --duration 30 --rate 1000 --max-overhead 100 -o out.folded
    finish "$pid"
    output=$(tail -n 1 target.log)
    echo "# LeakSanitizer: $output" >&3
    holds '.reports < .checks / 1000'
}
