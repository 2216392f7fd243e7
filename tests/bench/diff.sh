# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $wall and $peak
# The diff's speed, and its error rates through a store and through uploads.

simulate() {
    "$PMPROF_BUILD/tests/simulation/simulate" "$@"
}

# diff_of SAMPLES STACKS: leaves the store in big.db.
diff_of() {
    rm -f big.db
    simulate big.db 1 functions=$(($2 / 20)) stacks="$2" hosts=20 threads=16 captures=$(($1 / 320)) >/dev/null
    repeat 3 pmprof-diff A B --db big.db
    row "$1 samples a side, $2 stacks, from a store" "$wall" "s; peak $((peak / 1024)) MiB"
}

bench_diff() {
    local small stored_wall stored_peak peer_wall peer_peak
    install_packages golang-go:go
    diff_of 100000 10000
    small=$wall
    diff_of 1000000 100000
    verdict "  ten times the data, times the time" "$(calc "$wall / $small")" "<= 12"
    stored_wall=$wall stored_peak=$peak
    pmprof-report A --db big.db -o a.pb.gz
    pmprof-report B --db big.db -o b.pb.gz
    repeat 3 go tool pprof -symbolize=none -top -diff_base a.pb.gz b.pb.gz
    peer_wall=$wall peer_peak=$peak
    row "go tool pprof -diff_base -top" "$wall" "s; peak $((peak / 1024)) MiB"
    verdict "  from a store, time over this" "$(calc "$stored_wall / $peer_wall")" "< 1"
    verdict "  from a store, memory over this" "$(calc "$stored_peak / $peer_peak")" "< 1"
    repeat 3 pmprof-diff a.pb.gz b.pb.gz
    row "from the same pprof files" "$wall" "s; peak $((peak / 1024)) MiB"
    verdict "  time over pprof's" "$(calc "$wall / $peer_wall")" "< 1"
    verdict "  memory over pprof's" "$(calc "$peak / $peer_peak")" "< 1"
}

# rate_of LABEL FILTER CONDITION KEY=VALUE...: the percentage of trials for which the filter holds.
rate_of() {
    local place collector
    rm -f ./*.db ./*.db-*
    : >collector.log
    pmprof-collector --listen 127.0.0.1:0 --db collector.db 2>collector.log &
    collector=$!
    until grep -q listening collector.log; do sleep 0.05; done
    for place in local.db "$(grep -o 'http://[0-9.:]*' collector.log)"; do
        no_proxy=127.0.0.1 simulate "$place" 100 "${@:4}" >trials.json
        verdict "$1, ${place%%[.:]*}" "$(jq -s "map(select($2)) | length" trials.json)" "$3"
    done
    kill "$collector"
    wait "$collector"
}

bench_statistics() {
    local any='.significant > 0'
    rate_of "A/A, independent: % with a finding" "$any" "<= 5" captures=2000 threads=10
    rate_of "A/A, lockstep: % with a finding" "$any" "<= 5" captures=312 threads=64 lockstep=1
    rate_of "A/A, hosts differ: % with a finding" "$any" "<= 5" hosts=10 captures=200 threads=10 variety=0.3
    rate_of "A/A, work drifts: % with a finding" "$any" "<= 5" functions=50 captures=1500 threads=4 drift=0.5
    rate_of "2% to 3%: % found" .suspect.significant ">= 90" captures=2000 threads=10 share_b=0.03
    simulate memory 100 hosts=4 captures=500 threads=10 share_b=0.03 >trials.json
    row "the same on four hosts a side" "$(jq -s 'map(select(.suspect.significant)) | length' trials.json)"
}
