#!/usr/bin/env bats
# A replicated ClickHouse cluster that fails and grows, and the way onto one.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/stores.bash
. "$BATS_TEST_DIRNAME/stores.bash"

fleet=(containers=400 stacks=100 captures_per_batch=5 connections=4)

# Each answer is an error, or has all that was acknowledged and no more than was sent.
watch_answers() {
    local url acknowledged count
    for (( ; ; )); do
        for url; do
            acknowledged=$(<acknowledged)
            count=$(curl -sf "$url/v1/profile" | jq .captures) || true
            [[ -z $count ]] || ((count >= acknowledged && count <= $(<sent))) || echo "$count of $acknowledged" >>partial
            [[ -z $count ]] || echo "$count" >>answered
        done
        sleep 0.3
    done
}

set_count() {
    echo "$2" >"$1.new" && mv "$1.new" "$1"
}

# Sends the next captures twice at once, by both collectors, and to SQLite.
begin_load() {
    local first
    first=$(<sent)
    set_count sent $((first + 60))
    load "${urls[0]}" "${fleet[@]}" first="$first" captures=60 >/dev/null
    background load load "${urls[1]}" "${urls[2]}" "${fleet[@]}" first="$first" captures=60
    loads=("$pid")
    background reload load "${urls[2]}" "${urls[1]}" "${fleet[@]}" first="$first" captures=60
    loads+=("$pid")
}

end_load() {
    wait "${loads[@]}"
    set_count acknowledged "$(<sent)"
}

has_all() {
    [[ $(curl -sf "$1/v1/profile" | jq .captures) == "$(<acknowledged)" ]]
}

refuses_upload() {
    [[ $(status_of --data-binary "@$top/tests/fixtures/batch-v1.json" "$1/v1/batches") == 503 ]]
}

# The second collector makes its tables when it next turns to it.
has_caught_up() {
    [[ $(ask_clickhouse "$(<"$1.url")" 'SELECT countIf(queue_size = 0 AND absolute_delay = 0) FROM system.replicas') == 4 ]]
}

rows_on() {
    ask_clickhouse "$(<"$1.url")" 'SELECT uniqExact(time_us, process) FROM pmprof.captures_local'
}

@test "under load a replica is killed, one is wiped, ZooKeeper is lost and a shard is added: nothing is lost or doubled" {
    export TEST_PATIENCE=180
    start_cluster
    serve sqlite --db collector.db
    urls=("$url")
    serve one "${cluster[@]}"
    urls+=("$url")
    entry_points 1b 2a
    serve two "${cluster[@]}"
    urls+=("$url")
    set_count sent 0 && set_count acknowledged 0
    background watcher watch_answers "${urls[@]:1}"
    watcher=$pid
    begin_load && end_load

    # It is an entry point too. Reads go on, and no batch is acknowledged on one copy.
    kill_replica 1a
    eventually has_all "${urls[1]}"
    begin_load
    eventually grep -q 'ClickHouse' one.log two.log
    kill -0 "${loads[@]}"
    launch_replica 1a
    end_load

    begin_load
    kill_replica 2a
    rm -r 2a/data
    launch_replica 2a 2a-anew
    eventually has_caught_up 2a
    ask_clickhouse "$(<2a.url)" 'SYSTEM RESTART REPLICAS'
    end_load

    begin_load
    kill -KILL "$zookeeper_pid"
    wait "$zookeeper_pid" || true
    sleep 3
    start_zookeeper
    end_load

    begin_load
    for name in 3a 3b; do
        tell_shards "$name" 3
        launch_replica "$name"
    done
    await_replicas 3a 3b
    for name in {1,2}{a,b}; do tell_shards "$name" 3; done
    end_load
    has_third() { curl -s "${urls[1]}/healthz" >/dev/null && rows_on 3a; }
    eventually has_third
    # All comes again, and much of it now goes to another shard than its first copy did.
    load "${urls[@]:1}" "${fleet[@]}" captures="$(<sent)" captures_per_batch=100
    (($(rows_on 3a) > 0 && $(rows_on 1a) + $(rows_on 2b) + $(rows_on 3a) > $(<sent)))
    eventually agree 'profile?type=wall&spread&crowds'
    holds '.captures == 300 and ([.entries[][1][0]] | add) == 300 * 64'
    eventually agree experiments

    # The other replica of each shard has it all too.
    for name in 1b 2b 3b; do kill_replica "$name"; done
    eventually has_all "${urls[2]}"
    kill "$watcher"
    [[ -s answered && ! -e partial ]] || same "$(cat partial)" ""

    kill_replica 3a
    for path in v1/profile v1/experiments v1/labels v1/memory healthz; do
        same "$(status_of "${urls[1]}/$path")" 503
    done
}

@test "a shard that is emptied, or an entry point that lacks one, gives no part of an answer" {
    start_cluster
    entry_points 1a
    serve collector "${cluster[@]}"
    load "$url" "${fleet[@]}" captures=20 captures_per_batch=20
    is_refused() {
        [[ $(status_of "$url/v1/profile") == 503 ]] && grep -q "$1" body
    }
    tell_shards 1a 1
    eventually is_refused 'has 2 shards, and this server knows of 1'
    refuses_upload "$url"
    tell_shards 1a 2
    set_count acknowledged 20
    eventually has_all "$url"
    for table in captures stacks frames shard; do
        ask_clickhouse "$(<2a.url)" "TRUNCATE TABLE pmprof.${table}_local"
    done
    eventually is_refused 'shard 2 of 2 has been emptied'
    refuses_upload "$url"

    run -1 pmprof-collector --listen 127.0.0.1:0 --clickhouse-user pmprof --clickhouse "$(<1a.url)"
    [[ $output == *"give --clickhouse-cluster"* ]]
    run -1 pmprof-collector --listen 127.0.0.1:0 --clickhouse-user pmprof --clickhouse "$(<1a.url)" --clickhouse-cluster other
    [[ $output == *"has no cluster other"* ]]
}

@test "shards that were made by hand are refused with the step, and open whole after it" {
    start_cluster
    serve sqlite --db collector.db
    urls=("$url")
    cp "$top/tests/fixtures/batch-v1-full.json" all.json
    upload "$url" all.json
    old=()
    for number in 1 2; do
        shard=$(<"${number}a.url")
        old+=(--clickhouse-import "$shard")
        serve old --clickhouse "$shard" --clickhouse-user admin --clickhouse-database by_hand
        jq ".processes |= [to_entries[] | select(.key % 2 == $number - 1).value]" all.json >half.json
        upload "$url" half.json
        finish "$pid"
        make_version_1 "$shard" by_hand "$number" 2
    done
    for options in "${old[*]/-import/}" "--clickhouse $shard" "--clickhouse $shard --clickhouse-cluster profiles"; do
        # shellcheck disable=SC2086 # they are several
        run ! pmprof-collector --listen 127.0.0.1:0 $options --clickhouse-user admin --clickhouse-database by_hand
        [[ $output == *--clickhouse-import* ]]
    done
    import=(pmprof-collector "${cluster[@]}" --clickhouse-user admin --clickhouse-import-database by_hand)
    run -2 "${import[@]}" "${old[@]:2}"
    [[ $output == *"must name each"* ]]
    for _ in once again; do "${import[@]}" "${old[@]}"; done
    serve new "${cluster[@]}"
    urls+=("$url")
    for path in 'profile?type=wall&spread' 'profile?type=heap&spread' experiments labels memory; do
        agree "$path"
    done

    serve single --clickhouse "$shard" --clickhouse-user admin --clickhouse-database single
    columns() { ask_clickhouse "$shard" "SELECT table, name, type FROM system.columns WHERE database = '$1' AND table IN ('captures', 'stacks', 'frames') ORDER BY table, name"; }
    same "$(columns pmprof)" "$(columns single)"
}

@test "current ClickHouse can parse the cluster's schema" {
    start_current
    while IFS= read -rd ';' statement; do
        ask_clickhouse "$shard" "EXPLAIN AST $statement" >>parsed
    done < <(sed '/^--/d; s/{db}/pmprof/g; s/{cluster_name}/profiles/g' "$top/share/schema/clickhouse-cluster.sql")
    same "$(grep -c '^CreateQuery' parsed)" 9
    xmllint --noout "$top/share/deploy/clickhouse-cluster.xml"
}
