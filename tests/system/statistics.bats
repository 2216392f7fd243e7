#!/usr/bin/env bats
# The diff's error rates, by seeded simulation. make bench runs more trials through every route.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

simulate() {
    "$PMPROF_BUILD/tests/simulation/simulate" "$@"
}

# trials KEY=VALUE...: a hundred, as an array in $output.
trials() {
    output=$(simulate memory 100 "$@" | jq -s .)
    holds 'length == 100'
}

rarely_wrong() {
    trials "$@"
    holds 'map(select(.significant > 0)) | length <= 5'
    holds 'map(.suspect // empty | select(.low > 0 or .high < 0)) | length <= 10'
}

@test "A/A with independent samples" {
    rarely_wrong captures=2000 threads=10
}

@test "A/A with 64 threads in lockstep, also with few captures on a side" {
    rarely_wrong captures=312 threads=64 lockstep=1
    rarely_wrong captures=3000 captures_b=30 threads=64 lockstep=1
    rarely_wrong captures=5 threads=64 lockstep=1 functions=3
}

@test "A/A with one process whose work drifts" {
    rarely_wrong functions=50 captures=1500 threads=4 drift=0.5
}

@test "A/A with hosts that differ: many, two, a lone canary, and the same on both sides" {
    common=(functions=200 captures=100 threads=10 variety=0.3)
    rarely_wrong "${common[@]}" hosts=10
    rarely_wrong "${common[@]}" hosts=2
    rarely_wrong "${common[@]}" hosts=20 hosts_b=1
    rarely_wrong "${common[@]}" hosts=5 paired=1 normalization=1
}

@test "A/A with aggregates of hosts that differ: two, one and a lone canary, and the same on both sides" {
    common=(functions=50 captures=16 threads=10 variety=0.3 hosts=100)
    rarely_wrong "${common[@]}"
    rarely_wrong "${common[@]}" hosts_b=1 captures_b=300
    rarely_wrong "${common[@]}" hosts=20 hosts_b=1 captures_b=500
    rarely_wrong "${common[@]}" paired=1
}

@test "the error rates hold under each normalization" {
    for how in 1 2 3 4; do
        common=(accounted=1 "normalization=$how" functions=100)
        for world in "captures=300 threads=10" "captures=100 threads=64 lockstep=1" "captures=600 threads=4 drift=0.5" \
            "hosts=10 captures=30 threads=10 variety=0.3" "hosts=20 hosts_b=1 captures=30 threads=10 variety=0.3"; do
            read -ra words <<<"$world"
            rarely_wrong "${common[@]}" "${words[@]}"
            holds 'map(select(.total.significant)) | length <= 10'
        done
        trials "${common[@]}" captures=2000 threads=10 share_b=0.03
        holds 'map(select(.suspect.significant and .rank == 0)) | length >= 90'
    done
}

@test "a uniform slowdown is seldom blamed on a function, and one in a single function is" {
    common=(accounted=1 normalization=3 functions=4 share=0.3)
    output=$(simulate memory 600 "${common[@]}" captures=500 slowdown=1.2 | jq -s .)
    holds 'length == 600 and all(.total.significant) and (map(select(.causes > 0)) | length <= 30)'
    trials "${common[@]}" captures=1500 share_b=0.358
    holds 'map(select(.blamed)) | length >= 85'
}

@test "a change from 2% to 3% is found between aggregates" {
    trials functions=200 hosts=200 captures=10 threads=10 share_b=0.03
    holds 'map(select(.suspect.significant)) | length >= 85'
}

@test "among 1,000 functions, one that goes from 2% to 3% is found, and is first" {
    trials captures=2000 threads=10 share_b=0.03
    holds 'map(select(.suspect.significant and .rank == 0)) | length >= 90'
    holds 'map(select(.suspect.low < 0.01 and .suspect.high > 0.01)) | length >= 90'
}

@test "a store and a collector give what memory gives" {
    start_collector
    rounded() { jq -c 'walk(if type == "number" then . * 1e7 | round + 0 else . end)'; }
    for world in "captures=500 threads=4 share_b=0.04" "captures=100 threads=64 lockstep=1" \
        "hosts=4 captures=50 threads=10 variety=0.3 accounted=1 normalization=3"; do
        read -ra words <<<"$world"
        expected=$(simulate memory 2 "${words[@]}" | rounded)
        same "$(simulate local.db 2 "${words[@]}" | rounded)" "$expected"
        same "$(simulate "$url" 2 "${words[@]}" | rounded)" "$expected"
        rm local.db
        sql collector.db 'DELETE FROM samples; DELETE FROM usage; DELETE FROM captures'
    done
}
