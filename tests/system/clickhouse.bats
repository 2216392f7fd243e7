#!/usr/bin/env bats
# What only a ClickHouse store has: shards that fail, collectors that race, and a schema to guard.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/stores.bash
. "$BATS_TEST_DIRNAME/stores.bash"

has_captures() {
    (($(ask_clickhouse "$1" 'SELECT count() FROM pmprof.captures') >= $2))
}

status_of() {
    curl -s -o body -w '%{http_code}' "$@"
}

@test "a shard that is killed under load loses and doubles nothing, and no answer is partial" {
    fleet=(captures=600 containers=400 stacks=300 connections=20)
    start_shard first
    start_shard second
    doomed=$pid
    shards=(--clickhouse "$(<first.url)" --clickhouse "$shard")
    serve sqlite --db collector.db
    urls=("$url")
    load "$url" "${fleet[@]}" captures_per_batch=100
    for name in one two; do
        serve "$name" "${shards[@]}"
        urls+=("$url")
    done

    # Both send every batch, each to the collector that the other does not try first.
    background load load "${urls[1]}" "${urls[2]}" "${fleet[@]}" captures_per_batch=3
    loads=("$pid")
    background reload load "${urls[2]}" "${urls[1]}" "${fleet[@]}" captures_per_batch=3
    loads+=("$pid")
    eventually has_captures "$shard" 1
    kill -KILL "$doomed"
    wait "$doomed" || true
    for path in v1/profile 'v1/profile?spread&crowds' v1/experiments v1/labels v1/memory healthz; do
        same "$(status_of "$url/$path")" 503
    done
    run -1 pmprof-diff A B --server "$url"
    [[ $output == *"cannot reach ClickHouse at $shard"* ]]
    serve late "${shards[@]}"
    urls+=("$url")
    grep 'shard 2 is down' late.log

    start_shard second
    wait "${loads[@]}"
    agree 'profile?type=wall&spread&crowds'
    holds '.captures == 600 and ([.entries[][1][0]] | add) == 600 * 64'
    agree experiments
    same "$(status_of "$url/healthz")" 200
    has_captures "$(<first.url)" 1
}

@test "a row that is stored twice counts once, and the hosts of a live shard can still upload" {
    start_shard first
    start_shard second
    doomed=$pid
    serve sqlite --db collector.db
    urls=("$url")
    serve sharded --clickhouse "$(<first.url)" --clickhouse "$shard"
    urls+=("$url")
    jq -n -f "$top/tests/system/awkward.jq" | jq '.processes |= .[:20]' >batch.json
    for url in "${urls[@]}"; do upload "$url" batch.json; done
    ask_clickhouse "$shard" 'SYSTEM STOP MERGES'
    for table in captures stacks frames; do
        ask_clickhouse "$shard" "INSERT INTO pmprof.$table SELECT * FROM pmprof.$table"
    done
    for path in 'profile?spread' 'profile?type=heap&spread' experiments memory; do
        agree "$path"
    done

    host=$(ask_clickhouse "$(<first.url)" "SELECT any(arrayFilter(l -> l LIKE 'host=%', labels)[1])
        FROM pmprof.captures WHERE arrayExists(l -> l LIKE 'host=%', labels)")
    jq --arg host "${host#host=}" '.processes |= map(select(.labels.host == $host))' batch.json >live.json
    kill -KILL "$doomed"
    wait "$doomed" || true
    same "$(upload "$url" live.json)" "0 12"
    same "$(status_of --data-binary @batch.json "$url/v1/batches")" 503
}

# refused STATUS TEXT OPTION...
refused() {
    run "-$1" pmprof-collector --listen 127.0.0.1:0 "${@:3}"
    [[ $output == *"$2"* && $output != *sesame* ]] || same "$output" "$2"
}

@test "a store that is newer, foreign or in another order is refused, as are wrong options" {
    start_shard first
    first=$shard
    start_shard second
    serve sharded --clickhouse "$first" --clickhouse "$shard"
    refused 1 "is shard 2 of 2, but was given as 1 of 2" --clickhouse "$shard" --clickhouse "$first"
    refused 1 "is shard 1 of 2, but was given as 1 of 1" --clickhouse "$first"
    PMPROF_CLICKHOUSE_PASSWORD=shut-sesame refused 1 "check --clickhouse-user" --clickhouse "$first"
    refused 1 "cannot reach ClickHouse" --clickhouse "http://127.0.0.1:$(free_port)"
    refused 1 "answered 40" --clickhouse "$url"
    refused 2 "not both" --clickhouse "$first" --db x.db
    refused 2 "given twice" --clickhouse "$first" --clickhouse "$first"
    refused 2 "need --clickhouse URL" --clickhouse-user me
    refused 2 "letters, digits" --clickhouse "$first" --clickhouse-database "a'b"

    jq '.processes[0].captures |= [range(101) as $day | .[0] | .time_us += $day * 86400000000]' \
        "$top/tests/fixtures/batch-v1.json" >long.json
    same "$(status_of --data-binary @long.json "$url/v1/batches")" 413
    grep 'limit of 100' body

    ask_clickhouse "$first" 'CREATE TABLE default.stacks (x UInt8) ENGINE = Memory'
    refused 1 "is not a pmprof store" --clickhouse "$first" --clickhouse-database default
    ask_clickhouse "$first" 'INSERT INTO pmprof.shard VALUES (3, 1, 2)'
    refused 1 "from a newer pmprof" --clickhouse "$first" --clickhouse "$shard"
}

@test "a schema that was left half made, or is lost, is made whole, with a password from a file" {
    start_shard first
    printf '\xef\xbb\xbf%s\r\n\r\n' "$PMPROF_CLICKHOUSE_PASSWORD" >password
    options=(--clickhouse "$shard/" --clickhouse-database 2nd --clickhouse-password-file password)
    PMPROF_CLICKHOUSE_PASSWORD='' serve before "${options[@]}"
    finish "$pid"
    ask_clickhouse "$shard" 'DROP TABLE "2nd".frames'
    ask_clickhouse "$shard" 'TRUNCATE TABLE "2nd".shard'
    PMPROF_CLICKHOUSE_PASSWORD='' serve after "${options[@]}"
    upload "$url" "$top/tests/fixtures/batch-v1.json"
    run -0 pmprof-report --server "$url" --type wall --format folded
    [[ $output == *"main;parse;parse 5" ]]

    ask_clickhouse "$shard" 'DROP DATABASE "2nd"'
    same "$(status_of "$url/v1/profile")" 503
    same "$(upload "$url" "$top/tests/fixtures/batch-v1.json")" "2 0"
    grep 'has lost its tables' after.log
    finish "$pid"
}
