# shellcheck shell=bash
# shellcheck disable=SC2154 # fleet.sh sets $url and $collector, and measure.sh $wall, $cpu and $peak
# Clients that give up, and a Pyroscope that is slow to answer.

# The diffs are of 20,000 captures, and their clients leave after a fifth of a second.
abandon_diffs() {
    local before clients=()
    start_collector --db abandoned.db
    load abandoned instants=25 captures=20000 captures_per_batch=50 connections=4
    before=$(cpu_seconds "$collector")
    for _ in {1..12}; do
        curl -s -m 0.2 -o diff.json "$url/v1/view/diff?a=A&b=B" &
        clients+=($!)
    done
    wait "${clients[@]}" || true
    repeat 1 curl -fs "$url/v1/labels?since=1s"
    verdict "A reader after twelve abandoned diffs, seconds" "$wall" "< 1"
    row "  the collector's CPU time for them all" "$(calc "$(cpu_seconds "$collector") - $before")" s
    stop_collector
}

drain_to_slow_pyroscope() {
    local server forever=87000h
    start_collector --db host.db
    load host instants=13 containers=100 services=10 captures=400 captures_per_batch=50
    stop_collector
    GOPROXY=off CGO_ENABLED=0 go build -o stand-in "$top"/tests/pyroscope/*.go
    : >stand-in.log
    ./stand-in -delay 500ms -max-age $forever >stand-in.log &
    server=$!
    until grep -q listening stand-in.log; do sleep 0.05; done
    repeat 1 pmprof-daemon --drain --db host.db --pyroscope "$(grep -o 'http.*' stand-in.log)" \
        --pyroscope-max-age $forever
    verdict "Profiles a second, if Pyroscope answers in 500 ms" \
        "$(calc "$(grep -c '"stored":true' requests.json) / $wall")" "> 25"
    row "  CPU time for each" "$(calc "$cpu * 1000 / $(wc -l <requests.json)")" ms
    row "  peak" "$(calc "$peak * 1024 / 1e6")" MB
    kill "$server"
    wait "$server" || true
}

bench_serving() {
    export no_proxy=127.0.0.1
    install_packages curl golang-go:go
    abandon_diffs
    drain_to_slow_pyroscope
    rm ./*.batches ./*.pb.gz abandoned.db* host.db*
}
