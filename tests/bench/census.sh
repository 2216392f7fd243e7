# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $pid, $cpu and $peak
# The census of five million C++ objects, beside gcore.

bench_census() {
    local count=5000000 heap started gcore pause
    c++ -O2 -g -o objects "$top/tests/targets/census/objects.cc"
    start objects "$count"
    repeat 5 pmprof-heap types --pid "$pid" --format json
    heap=$(jq '.bytes + 8 * .count' output)
    pause=$(jq '.pause_us / 1e6' output)
    verdict "sessions counted" "$(jq '.types[0].count' output)" "== $count"
    verdict "types, CPU seconds" "$cpu" "<= 2"
    row "its pause, for a heap of $((heap >> 20)) MiB" "$pause" s
    # Only the time from the attach on counts, and not GDB's start.
    gdb -nx -batch -readnever -p "$pid" -ex 'shell date +%s.%N >began' -ex 'generate-core-file core' \
        -ex 'shell date +%s.%N >ended' >/dev/null 2>&1
    started=$(<began)
    gcore=$(calc "$(<ended) - $started")
    rm core
    row "gcore's writing alone" "$gcore" s
    verdict "  the pause over this" "$(calc "$pause / $gcore")" "< 1"
    repeat 3 pmprof-heap leaks --pid "$pid" --format json
    row "leaks" "$cpu" "s of CPU; peak $((peak / 1024)) MiB"
    verdict "  bytes an object beyond the heap" "$(calc "($peak * 1024 - $heap) / $count")" "<= 32"
    kill "$pid"
}
