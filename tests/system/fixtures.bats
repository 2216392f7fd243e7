#!/usr/bin/env bats
# The stores, batches and traces in tests/fixtures are read whole.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/stores.bash
. "$BATS_TEST_DIRNAME/stores.bash"

fixtures=$top/tests/fixtures
unreleased='share/schema/\(2\|clickhouse-2\|clickhouse-cluster\|trace-1\).sql'

# copy_store FILE
copy_store() {
    install -m 644 "$fixtures/store-v1-full.db" "$1"
}

has_all_rows() {
    sql "$1" <"$fixtures/views.sql" | diff - "$fixtures/views-v1-full.txt"
}

# answers_whole OPTION...: the options lead to the captures of the full fixtures.
answers_whole() {
    output=$(pmprof-report --list --format json "$@")
    holds '[.experiments[] | [.id, .samples, .dumps, .hosts]] ==
        [["A", 110, 2, 1], ["B", 230, 2, 1], ["C", 5, 1, 2], ["canary", 4, 0, 1]]'
    same "$(pmprof-report A --type wall --format folded "$@")" \
        $'[incomplete];libz.so.1+0x3a40 30\nmain;serve 60\nmain;serve;parse 20'
    same "$(pmprof-report service=backup --type wall --group-by thread --format folded "$@")" \
        $'disk;main;serve;serve;io_schedule 1\ntäsk;[incomplete] 1'
    same "$(pmprof-report --type heap --format folded "$@")" \
        $'[incomplete];libz.so.1+0x3a40 3145728\nmain;serve;remember 127926272'
    output=$(pmprof-report C,canary --format json "$@")
    holds '.entries == [[0, 4, 3000]] and .frames == [["Cart.Add<T>", null, 0, "/app/Cart.dll", 0]]'
    output=$(pmprof-report canary --memory --format json "$@")
    holds '[.processes[0].readings | .managed_bytes, .gen0_bytes, .gen1_bytes, .gen2_bytes, .large_object_bytes,
        .pinned_object_bytes | last] == [54322, 2, 20, 300, 4000, 50000]'
    output=$(pmprof-report 'host=web2,zone=north,, "old" hall' --memory --format json "$@")
    holds '[.processes[0].readings | .rss_bytes, .anonymous_bytes, .swap_bytes, .arenas, .system_bytes, .mmapped_bytes,
        .in_use_bytes, .free_bytes | last] == [9009002, 8009002, 4096, 3, 7009002, 1000000, 5009002, 2000000]'
    output=$(pmprof-diff A B --normalize share --format json "$@")
    holds '.functions[0] | [.name, .a, .b, .significant] == ["parse", 0.25, 0.7, true]'
    output=$(pmprof-diff A B --type heap --format json "$@")
    holds '.functions[] | select(.name == "remember") | [.a, .b] == [15728640, 110100480]'
}

# counts_queued OPTION...: the options lead to two samples that are running, and six that are queued.
counts_queued() {
    output=$(pmprof-report Q --format json "$@")
    holds '([.entries[][1]] | add) == 2 and .left_out == 6'
    pmprof-report Q --type wall --format pprof -o wall.pprof "$@"
    output=$(pmprof-report ./wall.pprof --format json)
    holds '.type == "wall" and ([.entries[][1]] | add) == 8'
}

@test "no released schema and no fixture has changed, and each has a checksum" {
    cd "$top"
    sha256sum --check --quiet tests/fixtures/SHA256SUMS
    same "$(awk '{ print $2 }' tests/fixtures/SHA256SUMS)" \
        "$(printf '%s\n' share/schema/*.sql tests/fixtures/*.{db,json,sql,stream,txt} | grep -vx "$unreleased" | sort)"
}

@test "the full store has a value in every column of every table" {
    copy_store old.db
    sql old.db "SELECT printf('SELECT ''%s.%s'' WHERE NOT EXISTS (SELECT 1 FROM %s WHERE \"%s\" NOT IN (0, ''''));',
        t.name, c.name, t.name, c.name) FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'" >unused.sql
    same "$(wc -l <unused.sql)" 69
    same "$(sql old.db <unused.sql)" ""
}

@test "a store of version 1 is read whole, by the commands and by a collector" {
    copy_store old.db
    answers_whole --db old.db
    run -0 pmprof-daemon --db old.db --list-set-aside
    [[ $output == "1 capture of /usr/bin/dotnet for http://127.0.0.1:4681, from 2026-01-01T00:05:00Z"*"answered 413"* ]]
    serve collector --db old.db
    answers_whole --server "$url"
    has_all_rows old.db
    same "$(sql old.db "SELECT value FROM v_counters WHERE name = 'pyroscope_too_old_samples'")" 344

    # Processes, captures, stacks and frames must still get the IDs that they have there.
    same "$(upload "$url" "$fixtures/batch-v1-full.json")" "0 24"
    jq '.processes[].captures[].time_us += 1' "$fixtures/batch-v1-full.json" >later.json
    same "$(upload "$url" later.json)" "24 0"
    same "$(sql old.db 'SELECT count(DISTINCT stack) FROM v_frames')" 6
}

# lack FILE TABLE...: makes it a store of version 1 that never gained those tables.
lack() {
    [[ $* != *set_aside* ]] || sql "$1" 'DROP VIEW v_set_aside; DROP TABLE set_aside'
    [[ $* != *managed_heaps* ]] || sql "$1" "DROP TRIGGER drop_managed_heap; DROP TABLE managed_heaps;
        DROP VIEW v_captures; $(sed -n '/^CREATE VIEW v_captures/,/;$/p' "$top/share/schema/1.sql")"
}

# Without the columns and indexes that version 2 adds. It keeps frames in two tables, under a view.
rows_of() {
    sql "$1" '.dump --data-only' | sed -E '/^INSERT INTO (samples|stacks) /s/(,NULL)+\);$/);/
        /^INSERT INTO (capture_sets|set_members|process_labels) /d
        /^INSERT INTO captures /s/(\.0),1,0\);$/\1);/; /^INSERT INTO (frames|functions|locations) /d' | sort
    sql "$1" 'SELECT id, hash, quote(function), quote(file), line, quote(module), flags FROM frames ORDER BY id'
}

schema_of() {
    sql "$1" 'PRAGMA user_version; SELECT type, name FROM sqlite_master ORDER BY name;
        SELECT t.name, c.* FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY t.name, cid;
        SELECT sql FROM sqlite_master WHERE rootpage = 0 ORDER BY name'
}

readings_of() {
    pmprof-report --db "$1" --list
    pmprof-report --db "$1" --memory --format json
    pmprof-diff --db "$1" A B --format json
    pmprof-daemon --db "$1" --list-set-aside
}

@test "a store of version 1, with or without its optional tables, is read unchanged and migrates whole" {
    serve collector --db new.db
    for tables in '' set_aside managed_heaps 'set_aside managed_heaps'; do
        rm -f old.db* ./*.log
        copy_store old.db
        lack old.db "$tables"
        rows_of old.db >rows.txt
        before=$(cksum old.db*)
        readings_of old.db >readings.txt
        same "$(cksum old.db*)" "$before"

        serve migrator --db old.db
        finish "$pid"
        rows_of old.db | diff - rows.txt
        readings_of old.db | diff - readings.txt
        same "$(schema_of old.db)" "$(schema_of new.db)"
    done
}

@test "a reader of a store of version 1 sees what is in its log, and leaves it there" {
    copy_store old.db
    sqlite3 old.db '.dbconfig no_ckpt_on_close on' 'UPDATE samples SET count = 2 * count'
    before=$(cksum old.db old.db-wal)
    same "$(pmprof-report --db old.db A --format folded)" $'main;serve 120\nmain;serve;parse 40'
    same "$(cksum old.db old.db-wal)" "$before"
}

@test "queued samples go through uploads and both stores, and count as wall time but not as CPU time" {
    jq '.version = 2 | .processes[].captures[].samples = [[0, 0, "on", ["Q"], 1], [0, 4, "ready", ["Q"], 3]]' \
        "$fixtures/batch-v1.json" >queued.json
    serve first --db first.db
    same "$(upload "$url" queued.json)" "2 0"
    same "$(sql first.db 'SELECT state, sum(count) FROM v_samples GROUP BY 1')" $'queued|6\nrunning|2'
    counts_queued --db first.db
    start_shard only
    serve second --clickhouse "$shard"
    pmprof-daemon --db first.db --drain --upload "$url"
    counts_queued --server "$url"
}

@test "a store of version 1 goes on uploading where it stopped, and all of it can be sent again" {
    copy_store old.db
    serve collector --db new.db
    sql old.db "UPDATE uploads SET destination = '$url' WHERE destination LIKE '%:4680';
        UPDATE set_aside SET destination = '$url' WHERE destination LIKE '%:4680'"
    run -0 pmprof-daemon --db old.db --drain --upload "$url"
    same "$output" "$url: of 24 captures, 9 had been sent before. 15 added, 0 already there, 0 set aside, 0 left."
    same "$(sql new.db 'SELECT time FROM v_captures WHERE pid = 101')" 2026-01-01T00:10:00.000Z
    run -0 pmprof-daemon --db old.db --drain --resend --upload "$url"
    [[ $output == *"9 added, 15 already there"* ]]
    has_all_rows new.db
}

@test "a batch of version 1 is stored whole in SQLite" {
    serve collector --db new.db
    same "$(upload "$url" "$fixtures/batch-v1-full.json")" "24 0"
    has_all_rows new.db
}

@test "a batch and a store of version 1 arrive whole in ClickHouse" {
    copy_store old.db
    serve sqlite --db old.db
    urls=("$url")
    start_shard only
    serve of-batch --clickhouse "$shard" --clickhouse-database of_batch
    urls+=("$url")
    same "$(upload "$url" "$fixtures/batch-v1-full.json")" "24 0"
    serve of-store --clickhouse "$shard"
    urls+=("$url")
    pmprof-daemon --db old.db --drain --upload "$url"
    answers_whole --server "$url"
    for question in 'profile?type=wall&spread&group_by=thread' 'profile?type=heap&spread' memory labels; do
        agree "$question"
    done
    agree 'profile?type=wall&since=2026-01-01T00:45:00Z&until=2026-01-01T01:00:00Z'
    holds '.captures == 2'
    agree 'memory?since=2026-01-01T01:00:00Z'
    holds '.matched == 1'
}

@test "a ClickHouse database of version 1 migrates whole, on an old server and a current one" {
    for starter in "start_shard old" start_current; do
        $starter
        serve before --clickhouse "$shard"
        upload "$url" "$fixtures/batch-v1-full.json"
        finish "$pid"
        make_version_1 "$shard" pmprof 1 1
        serve after --clickhouse "$shard"
        answers_whole --server "$url"
        same "$(ask_clickhouse "$shard" 'SELECT max(version) FROM pmprof.shard')" 2
        run -0 pmprof-diff A B --server "$url"
        [[ $output == *"A and B have no CPU accounting"* ]]
    done
}

has_rows_of_version_2() {
    cat "$fixtures"/views{,-v2}.sql | sql "$1" | diff - "$fixtures/views-v2.txt"
    output=$(pmprof-diff A B --db "$1" --format json)
    holds '.normalize == "request" and .functions[0].name == "verify_signature"'
    [[ $(pmprof-report locks --type lock --db "$1" --format folded) == "[mutex accounts];"* ]]
}

@test "a store of version 2 is read whole, and a batch of version 2 is stored whole" {
    install -m 644 "$fixtures/store-v2.db" old.db
    has_rows_of_version_2 old.db
    serve reader --db old.db
    same "$(upload "$url" "$fixtures/batch-v2.json")" "0 22"
    has_rows_of_version_2 old.db
    serve collector --db new.db
    same "$(upload "$url" "$fixtures/batch-v2.json")" "22 0"
    has_rows_of_version_2 new.db
}

@test "a trace and its stream of version 1 are read whole" {
    install -m 644 "$fixtures/trace-v1.db" old.db
    pmprof-heap trace --min-age 0.5 --from "$fixtures/trace-v1.stream" -o new.db
    for trace in old.db new.db; do
        [[ $(pmprof-report "$trace" --allocations leaked --format folded) == *send_reply* ]]
        sql "$trace" <"$fixtures/views-trace.sql" | diff - "$fixtures/views-trace.txt"
    done
}
