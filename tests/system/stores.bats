#!/usr/bin/env bats
# One suite for every store: SQLite, a cluster of Debian's ClickHouse, and current ClickHouse.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/stores.bash
. "$BATS_TEST_DIRNAME/stores.bash"

# Sets $urls.
start_stores() {
    serve sqlite --db collector.db
    urls=("$url")
    start_cluster
    serve sharded "${cluster[@]}"
    urls+=("$url")
    start_current
    serve newest --clickhouse "$shard"
    urls+=("$url")
}

# prints_alike COMMAND...: it prints the same from every store, which is in $output.
prints_alike() {
    local url
    output=$("$@" --server "${urls[0]}")
    for url in "${urls[@]:1}"; do
        same "$("$@" --server "$url")" "$output"
    done
}

@test "every store gives the same answers about awkward data, which it counts once" {
    start_stores
    agree 'profile?spread&crowds'
    holds '.captures == 0'
    agree memory
    jq -n -f "$top/tests/system/awkward.jq" >batch.json
    jq '.processes |= .[:30] + .[:1]' batch.json >part.json
    for url in "${urls[@]}"; do
        same "$(upload "$url" part.json)" "260 12"
        same "$(upload "$url" batch.json)" "380 260"
    done

    agree experiments
    holds '[.experiments[].id] == ["A", "AB", "B", "it'\''s{wanted}"]'
    agree 'experiments?since=2026-09-23T00:00:00Z&until=2026-09-26T00:00:00Z'
    agree labels
    holds '(.labels.name | length) == 200 and (.labels | has("pid") | not)'
    agree 'labels?since=2026-09-26T00:00:00Z'
    holds '.labels.service == ["few", "lone"]'
    agree 'profile?type=wall&group_by=thread'
    holds "([.entries[][1][0]] | add) == $(jq '[.processes[].captures[].samples[][4]] | add' batch.json)"
    for type in cpu wall; do
        agree "profile?type=$type"
        holds '[.entries[][0][1][] | select(.[5]) | .[5:] | map(strings, (numbers | select(. < 1e6 and . > 0)))] | unique ==
            [["ab", 4096], ["ab", 4100], ["ab", "dotnet"], ["cd", 4096]]'
        # The running samples of a burst share its time.
        seconds=$(jq --arg type "$type" '[.processes[].captures[] | . as $capture | .samples[]
            | select($type == "wall" or .[1] == 0) | .[4] * $capture.weight / (if .[1] == 0 then $capture.instants else 1 end)
                * (if $capture.period_us > 0 then $capture.period_us / 1e6 else 1 end)] | add' batch.json)
        holds "([.entries[][1][1]] | add) / $seconds - 1 | fabs < 1e-7"
    done
    for type in lock waiters; do
        agree "profile?type=$type&group_by=thread"
        holds "([.entries[][1][0]] | add) == $(jq '[.processes[].captures[].waits[]?[5]] | add' batch.json)"
    done
    for type in cpu wall heap lock; do
        agree "profile?type=$type&spread&crowds" A
        holds '[.spread.processes[] | select(.crowd)] | length == 1'
        holds '[.spread.processes[].crowd // empty | .heap | .pinned_object_bytes[0] < .arenas[0] and
            .pinned_object_bytes[1] >= 8184] == [true]'
        agree "profile?type=$type&spread&group_by=process" 'B,since=2026-09-22T00:00:00Z,until=2026-09-30T00:00:00Z'
        holds '.captures > 0 and any(.spread.processes[]; .heap.gen2_bytes)'
        prints_alike pmprof-diff A B --type "$type"
        [[ $output == *"managed heap"*"generation 2"*"large object heap"* ]]
    done
    for group in experiment service a.b missing; do
        agree "profile?type=heap&group_by=$group"
        agree "profile?type=wall&group_by=$group" B
        agree "timeline?group_by=$group" B
        agree "timeline?group_by=$group&steps=5" service=few,since=2026-09-23T00:00:00Z
        holds '.series[0].cpu_seconds | add > 0'
    done
    agree profile "A,it's{wanted},a.b=x=y,a=$(jq -r '.frames[2][0]' batch.json)"
    holds '.captures > 0'
    agree 'memory?top=200'
    holds '.matched == 219 and .growing > 0'
    holds '.processes[] | select(.labels.name == "n1") | .readings.pinned_object_bytes[3:6] == [8187, null, 8189]'
    holds '.processes[] | select(.labels.name == "n2") | .readings + .growth | has("managed_bytes") | not'
    agree memory 'B,service=few,since=2026-09-23T00:00:00Z'

    # A service that is restarted on its host, and then moves to another.
    jq '.processes = [range(4) as $n | {id: "abc000000000000\($n)", pid: (1 + $n), program: "/bin/app",
        labels: {service: "restarted", host: "h\($n / 3 | floor)"}, captures: [range(8 + $n) | {engine: "native",
            time_us: (1790000000e6 + $n * 100e6 + . * 1e6), pause_us: 0, period_us: 0, weight: 1, heap: {},
            samples: [], dump: {experiments: [], sample_bytes: 1, allocations: [[0, 10, 5000]]}}]}]' \
        batch.json >restarts.json
    for url in "${urls[@]}"; do
        same "$(upload "$url" restarts.json)" "38 0"
    done
    agree 'profile?type=heap&spread' service=restarted
    holds '(.live_bytes | round) == 5000 and .replacements == 3'
}

@test "every store gives the same diff of a large fleet, and of a canary beside it" {
    start_stores
    for url in "${urls[@]}"; do
        load "$url" captures=1400 containers=1400 stacks=30 captures_per_batch=350
    done
    agree 'profile?spread&crowds=lean' A
    holds '[.spread.processes[].crowd // empty | [.lean, .processes, .hosts]] == [[true, 700, 70]]'
    prints_alike pmprof-diff A B
    [[ $output == *"between 70 and 70 hosts"* && $output != *overlap* ]]
    prints_alike pmprof-diff A B,host=node3
    [[ $output == *"between 70 and 1 hosts"* || $output == *"between 700 and 10 processes"* ]]
    same "$(curl -sSf "$url/v1/view/diff?a=A&b=B,host=node3&format=text")" "$output"
    run -0 pmprof-diff A service=shop --server "$url"
    [[ $output == *"The sides overlap"* ]]
}

@test "every store takes the bursts of 16 busy cores whole, and a daemon's queue passes them on" {
    start_stores
    bursts=(captures=4 containers=4 instants=750)
    for url in "${urls[@]:1}"; do
        load "$url" "${bursts[@]}" captures_per_batch=2
    done
    serve host --db host.db
    load "$url" "${bursts[@]}" >sent.json
    holds '.samples > 4 * 2900' sent.json
    run -0 pmprof-daemon --db host.db --drain --upload "${urls[0]}"
    [[ $output == *"4 added"*"0 set aside, 0 left"* ]]
    urls+=("$url")
    for type in cpu wall; do
        prints_alike pmprof-report A --type "$type" --format folded
        prints_alike pmprof-diff A B --type "$type"
    done
    for url in "${urls[@]}"; do
        same "$(curl -sSf "$url/v1/profile?type=wall" | jq '[.entries[][1]] | add')" "$(jq .samples sent.json)"
    done
}

@test "a server that has lost its rows is given again the stacks that it had" {
    start_shard first
    serve collector --clickhouse "$shard"
    load "$url" captures=5 stacks=50
    before=$(answer "$url" profile)
    for table in captures stacks frames; do
        ask_clickhouse "$shard" "TRUNCATE TABLE pmprof.$table"
    done
    load "$url" captures=5 stacks=50
    same "$(answer "$url" profile)" "$before"
}

@test "every store gives the same reports and diff of real daemons' uploads" {
    start_stores
    cc -O2 -g -pthread -o demo "$top/share/demo/service.c"
    for variant in A B; do
        start ./demo "$variant"
        pmprof-once --pid "$pid" --duration 1 --rate 400 --max-overhead 100 --experiment "$variant" >/dev/null
        kill "$pid"
    done
    start env LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true,lg_prof_sample:0 "$(target allocations.c)" idle
    pmprof-daemon "${brisk[@]}" --count 3 --pid "$pid" --heap-profile --allow-calls --experiment H
    for url in "${urls[@]}"; do
        pmprof-daemon --upload "$url" --drain
    done
    prints_alike pmprof-report --list
    for arguments in "A --format folded" "B --type wall --format pt-pmp" "H --type heap" "H --memory" "B --inverted"; do
        read -ra words <<<"$arguments"
        prints_alike pmprof-report "${words[@]}"
        same "$output" "$(pmprof-report "${words[@]}")"
    done
    prints_alike pmprof-diff A B
    same "$output" "$(pmprof-diff A B)"
}

has_only_recent() {
    [[ $(answer "$1" profile | jq .captures) == 10 ]]
}

@test "every store drops what is past the retention, and keeps the rest whole" {
    start_stores
    for url in "${urls[@]}"; do
        for age in 30 0; do
            load "$url" captures=10 captures_per_batch=10 containers=100 stacks=50 start=$((EPOCHSECONDS / 600 * 600 - age * 86400))
        done
        same "$(answer "$url" profile | jq .captures)" 20
    done
    serve sqlite --db collector.db --retention 7d
    serve sharded "${cluster[@]}" --retention 7d
    ask_clickhouse "$shard" 'ALTER TABLE pmprof.captures RESET SETTING fsync_after_insert'
    serve newest --clickhouse "$shard" --retention 7d
    for url in "${urls[@]}"; do
        eventually has_only_recent "$url"
    done
    one_week_of_frames() {
        [[ $(ask_clickhouse "$shard" 'SELECT uniqExact(week) FROM pmprof.frames') == 1 ]]
    }
    eventually one_week_of_frames
    run -0 ask_clickhouse "$shard" 'SHOW CREATE TABLE pmprof.captures'
    [[ $output == *"fsync_after_insert = 1"* ]]
}
