# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $pid, $cpu and $peak
# The census of five million C++ objects, and their core, beside gcore.

# The median of five, in seconds, for $pid.
core_pause() {
    for _ in 1 2 3 4 5; do
        pmprof-heap core --pid "$pid" -o core 2>errors |
            awk '/was stopped for/ { print $6 * ($7 == "s." ? 1 : $7 == "ms." ? 1e-3 : 1e-6) }'
    done | median
    rm core
}

bench_core() {
    start cores terabytes
    verdict "pause with 16 TiB reserved, seconds" "$(core_pause)" "<= 0.1"
    kill "$pid"
    type -P java >/dev/null || return 0
    echo 'class Idle { public static void main(String[] words) throws Exception {
        System.out.println("ready"); Thread.sleep(Long.MAX_VALUE); } }' >Idle.java
    printf '#!/bin/sh\nexec java Idle.java\n' >idle-jvm
    chmod +x idle-jvm
    start idle-jvm
    verdict "pause of an idle JVM, seconds" "$(core_pause)" "<= 0.1"
    kill "$pid"
}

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
    pause=$(core_pause)
    row "core, its pause" "$pause" s
    verdict "  over gcore's writing" "$(calc "$pause / $gcore")" "< 1"
    repeat 3 pmprof-heap leaks --pid "$pid" --format json
    row "leaks" "$cpu" "s of CPU; peak $((peak / 1024)) MiB"
    verdict "  bytes an object beyond the heap" "$(calc "($peak * 1024 - $heap) / $count")" "<= 32"
    kill "$pid"
}
