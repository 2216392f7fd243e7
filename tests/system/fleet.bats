#!/usr/bin/env bats
# Uploads, the collector, and the diff.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

contents() {
    sql "$1" 'SELECT time_us, labels, engine, pause_us, period_us, weight, rss_bytes, in_use_bytes,
        thread, state, experiments, complete, count, seconds,
        (SELECT group_concat(function || ifnull(file, module) || ifnull(line, 0))
         FROM v_frames f WHERE f.stack = s.stack)
        FROM v_captures JOIN v_samples s USING (capture)' | sort
}

# post FILE [CURL_OPTION...]: the answer goes to answer.json, and the status to $output.
post() {
    run -0 curl -s -o answer.json -w '%{http_code}' --data-binary "@$1" "${@:2}" "$url/v1/batches"
}

two_variants() {
    cc -O2 -g -pthread -o demo "$top/share/demo/service.c"
    for variant in A B; do
        start ./demo "$variant"
        pmprof-once --pid "$pid" --duration 1 --rate 400 --max-overhead 100 --experiment "$variant,all" \
            --label "build=v$variant" >/dev/null
        kill "$pid"
    done
}

@test "the collector ends up with exactly what the daemon stored" {
    start "$(target threads.c)" mixed
    start_collector
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 8 --upload "$url" --upload-interval 50ms --experiment A
    same "$(sql collector.db 'SELECT count(*) FROM v_captures')" 8
    same "$(contents collector.db)" "$(contents "$PMPROF_DB")"
    finish "$collector"
}

@test "what could not be sent stays for the next run, and a repeat counts once" {
    start "$(target threads.c)" mixed
    start_collector
    finish "$collector"
    run -0 pmprof-daemon --pid "$pid" "${brisk[@]}" --count 3 --upload "$url"
    [[ $output == *"cannot reach the collector"* ]]
    start_collector "${url##*:}"
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 1 --upload "$url"
    same "$(sql collector.db 'SELECT count(*) FROM v_captures')" 4
    # As if every acknowledgement had been lost.
    sql "$PMPROF_DB" 'UPDATE uploads SET sent = 0'
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 1 --upload "$url"
    same "$(contents collector.db)" "$(contents "$PMPROF_DB")"
}

@test "a collector that hangs delays no capture, and gets everything when it is back" {
    start "$(target threads.c)" idle
    start_collector
    kill -STOP "$collector"
    background daemon pmprof-daemon --pid "$pid" "${brisk[@]}" --upload "$url" --upload-interval 10ms
    eventually has_rows "$PMPROF_DB" 'SELECT 1 FROM v_captures WHERE capture >= 10'
    same "$(sql "$PMPROF_DB" 'SELECT sent FROM uploads')" 0
    kill -CONT "$collector"
    eventually has_rows collector.db 'SELECT 1 FROM v_captures WHERE capture >= 10'
    kill -STOP "$collector"
    finish "$pid"
}

@test "an acknowledged batch survives kill -9, and is counted once" {
    start_collector
    gzip <"$top/tests/fixtures/batch-v1.json" >batch.gz
    post batch.gz -H 'Content-Encoding: gzip'
    same "$output" 200
    holds '.id == "00000000000000b1" and .added == 2 and .repeated == 0' answer.json
    kill -KILL "$collector"
    start_collector
    post batch.gz -H 'Content-Encoding: gzip'
    holds '.added == 0 and .repeated == 2' answer.json
    same "$(sql collector.db 'SELECT experiment, samples FROM v_experiments' | xargs)" "A|7 B|4"
}

@test "the labels of a time range are listed" {
    start_collector
    post "$top/tests/fixtures/batch-v1.json"
    run -0 curl -fs "$url/v1/labels"
    holds '.labels == {host: ["web1"], service: ["app"]}'
    run -0 curl -fs "$url/v1/labels?until=2001-01-01"
    holds '.labels == {}'
}

@test "the diff weighs samples, and counts recursion once" {
    start_collector
    post "$top/tests/fixtures/batch-v1.json"
    run -0 --separate-stderr pmprof-diff A B --server "$url" --format json
    holds '.version == 1 and .type == "cpu" and .a.samples == 4 and .a.left_out == 3'
    holds '[.functions[] | [.name, .a, .b, .delta, .self.a, .self.b]] ==
        [["parse", 0.25, 0.75, 0.5, 0.25, 0.75], ["main", 1, 1, 0, 0.75, 0.25]]'
}

@test "bad requests are refused with their reason, and store nothing" {
    start_collector
    batch=$top/tests/fixtures/batch-v1.json
    while IFS='|' read -r reason change; do
        jq "$change" "$batch" >bad.json
        post bad.json
        same "$output" 400
        holds ".error | contains(\"$reason\")" answer.json
    done <<'END'
the batch has format version 3|.version = 3
format version 0|.version = 0
state must be|.version = 2 | .processes[0].captures[1].samples[0][1] = 5
not in the document|.processes[0].captures[1].samples[0][0] = 99
not in the document|.stacks[0].frames[0] = -1
count must be|.processes[0].captures[1].samples[0][4] = 0
weight must be|.processes[0].captures[0].weight = -1
label host|.processes[0].labels.host = 7
'frames' is missing|del(.frames)
END
    head -c 100 "$batch" >cut.json
    post cut.json
    same "$output" 400
    post "$batch" -H 'Content-Encoding: gzip'
    same "$output" 400
    head -c 40M /dev/zero >large
    gzip -k large
    post large
    same "$output" 413
    post large.gz -H 'Content-Encoding: gzip'
    same "$output" 413
    same "$(curl -s -o /dev/null -w '%{http_code}' "$url/v1/batches")" 405
    same "$(curl -s -o /dev/null -w '%{http_code}' "$url/nothing")" 404
    same "$(sql collector.db 'SELECT count(*) FROM v_captures')" 0
}

@test "the diff names the function that differs, from a store and a server alike" {
    two_variants
    run -0 pmprof-diff A B
    [[ $(grep -A1 'total A' <<<"$output") == *" verify_signature" ]]
    pmprof-diff build=vA experiment=all,build=vB -o local.json
    holds '.functions[0] | .name == "verify_signature" and .a == 0 and .delta == .b' local.json
    holds '.unit == "seconds_per_request" and .functions[0].b > 0.3 * .total.b' local.json
    cp "$PMPROF_DB" collector.db
    start_collector
    PMPROF_SERVER=$url pmprof-diff build=vA experiment=all,build=vB -o remote.json
    same "$(<remote.json)" "$(<local.json)"
}

@test "an unknown experiment lists the known ones, and an idle one points to --type wall" {
    start "$(target threads.c)" idle
    capture --experiment "it's idle" --db collector.db
    start_collector
    for place in --db=collector.db "--server=$url"; do
        run -1 pmprof-diff "it's idle" "nope'--" "$place" --type wall
        [[ $output == *"match 'nope'--'"*"Known experiments:"*"it's idle (4 samples)"* ]]
        run -1 pmprof-diff "it's idle" "it's idle" "$place"
        [[ $output == *"no thread was on a CPU"*"--type wall"* ]]
    done
    run -1 pmprof-diff A B
    [[ $output == *"there is no store"* && ! -e $PMPROF_DB ]]
}

@test "two Redis containers under different loads: the diff names the extra work" {
    need_namespaces
    # Debian's redis-tools has the server under another name, and starts no service.
    cp "$(command -v redis-check-rdb)" redis-server
    start_collector
    for variant in A B; do
        PMPROF_EXPERIMENT=$variant background "redis-$variant" \
            unshare --pid --fork --kill-child --mount-proc \
            ./redis-server --port 0 --unixsocket "$PWD/$variant.sock" --save ''
        eventually redis-cli -s "$variant.sock" rpush numbers $(seq 5000 -1 1)
        server=$(pgrep -P "$pid")
        load=(lrange numbers 0 -1)
        [[ $variant == A ]] || load=(sort numbers alpha limit 0 1)
        background "load-$variant" redis-benchmark -s "$variant.sock" -q -l -c 4 -P 16 "${load[@]}"
        background "daemon-$variant" env -u PMPROF_EXPERIMENT nsenter -t "$server" -p -m -w \
            pmprof-daemon --interval 50ms --max-overhead 100 --db "$PWD/$variant.db" --upload "$url" \
            --upload-interval 200ms
    done
    for variant in A B; do
        eventually has_rows collector.db "SELECT 1 FROM v_samples WHERE state = 'running' AND
            experiments = '[\"$variant\"]' GROUP BY state HAVING sum(count) >= 8"
    done
    run -0 --separate-stderr pmprof-diff A B --server "$url" --format json
    holds '.functions[] | select(.name == "sortCommandGeneric") | .a == 0 and .b > 0.5'
    holds '[.functions[:6][].name] | index("sortCommandGeneric") != null'
    same "$(sql collector.db 'SELECT DISTINCT pid, allocator FROM v_captures')" "1|jemalloc"
    # At this interval, wakes take turns with GDB.
    same "$(sql collector.db "SELECT count(DISTINCT experiments) FROM v_captures JOIN v_samples USING (capture)
        WHERE engine = 'gdb'")" 2
}
