#!/usr/bin/env bats
# The daemon's bursts, and how it divides its budget.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

bursting=(pmprof-daemon --interval 400ms --burst 200ms --max-overhead 100)

query() {
    sql -readonly "$PMPROF_DB" "$1" 2>/dev/null
}

is_true() {
    [[ $(query "$1") == 1 ]]
}

# The job of some wake has asked for exact timers, as it does for a burst.
is_bursting() {
    local job
    for job in $(pgrep -P "$(IFS=, && echo "${started[*]:1}")"); do
        grep -qsx 1 "/proc/$job/timerslack_ns" && return
    done
    return 1
}

has_gaps_apart() {
    curl -fsS "$1/metrics" | awk '/^pmprof_daemon_gap_seconds.*busy/ { busy = $2 } /^pmprof_daemon_gap_seconds.*idle/ { idle = $2 }
        END { exit !(busy >= 0.05 && idle > 4 * busy) }'
}

@test "a wake begins with GDB, and its burst is one capture with many running samples" {
    start "$(target threads.c)" mixed
    # On busy CPUs, GDB can leave nothing of a wake's budget.
    has_burst() {
        rm -f "$PMPROF_DB"*
        pmprof-daemon --pid "$pid" --interval 1 --count 1 --max-overhead 100
        same "$(query 'SELECT count(*), engine, instants > 1 FROM v_captures')" '1|gdb|1'
    }
    eventually has_burst
    # The waiting threads are of the first instant alone.
    same "$(query "SELECT sum(count) FROM v_samples WHERE state = 'sleeping'")" 4
    background daemon "${bursting[@]}" --pid "$pid" --engine native --experiment A
    eventually is_true "SELECT sum(count) > 5 * count(DISTINCT capture) AND sum(count) > 50 FROM v_samples
        WHERE state = 'running' AND experiments <> '[]'"
    finish "$pid"
    # Whatever the number of samples, a thread's wall time is the mean gap for each capture.
    run -0 pmprof-report A --type wall --group-by thread --format json
    seconds=$(query "SELECT sum(c.period_us / 1e6 * s.count / iif(s.state = 'running', c.instants, 1))
        FROM v_samples s JOIN v_captures c USING (capture) WHERE experiments <> '[]'")
    holds "(.entries | map(.[2]) | add) - $seconds | fabs < 0.001"
}

@test "bursts give the true shares, and the kernel's CPU time" {
    start "$(target requests.c -lm)" rate=300
    service=$pid
    background daemon "${bursting[@]}" --pid "$service" --engine native --experiment A
    eventually is_true "SELECT sum(count) > 600 FROM v_samples WHERE state = 'running'"
    finish "$pid"
    finish "$service"
    run -0 pmprof-report A --format json
    # Four standard errors.
    holds '[.functions[] | {(.name): .self}] | add | (.render - 0.35 | fabs) < 0.08 and (.compress - 0.15 | fabs) < 0.06 and
        (.["[unsampled]"] // 0) < 0.05'
    cost=$(query 'SELECT sum(request_cpu_seconds) / sum(requests) FROM v_usage')
    output=$(tail -n 1 target.log)
    holds ".cpu / .requests / $cost - 1 | fabs < 0.1"
}

@test "there is no burst of an idle process, with --burst 0, or under attach" {
    start "$(target threads.c)" idle
    
    "${bursting[@]}" --pid "$pid" --count 1 --engine native
    start "$(target threads.c)" mixed
    "${bursting[@]}" --pid "$pid" --count 1 --engine native --burst 0
    "${bursting[@]}" --pid "$pid" --count 1 --engine attach
    same "$(query 'SELECT count(*), max(instants) FROM v_captures')" '3|1'
}

@test "a daemon that is told to end keeps the burst under way" {
    start "$(target threads.c)" mixed
    service=$pid
    # A long burst takes a long interval, and the gap before a wake is random.
    for _ in {1..40}; do
        background "daemon" pmprof-daemon --pid "$service" --interval 10 --burst 5 --max-overhead 100 --engine native
    done
    eventually is_bursting
    kill "${started[@]:1}"
    wait "${started[@]:1}"
    is_true 'SELECT count(*) > 0 FROM v_captures'
    is_left_alone "$service"
}

@test "when the budget is short, wakes take turns with GDB, unless it is asked for" {
    start "$(target threads.c)" idle
    pmprof-daemon --pid "$pid" --interval 20ms --count 12 --max-overhead 100
    is_true "SELECT sum(engine = 'gdb') BETWEEN 1 AND 9 FROM v_captures"
    rm "$PMPROF_DB"*
    pmprof-daemon --pid "$pid" --interval 20ms --count 3 --max-overhead 100 --engine gdb
    same "$(query 'SELECT group_concat(engine) FROM v_captures')" gdb,gdb,gdb
}

@test "on a host, a short budget goes to the busy container, and the metrics show both gaps" {
    static_root root
    container busy root . mixed
    for name in idle{1..4}; do container "$name" root . idle; done
    background daemon pmprof-daemon --host --interval 50ms --max-overhead 10 --engine native --listen 127.0.0.1:0
    eventually grep -q http: daemon.log
    eventually is_true "SELECT count(*) >= 20 FROM v_captures WHERE container LIKE 'busy%'"
    eventually has_gaps_apart "$(grep -om 1 'http://[0-9.:]*' daemon.log)"
    finish "$pid"
    is_true "SELECT sum(container LIKE 'busy%') > sum(container LIKE 'idle%') FROM v_captures"
}

@test "simulated bursts that each catch another phase keep the diff's error rate, and show a change" {
    trials() {
        output=$("$PMPROF_BUILD/tests/simulation/simulate" memory 100 instants=100 accounted=1 functions=30 "$@" | jq -s .)
    }
    for world in captures=5 captures=12 captures=100 "hosts=10 captures=6 variety=0.1"; do
        read -ra words <<<"$world"
        trials drift=0.3 normalization=3 "${words[@]}"
        holds 'length == 100 and (map(select(.significant > 0)) | length <= 5) and (map(select(.total.significant)) | length <= 10)'
    done
    trials drift=0.1 normalization=3 hosts=10 captures=24 share_b=0.035
    holds 'map(select(.suspect.significant)) | length >= 90'
}
