# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # jq's variables; measure.sh sets $pid and $cpu
# What the daemon gets for its budget. Where it would take hours, the interval is shortened and the
# budget raised by one factor, so that a wake has what it would have.

ask_store() {
    sqlite3 -readonly "$1" "$2"
}

# first_wake PID OPTION...: one wake into wake.db, and its CPU time in $cpu. Of many daemons, that
# one goes on whose random gap ends first.
# shellcheck disable=SC2034
first_wake() {
    local daemons=() number winner=
    for number in {0..59}; do
        rm -f "wake$number.db"*
        env time -f '%U + %S' -o "wake$number.time" pmprof-daemon --pid "$1" --count 1 --db "wake$number.db" "${@:2}" 2>/dev/null &
        sleep 0.02
        daemons+=("$(pgrep -P $!)")
    done
    until winner=$(pgrep -P "$(IFS=, && echo "${daemons[*]}")" | xargs -r ps -o ppid= -p | head -n 1 | tr -d ' ') && [[ -n $winner ]]; do
        sleep 0.05
    done
    for number in "${!daemons[@]}"; do
        if [[ ${daemons[number]} == "$winner" ]]; then ln -sf "wake$number.db" wake.db; else kill "${daemons[number]}" 2>/dev/null || true; fi
    done
    while [[ -e /proc/$winner ]]; do sleep 0.1; done
    sleep 0.1
    cpu=$(calc "$(tail -n 1 "$(readlink wake.db | sed 's/db$/time/')")")
}

# Of wake.db's batch, as it is sent.
packed_bytes() {
    start_collector --db packed.db
    strace -f -s 400 -e trace=sendto -o sent pmprof-daemon --drain --db wake.db --upload "$url" >/dev/null 2>&1
    stop_collector
    sed -n 's/.*Content-Length: \([0-9]*\).*/\1/p' sent | head -n 1
}

bench_bursts() {
    local peer samples with_burst
    export no_proxy=127.0.0.1
    install_packages sqlite3 strace
    start service
    repeat 5 "${gdb_batch[@]}" "$pid"
    peer=$cpu
    first_wake "$pid"
    samples=$(ask_store wake.db "SELECT sum(count) FROM v_samples WHERE state = 'running'")
    verdict "running samples at a wake, by $(ask_store wake.db 'SELECT engine FROM v_captures')" "$samples" ">= 200"
    row "  the wake's CPU" "$cpu" "s; gdb -batch's $peer s"
    verdict "  samples for a second of CPU, over gdb -batch's" "$(calc "$samples / $cpu * $peer")" ">= 200"
    with_burst=$(packed_bytes)
    first_wake "$pid" --burst 0
    verdict "  its batch of $with_burst bytes, over one capture's" "$(calc "$with_burst / $(packed_bytes)")" "<= 5"
    finish
}

# contain EXPERIMENT ARGUMENT...: the requests target, in namespaces of its own. Adds to $containers.
contain() {
    PMPROF_EXPERIMENT=$1 unshare --pid --fork --kill-child --mount-proc ./requests "${@:2}" >/dev/null &
    containers+=($!)
}

end_containers() {
    kill -KILL "${containers[@]}"
    wait 2>/dev/null
}

# run_host SECONDS OPTION...: leaves host.db, and the daemon's part of a CPU in $share.
run_host() {
    rm -f host.db*
    repeat 1 timeout --preserve-status "$1" pmprof-daemon --host --db host.db "${@:2}"
    share=$(calc "$cpu / $1")
}

# Four containers stand for the twenty, since each wake has the same 150 ms of the budget.
twenty_containers() {
    local containers=() side share variance
    for side in A A B B; do contain "$side" rate=280 random=1; done
    run_host 200 --interval 5 --burst 2.5 --max-overhead 12
    end_containers
    row "20 containers at 0.3 cores: running samples a wake" \
        "$(ask_store host.db "SELECT 1.0 * sum(count) / count(DISTINCT capture) FROM v_samples WHERE state = 'running'")"
    verdict "  spent, in % of a CPU" "$(calc "$share / 0.12")" "<= 1.05"
    # The variance of a share of 30% between captures, times their number.
    variance=$(ask_store host.db "WITH each AS (SELECT sum(seconds) AS whole, total(seconds * (leaf = 'lookup')) AS part
            FROM v_samples WHERE state = 'running' GROUP BY capture)
        SELECT count(*) * sum(pow(part - share * whole, 2)) / pow(sum(whole), 2)
        FROM each, (SELECT sum(part) / sum(whole) AS share FROM each)")
    # Four diffs in five find it at four standard errors, among ten functions and with ten containers a side.
    verdict "  hours to find 30% going to 33%" "$(calc "2 * $variance * pow(4 / 0.03; 2) / 10 * 300 / 3600")" "< 2"
}

# Fifteen minutes are three intervals, which a random schedule misses once in 20 times.
two_hundred_containers() {
    local containers=() number share
    for number in {1..200}; do
        if ((number <= 20)); then contain busy rate=30 random=1; else contain idle held=1; fi
    done
    sleep 5
    run_host 150 --interval 10 --burst 5 --max-overhead 30
    end_containers
    verdict "200 containers: busy ones sampled in each 15 minutes, %" "$(ask_store host.db "
        SELECT count(*) FROM (SELECT DISTINCT container, (time_us - first) / 30000000 AS period
            FROM v_captures JOIN v_samples USING (capture), (SELECT min(time_us) AS first FROM v_captures)
            WHERE experiments LIKE '%busy%' AND period < 5)")" ">= 90"
    row "  a random schedule reaches" 95 "%, give or take 4"
    verdict "  spent, in % of a CPU" "$(calc "$share / 0.3")" "<= 1.05"
    row "  wakes of idle ones, in % of all" "$(ask_store host.db "SELECT 100.0 * avg(experiments LIKE '%idle%') FROM v_usage")"
}

bench_host() {
    install_packages sqlite3
    start requests count=1
    wait "$pid"
    twenty_containers
    two_hundred_containers
}
