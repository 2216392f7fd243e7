#!/usr/bin/env bats
# A host daemon at a high rate, while containers come and go. Nothing that it holds may grow.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/../system/containers.bash"

duration=${SOAK_SECONDS:-1800}
guests=6
throttled='.linux.resources.cpu = {quota: 3000, period: 100000}'
# The stores are full, and pruning has begun, well within the first third.
retention=$((duration / 15))

configure() {
    printf '%s\n' "engine = $1" 'interval = 250ms' 'max-overhead = 50' "upload = $url" \
        'upload-interval = 2s' "retention = $retention" 'listen = 127.0.0.1:0' >daemon.conf
}

# Each guest has a function of its own, so the stores see new stacks all the time.
guest() {
    local name=guest$1 programs=("$static" "$dynamic" "$musl") modes=(idle churn mixed idle odd-names)
    sed "s/idle_worker/$(printf 'in_%08d' "$1")/g" "${programs[$1 % 3]}" >program
    chmod +x program
    root_with "roots/$name" program "${glibc_files[@]}" /lib/ld-musl-x86_64.so.1
    container "$name" "roots/$name" "$throttled" "${modes[$1 % 5]}"
}

evict() {
    runc delete --force "guest$1-$unique"
    rm -r "roots/guest$1" "bundles/guest$1" "guest$1.log"
}

status_of() {
    awk -v key="$2:" '$1 == key { print $2 }' "/proc/$1/status"
}

descriptors_of() {
    find "/proc/$1/fd" -mindepth 1 2>/dev/null | wc -l
}

kib_of() {
    echo $(($(cat "$1" "$1-wal" 2>/dev/null | wc -c) / 1024))
}

metrics() {
    curl -sf --retry 5 --retry-all-errors "$(grep -o 'http://.*/metrics' daemon.log)"
}

measure() {
    jq -nc "{daemon_kib: $(status_of "$daemon" RssAnon), daemon_descriptors: $(descriptors_of "$daemon"),
        daemon_mappings: $(wc -l <"/proc/$daemon/maps"), daemon_children: $(pgrep -c -P "$daemon"),
        processes: $(pgrep -c .), store_kib: $(kib_of "$PMPROF_DB"),
        collector_kib: $(status_of "$collector" RssAnon), collector_descriptors: $(descriptors_of "$collector"),
        collector_threads: $(status_of "$collector" Threads), collector_store_kib: $(kib_of collector.db)}"
}

# For each figure, its median in the second and the last third. It may rise by a tenth, or by 3.
judge() {
    jq -rs 'def median: sort | .[length / 2 | floor];
        (length / 3 | floor) as $third | .[$third:2 * $third] as $middle | .[2 * $third:] as $last
        | .[0] | keys_unsorted[] as $key | [$middle, $last | map(.[$key]) | median] as [$a, $b]
        | "\($key) \($a) \($b) \(if $b > ([1.1 * $a, $a + 3] | max) then "GROWS" else "flat" end)"' "$1"
}

start_everything() {
    static=$(target threads.c -static) dynamic=$(target threads.c) musl=$(TARGET_CC=musl-gcc target threads.c)
    root_with resident "$(target service.c)" "${glibc_files[@]}"
    container resident resident "$throttled" 16
    resident=$pid
    background collector pmprof-collector --listen 127.0.0.1:0 --db collector.db --retention "$retention"
    collector=$pid
    eventually grep -q listening collector.log
    url=$(grep -o 'http://[0-9.:]*' collector.log)
    configure native
    background daemon pmprof-daemon --host --config daemon.conf
    daemon=$pid
    eventually grep -q sampling daemon.log
}

@test "a host daemon and its collector stay flat while containers come and go" {
    need_root
    need_commands runc musl-gcc
    start_everything
    for ((round = 0, end = SECONDS + duration; SECONDS < end; round++)); do
        guest "$round"
        ((round < guests)) || evict $((round - guests))
        # GDB has one round in five, and each change of engine is a reload.
        ((round % 5 > 1)) || {
            configure "$( ((round % 5)) && echo native || echo gdb)"
            kill -HUP "$daemon"
        }
        sleep 1.5
        metrics >metrics.txt
        measure >>figures.json
    done
    finish "$daemon"
    is_left_alone "$resident"
    kill "$resident"
    eventually grep -q stops resident.log

    {
        echo "$duration s, $round containers; the median of each figure in the second and the last third:"
        judge figures.json | tee verdicts | column -t
        grep -E '^pmprof_daemon_(captures|capture_failures|upload_failures|dropped_unsent_captures)_total' metrics.txt
        tail -n 1 resident.log | jq -r '"the resident service: \(.stops) stops, \(.sleeper_wakes) wakes, \(.eintrs) EINTRs"'
        sed 's/[0-9]\+/N/g' daemon.log | sort | uniq -c | sort -rn | head -n 20
    } | sed 's/^/# /' >&3
    same "$(grep GROWS verdicts)" ""
    same "$(grep -E '^pmprof_daemon_.*(failures|dropped).* [^0]' metrics.txt)" ""
    same "$(tail -n 1 resident.log | jq -c '[.stops > 0, .sleeper_wakes, .eintrs]')" '[true,0,0]'
    same "$(sql "$PMPROF_DB" 'PRAGMA integrity_check') $(sql collector.db 'PRAGMA integrity_check')" "ok ok"
    same "$(pgrep -l 'pmprof-da|gdb')" ""
}
