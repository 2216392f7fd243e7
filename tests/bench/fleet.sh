# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $wall and $peak
# One collector under a fleet's load, and its queries, on each store.

# shellcheck source=tests/system/clickhouse.bash
. "$top/tests/system/clickhouse.bash"

# start_collector OPTION...: sets $url and $collector.
start_collector() {
    : >collector.log
    pmprof-collector --listen 127.0.0.1:0 "$@" 2>collector.log &
    collector=$!
    until grep -q listening collector.log; do sleep 0.05; done
    url=$(sed -n 's/.*listening on \([^ ]*\).*/\1/p' collector.log)
}

stop_collector() {
    kill "$collector"
    wait "$collector"
}

make_batches() {
    "$PMPROF_BUILD/tests/simulation/load" "keep=$1.batches" "${@:2}"
}

# The fleet's bursts have 100 running samples each, and 160 in all.
make_fleet_batches() {
    make_batches minute instants=25 captures=20000
    make_batches more instants=25 first=20000 captures=34500 captures_per_batch=50
    make_batches last instants=25 first=54500 captures=8000 captures_per_batch=50
}

# load NAME SETTING...
load() {
    "$PMPROF_BUILD/tests/simulation/load" "$url" "keep=$1.batches" "${@:2}" >load.json
}

cpu_seconds() {
    awk -v ticks="$(getconf CLK_TCK)" '{ print ($14 + $15) / ticks }' "/proc/$1/stat"
}

peak_megabytes() {
    awk '/^VmHWM/ { print $2 * 1024 / 1e6 }' "/proc/$1/status"
}

# keeps_up STORE [PID]: a minute of 100,000 containers' bursts, into an empty store.
keeps_up() {
    local before=0
    (($# == 1)) || before=$(cpu_seconds "$2")
    load minute rate=333.4
    row "$1: batches a second, of 333 offered" "$(jq '.batches / .seconds' load.json)"
    verdict "  seconds behind at the end" "$(jq '.seconds - 60' load.json)" "< 1"
    row "  99% are acknowledged within" "$(jq .p99_seconds load.json)" "s; $(jq .retries load.json) sent again"
    verdict "  the collector's peak, MB" "$(peak_megabytes "$collector")" "< 200"
    row "  the collector's cores" "$(calc "$(cpu_seconds "$collector") / 60")"
    (($# == 1)) || row "  ClickHouse's cores" "$(calc "($(cpu_seconds "$2") - $before) / 60")"
    row "  bytes uploaded for a batch" "$(jq '.bytes / .batches' load.json)"
}

# grows_by COMMAND...: adds the last batches. The command prints its bytes.
grows_by() {
    local before
    before=$("$@")
    load last connections=12
    verdict "  bytes for a sample, of the last 1.28 million" \
        "$(calc "($("$@") - $before) / $(jq .samples load.json)")" "< 50"
}

sqlite_bytes() {
    sqlite3 fleet.db 'SELECT page_count * page_size FROM pragma_page_count, pragma_page_size'
}

clickhouse_bytes() {
    ask_clickhouse "$1" "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'pmprof'"
}

# 100 containers, with 1.5 million running samples. A daemon stores them as a collector does.
holds_a_day() {
    start_collector --db fleet.db
    load day instants=13 containers=100 services=10 captures=28800 captures_per_batch=50 connections=4
    stop_collector
    verdict "A host's store after a day's outage, MiB" "$(calc "$(sqlite_bytes) / 1048576")" "< 256"
    row "  thousands of stacks in it" "$(sqlite3 fleet.db 'SELECT count(DISTINCT stack) / 1e3 FROM v_samples')"
    rm fleet.db*
}

# Sets $shard and $server.
start_fleet_clickhouse() {
    fetch_clickhouse
    shard=$(configure_clickhouse "$PWD/clickhouse")
    "$tools/clickhouse/usr/sbin/clickhouse-server" "--config-file=$PWD/clickhouse/config.xml" &>clickhouse.log &
    server=$!
    until clickhouse_is_up "$shard"; do sleep 0.1; done
}

stop_fleet_clickhouse() {
    kill "$server"
    wait "$server" || true
    rm -r clickhouse
}

# 10 million samples; 15 s of the fleet's uploads; two weeks of 20 containers; and 50,000 experiments of one capture.
make_query_batches() {
    local maker
    {
        make_batches half1 instants=25 captures=31250 captures_per_batch=50
        make_batches lone lone=4 stacks=1000 first=100000 captures=50000 captures_per_batch=500
    } &
    maker=$!
    make_batches half2 instants=25 first=31250 captures=31250 captures_per_batch=50
    make_batches weeks containers=20 start=1788700000 captures=80640 captures_per_batch=200
    make_batches meanwhile instants=25 first=62500 captures=5000
    wait "$maker"
}

# What the web page asks for its overview.
fetch_overview=(curl -sSf --parallel --parallel-immediate --cacert fleet.pem -o experiments.json -o labels.json)

# time_queries COUNT DIFF_GOAL
time_queries() {
    local access=(--server "$url" --ca-file fleet.pem) type
    repeat 3 pmprof-report --list "${access[@]}"
    verdict "  pmprof-report --list, seconds" "$wall" "< 0.3"
    repeat 3 "${fetch_overview[@]}" "$url/v1/experiments" "$url/v1/labels"
    verdict "  the overview" "$wall" "< 0.3"
    for type in cpu wall; do
        repeat "$1" pmprof-diff A B "${access[@]}" --type "$type"
        verdict "  pmprof-diff A B --type $type" "$wall" "< $2"
    done
    row "  the collector's peak" "$(peak_megabytes "$collector")" MB
}

# time_queries_under_load DIFF_GOAL
time_queries_under_load() {
    local uploader
    load meanwhile rate=333.4 &
    uploader=$!
    sleep 1
    time_queries 1 "$1"
    [[ ! -s load.json ]] || echo "  (the uploads ended before the queries did)"
    wait "$uploader"
    row "  uploads a second, of 333 offered" "$(jq '.batches / .seconds' load.json)"
}

time_timelines() {
    local ask=(curl -sSf --cacert fleet.pem -o timeline.json) weeks=select=service=shop,until=2026-09-21T00:00:00Z
    load weeks connections=4
    repeat 3 "${ask[@]}" "$url/v1/view/timeline?$weeks&group_by=experiment"
    verdict "  its CPU over time, seconds" "$wall" "< 1"
    repeat 1 "${ask[@]}" "$url/v1/view/timeline?$weeks&function=$(pmprof-report --since 2026-09-20T00:00:00Z --until 2026-09-21T00:00:00Z \
        --server "$url" --ca-file fleet.pem --format json | jq -r '.functions[0].name | @uri')"
    verdict "  that of one function" "$wall" "< 1"
    repeat 3 "${ask[@]}" "$url/v1/timeline?group_by=service"
    row "  every service's cores" "$wall" s
}

# measure_queries STORE DIFF_GOAL OPTION...: the options give a collector an empty store.
measure_queries() {
    local tls=(--tls-cert fleet.pem --tls-key fleet.key)
    export no_proxy=127.0.0.1
    make_query_batches
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=fleet \
        -addext subjectAltName=IP:127.0.0.1 -keyout fleet.key -out fleet.pem 2>openssl.log
    start_collector "${@:3}"
    load half1 connections=12
    load half2 connections=12
    stop_collector
    start_collector "${@:3}" "${tls[@]}"
    echo "$1, 10 million samples, over TLS"
    time_queries 3 "$2"
    echo "The same with uploads going on"
    time_queries_under_load "$2"
    echo "With two weeks of a service on 20 hosts"
    time_timelines
    echo "With 50,000 more experiments, of one capture each"
    load lone connections=4
    repeat 3 pmprof-diff e1 e49999 --type wall --server "$url" --ca-file fleet.pem
    verdict "  a diff of two of them, seconds" "$wall" "< 0.3"
    repeat 3 pmprof-report --list --server "$url" --ca-file fleet.pem
    row "  pmprof-report --list" "$wall" s
    stop_collector
}

bench_sqlite_queries() {
    install_packages curl openssl
    measure_queries SQLite 3 --db queries.db
    rm queries.db*
}

bench_clickhouse_queries() {
    local shard server
    export no_proxy=127.0.0.1
    install_packages curl openssl iproute2
    start_fleet_clickhouse
    measure_queries ClickHouse 1 --clickhouse "$shard"
    stop_fleet_clickhouse
}

bench_fleet() {
    local maker shard server
    export no_proxy=127.0.0.1
    install_packages sqlite3 curl iproute2
    make_fleet_batches &
    maker=$!
    holds_a_day
    wait "$maker"
    start_collector --db fleet.db
    keeps_up SQLite
    grows_by sqlite_bytes
    stop_collector

    start_fleet_clickhouse
    start_collector --clickhouse "$shard"
    keeps_up ClickHouse "$server"
    load more connections=12
    grows_by clickhouse_bytes "$shard"
    stop_collector
    stop_fleet_clickhouse
    rm ./*.batches
}
