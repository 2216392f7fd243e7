#!/usr/bin/env bats
# What only a ClickHouse store has: a server that fails, collectors that race, and a schema to guard.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/stores.bash
. "$BATS_TEST_DIRNAME/stores.bash"

has_captures() {
    (($(ask_clickhouse "$1" 'SELECT count() FROM pmprof.captures') >= $2))
}

@test "a server that is killed under load loses and doubles nothing, and no answer is partial" {
    fleet=(captures=600 containers=400 stacks=300 connections=20)
    start_shard only
    doomed=$pid
    serve sqlite --db collector.db
    urls=("$url")
    load "$url" "${fleet[@]}" captures_per_batch=100
    for name in one two; do
        serve "$name" --clickhouse "$shard"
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

    start_shard only
    wait "${loads[@]}"
    agree 'profile?type=wall&spread&crowds'
    holds '.captures == 600 and ([.entries[][1][0]] | add) == 600 * 64'
    agree experiments
    same "$(status_of "$url/healthz")" 200
}

runs_queries() {
    (($(ask_clickhouse "$shard" "SELECT count() FROM system.processes WHERE user = 'pmprof' AND NOT is_cancelled") == $1))
}

@test "a query whose client has gone is killed in ClickHouse" {
    start_shard only
    serve clickhouse --clickhouse "$shard" --clickhouse-user pmprof
    load "$url" captures=5 stacks=100
    # Any query of captures now runs for ever. To create a view runs its subqueries, so `slow` begins empty.
    ask_clickhouse "$shard" 'RENAME TABLE pmprof.captures TO pmprof.kept'
    ask_clickhouse "$shard" 'CREATE TABLE pmprof.slow (n Int64) ENGINE = Memory'
    ask_clickhouse "$shard" 'CREATE VIEW pmprof.captures AS SELECT * FROM pmprof.kept WHERE time_us NOT IN (SELECT n FROM pmprof.slow)'
    ask_clickhouse "$shard" 'DROP TABLE pmprof.slow'
    ask_clickhouse "$shard" 'CREATE VIEW pmprof.slow AS SELECT toInt64(sleep(0.01)) AS n FROM system.numbers'
    background client curl -s "$url/v1/experiments"
    eventually runs_queries 1
    kill "$pid"
    TEST_PATIENCE=20 eventually runs_queries 0
}

@test "a row that is stored twice counts once" {
    start_shard only
    serve sqlite --db collector.db
    urls=("$url")
    serve clickhouse --clickhouse "$shard"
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
}

@test "a server that is emptied, or another in its place, is refused with the cause" {
    start_shard only
    server=$pid
    serve collector --clickhouse "$shard"
    first=$url
    upload "$first" "$top/tests/fixtures/batch-v1.json"
    is_refused() {
        same "$(status_of "$first/v1/profile")" 503
        grep 'has been emptied, or another answers there' body
        same "$(status_of --data-binary "@$top/tests/fixtures/batch-v1-full.json" "$first/v1/batches")" 503
    }
    finish "$server"
    mv only/data kept
    start_shard only
    server=$pid
    is_refused
    serve other --clickhouse "$shard"
    is_refused
    same "$(answer "$url" profile | jq .captures)" 0

    finish "$server"
    rm -r only/data && mv kept only/data
    start_shard only
    same "$(answer "$first" 'profile?type=wall' | jq .captures)" 2
}

@test "retention drops a day that is past the server's limit for that, which is 50 GB by default" {
    LARGEST_DROP=1 start_shard only
    serve filler --clickhouse "$shard"
    for age in 30 0; do
        load "$url" captures=10 containers=100 stacks=50 start=$((EPOCHSECONDS / 600 * 600 - age * 86400))
    done
    serve collector --clickhouse "$shard" --retention 7d
    has_one_day() { [[ $(answer "$url" profile | jq .captures) == 10 ]]; }
    eventually has_one_day
    grep 'was not dropped' only.log
}

@test "retention that fails shows in the metrics" {
    start_shard only
    serve filler --clickhouse "$shard"
    load "$url" captures=10 containers=100 stacks=50 start=$((EPOCHSECONDS / 600 * 600 - 30 * 86400))
    ask_clickhouse "$shard" 'RENAME TABLE pmprof.frames TO pmprof.kept'
    ask_clickhouse "$shard" 'CREATE VIEW pmprof.frames AS SELECT * FROM pmprof.kept'
    serve collector --clickhouse "$shard" --retention 7d
    is_failing() { curl -sSf "$url/metrics" | grep -x 'pmprof_collector_retention_failing 1'; }
    eventually is_failing
}

# refused STATUS TEXT OPTION...
refused() {
    run "-$1" pmprof-collector --listen 127.0.0.1:0 "${@:3}"
    [[ $output == *"$2"* && $output != *sesame* ]] || same "$output" "$2"
}

@test "a store that is newer or foreign is refused, as are wrong options" {
    start_shard first
    first=$shard
    serve collector --clickhouse "$first"
    refused 2 "need --clickhouse-cluster" --clickhouse "$first" --clickhouse "$url"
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
    ask_clickhouse "$first" 'INSERT INTO pmprof.shard VALUES (3, 1, 1, 1)'
    refused 1 "from a newer pmprof" --clickhouse "$first"
}

@test "a schema that was left half made is made whole, with a password from a file" {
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
    finish "$pid"
}
