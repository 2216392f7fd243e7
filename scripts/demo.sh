# shellcheck shell=bash
# The A/B experiment of scripts/quickstart, with the commands in PATH. scripts/common.sh comes first.

stop_everything() {
    local pids
    mapfile -t pids < <(jobs -p)
    ((${#pids[@]} == 0)) || kill "${pids[@]}" 2>/dev/null || true
    wait
}
trap stop_everything EXIT
trap 'exit 130' INT TERM HUP

# await FILE PATTERN: prints the first match once there is one.
await() {
    for _ in {1..1200}; do
        grep -s -m1 -o "$2" "$1" && return
        sleep 0.05
    done
    cat "$1" >&2
    die "gave up waiting for '$2' in $1"
}

# run_experiment SERVICE DIRECTORY CAPTURES MOST_SECONDS [DIFF_OPTION...]: prints the diff. It leaves
# $service and the collector at $url running.
run_experiment() {
    local work=$2 variant daemon daemons=()
    say "Starting a collector, and the demo service in variants A and B"
    pmprof-collector --listen 127.0.0.1:0 --db "$work/collector.db" 2>"$work/collector.log" &
    url=$(await "$work/collector.log" 'http://[0-9.:]*')
    export no_proxy=127.0.0.1

    for variant in A B; do
        PMPROF_EXPERIMENT=$variant "$1" "$variant" >"$work/$variant.out" &
        service=$!
        await "$work/$variant.out" ready >/dev/null
        # In production a daemon wakes every few minutes. This one is in a hurry.
        timeout --preserve-status "$4" pmprof-daemon --pid "$service" --interval 100ms --count "$3" \
            --max-overhead 100 --db "$work/$variant.db" --upload "$url" 2>"$work/$variant.log" &
        daemons+=("$!")
    done

    say "A daemon for each takes $3 captures, and uploads them"
    for daemon in "${daemons[@]}"; do
        wait "$daemon" || {
            cat "$work"/[AB].log >&2
            die "a daemon failed"
        }
    done

    say "pmprof-diff A B --server $url"
    echo
    pmprof-diff A B --server "$url" --top 5 "${@:5}"
}
