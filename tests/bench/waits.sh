# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $pid and $cpu
# Deadlocks that are none, the blame for a lock, and what waiters add to a capture.

captures_in() {
    sed -n 's/.*: \([0-9]*\) captures in.*/\1/p' "$1"
}

# blame LABEL ARGUMENT...
blame() {
    start locks contend "${@:2}"
    pmprof-once --pid "$pid" --type lock --duration 10 --rate 500 --max-overhead 100 -o lock.pb.gz 2>errors
    finish
    pmprof-report lock.pb.gz --format json | jq '.functions | INDEX(.name) | map_values(100 * .total)' >shares.json
    verdict "$1: points from 80 and 20%" "$(jq '[.rebuild_index - 80, .append_row - 20 | fabs] | max' shares.json)" "<= 3"
    row "  with an unknown holder" "$(jq '.["[unknown holder]"] // 0' shares.json)" %
}

# cost_of_crowd waiting|idle: sets $cold and $warm, in seconds of CPU time.
cost_of_crowd() {
    start locks crowd 1000 "$1"
    repeat 9 pmprof-once --pid "$pid" --engine native
    cold=$cpu
    repeat 1 pmprof-once --pid "$pid" --type wall --duration 4 --rate 100 --max-overhead 100 -o crowd.folded
    warm=$(calc "($cpu - $cold) / $(captures_in errors)")
    finish
}

bench_waits() {
    local captures=0 deadlocks=0 cold warm idle_cold idle_warm
    start locks in-order
    while ((captures < 100000)); do
        pmprof-once --pid "$pid" --type lock --duration 10 --rate 5000 --max-overhead 100 -o order.folded 2>errors
        captures=$((captures + $(captures_in errors)))
        deadlocks=$((deadlocks + $(grep -c 'deadlock in' errors || true)))
    done
    finish
    verdict "False deadlocks in $captures captures" "$deadlocks" "== 0"
    blame "Busy for 800 or 200 us" busy 800 200
    blame "Asleep for 8 or 2 ms" asleep 8000 2000
    blame "Busy for 80 or 20 us" busy 80 20
    cost_of_crowd idle
    idle_cold=$cold idle_warm=$warm
    cost_of_crowd waiting
    verdict "1,000 waiters over 1,000 sleepers: one capture's CPU" "$(calc "$cold / $idle_cold")" "<= 1.2"
    verdict "  in a recording" "$(calc "$warm / $idle_warm")" "<= 1.2"
}
