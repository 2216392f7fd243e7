# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $cpu and $peak
# Allocation tracing beside heaptrack.

# tree_peak COMMAND...: the highest proportional set size, in KiB, of all its processes at once.
tree_peak() {
    local root most=0 now
    setsid "$@" >/dev/null 2>&1 &
    root=$!
    while [[ -d /proc/$root ]]; do
        now=$({ pgrep -s "$root" || true; } | sed 's|.*|/proc/&/smaps_rollup|' | { xargs -r cat 2>/dev/null || true; } |
            awk '/^Pss:/ { sum += $2 } END { print sum + 0 }')
        ((now < most)) || most=$now
    done
    wait "$root"
    echo "$most"
}

heaptrack_total() {
    heaptrack_print theirs.* --disable-builtin-suppressions -F flame --flamegraph-cost-type "$1" >/dev/null
    awk '{ sum += $NF } END { print sum + 0 }' flame
}

# beside_heaptrack NAME SAMPLED_TARGET COMMAND...
beside_heaptrack() {
    local name=$1 most=$2 plain theirs ours column
    shift 2
    echo "-- $name"
    repeat 5 "$@"
    plain=$cpu
    row "plain run" "$plain" "s of CPU"
    repeat 5 pmprof-heap profile -o sampled.txt -- "$@"
    verdict "sampled mode over that" "$(calc "$cpu / $plain")" "<= $most"
    # shellcheck disable=SC2016 # they are the inner shell's
    repeat 3 sh -c 'heaptrack -o theirs "$@" && heaptrack_print theirs.*' - "$@"
    theirs=$cpu
    row "heaptrack and its report" "$theirs" "s of CPU"
    # shellcheck disable=SC2016
    repeat 3 sh -c 'pmprof-heap trace -o run.db -- "$@" && pmprof-report run.db' - "$@"
    verdict "trace and its report over that" "$(calc "$cpu / $theirs")" "<= 0.5"
    for column in calls:allocations leaked_bytes:leaked peak_bytes:peak; do
        printf '%-30s %14s, and heaptrack %s\n' "${column%:*}" "$(sqlite3 run.db "SELECT sum(${column%:*}) FROM v_traces")" \
            "$(heaptrack_total "${column#*:}")"
    done
    ours=$(stat -c %s run.db) theirs=$(stat -c %s theirs.*)
    verdict "size on disk, $ours B, over heaptrack's" "$(calc "$ours / $theirs")" "<= 2"
    ours=$(tree_peak pmprof-heap trace -o run.db -- "$@") theirs=$(tree_peak heaptrack -o theirs "$@")
    verdict "peak memory, $ours KiB, over heaptrack's" "$(calc "$ours / $theirs")" "<= 1"
}

bench_tracing() {
    local sources=$top/tests/targets/tracing tenth
    install_packages heaptrack sqlite3 python3 procps
    cc -O2 -g -o churn "$sources/churn.c"
    c++ -O2 -g -pthread -o workers "$sources/workers.cc"
    beside_heaptrack "C: 20 million temporaries, 200,000 kept" 1.3 ./churn 20000000 200000
    beside_heaptrack "CPython: JSON" 1.05 /usr/bin/python3 "$sources/json_job.py" 60
    beside_heaptrack "C++: four threads" 1.05 ./workers 200
    echo "-- ten times the allocations"
    repeat 3 pmprof-heap trace -o run.db -- ./churn 2000000 200000
    tenth=$cpu
    repeat 3 pmprof-heap trace -o run.db -- ./churn 20000000 2000000
    verdict "CPU time over that of a tenth" "$(calc "$cpu / $tenth")" "<= 12"
}
