#!/usr/bin/env bats
# The queue of uploads: setting aside, outages, moving a store, and the daemon's metrics.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/uploads.bash
. "$BATS_TEST_DIRNAME/uploads.bash"

drain=(pmprof-daemon --drain --upload-interval 1ms)

@test "only the captures that are refused are set aside, with the reason, and can be tried again" {
    stock 12
    sql "$PMPROF_DB" 'UPDATE captures SET weight = 0 WHERE id IN (3, 8)'
    start_collector
    run -0 pmprof-daemon --list-set-aside
    same "$output" "Nothing is set aside."
    run -0 pmprof-daemon --pid "$victim" "${brisk[@]}" --count 1 --upload "$url"
    [[ $output == *"setting aside"*"a weight must be"* ]]
    same "$(captures_in collector.db)" 11
    same "$(sql "$PMPROF_DB" "SELECT capture FROM v_set_aside WHERE destination = '$url' AND reason LIKE '%weight%'" | xargs)" "3 8"
    run -0 pmprof-daemon --list-set-aside
    [[ $output == "2 captures of "*"threads for $url, from 2"*"answered 400: a weight must be"* ]]
    run -1 "${drain[@]}" --upload "$url"
    [[ $output == *"of 13 captures, 11 had been sent before. 0 added, 0 already there, 2 set aside, 0 left."* ]]

    sql "$PMPROF_DB" 'UPDATE captures SET weight = 1 WHERE id = 8'
    run -1 "${drain[@]}" --upload "$url" --retry-set-aside
    [[ $output == *"1 added, 0 already there, 1 set aside, 0 left."* ]]
    sql "$PMPROF_DB" 'UPDATE captures SET weight = 1'
    pmprof-daemon --pid "$victim" "${brisk[@]}" --count 1 --upload "$url" --retry-set-aside
    has_exactly collector.db "$PMPROF_DB"
    same "$(sql "$PMPROF_DB" 'SELECT count(*) FROM v_set_aside')" 0
}

@test "a batch too large for a proxy goes in parts, and nothing is set aside" {
    stock 5
    multiply 100
    start_collector
    start_relay limit=2000
    "${drain[@]}" --upload "$relay"
    awk '$3 > 2000 && NR > 1 { found = 1 } END { exit !found }' relay.log
    has_exactly collector.db "$PMPROF_DB"
}

@test "a wrong token, a wrong address, and a server that refuses all set nothing aside" {
    stock 4
    start_collector
    start_relay pass
    # Each asks for a second's wait, which only the last upload of a daemon does not give.
    for code in 401 403 404 400 413 429 500 503; do
        echo "answer=$code" >plan
        run -0 pmprof-daemon --pid "$victim" "${brisk[@]}" --count 1 --upload "$relay"
        [[ $output == *"upload failed"*"answered $code"* ]]
    done
    echo pass >plan
    run -0 "${drain[@]}" --upload "$relay"
    [[ $output == *"12 added, 0 already there, 0 set aside, 0 left." ]]
}

@test "captures wait at a collector that is too old, even if a newer one shares its address" {
    start "$(target threads.c)" mixed
    victim=$pid
    start_collector
    start_relay old pass
    run -0 pmprof-daemon --pid "$victim" "${brisk[@]}" --count 1 --upload "$relay"
    [[ $output == *"upload failed"*"Fix: upgrade the collector"* ]]
    run -0 "${drain[@]}" --upload "$relay"
    [[ $output == *"1 added, 0 already there, 0 set aside, 0 left." ]]
    has_exactly collector.db "$PMPROF_DB"
}

@test "a proxy from the environment is used, but not for loopback, and no redirection is followed" {
    stock 2
    start_collector
    start_relay answer=308
    run -0 env no_proxy= http_proxy="$relay" "${drain[@]}" --upload "$url"
    same "$(captures_in collector.db)" 2
    run -1 env no_proxy= http_proxy="$relay" pmprof-report --list --server http://collector.invalid
    [[ $output == *"answered 308"*"Fix: give the URL that it redirects to"* ]]
}

@test "Retry-After is honoured, by a daemon and by --drain" {
    stock 1
    start_collector
    start_relay answer=429 pass answer=503 pass
    "${drain[@]}" --upload "$relay"
    start_daemon --upload "$relay" --upload-interval 1ms
    eventually awk 'END { exit NR < 5 }' relay.log
    awk 'NR == 3 || NR == 5 { waits += $1 - last >= 1000 } { last = $1 } END { exit waits != 2 }' relay.log
}

@test "a long outage drains in bounded batches" {
    stock 4
    multiply 1500
    start_collector
    start_relay pass
    pmprof-daemon --pid "$victim" "${brisk[@]}" --count 1 --upload "$relay"
    same "$(captures_in collector.db)" 6005
    rows=$(sql "$PMPROF_DB" 'SELECT count(*) FROM v_samples')
    (($(grep -c pass relay.log) >= rows / 4010 && rows > 12000))
}

@test "--drain moves a collector's store, goes on where it stopped, and drops nothing" {
    stock 4
    multiply 600
    sql "$PMPROF_DB" 'UPDATE captures SET time_us = time_us - 90 * 86400e6'
    start_collector
    "${drain[@]}" --upload "$url"
    finish "$collector"
    mv collector.db old.db
    start_collector
    start_relay pass mute cut cut cut cut cut cut
    run -1 "${drain[@]}" --db old.db --upload "$relay" --max-db-size 256K
    [[ $output == *"of 2404 captures, 0 had been sent before. $(sql old.db 'SELECT sent FROM uploads') added"*"run this again"* ]]
    echo pass >plan
    run -0 "${drain[@]}" --db old.db --upload "$relay"
    [[ $output =~ ([0-9]+)\ had\ been.*\ ([0-9]+)\ added,\ ([0-9]+)\ already\ there,\ 0\ set\ aside,\ 0\ left ]]
    ((BASH_REMATCH[1] > 0 && BASH_REMATCH[3] > 0 && BASH_REMATCH[1] + BASH_REMATCH[2] + BASH_REMATCH[3] == 2404))
    has_exactly collector.db "$PMPROF_DB"
    has_exactly old.db "$PMPROF_DB"
}

@test "--resend fills a new collector at an old URL" {
    stock 3
    revive_collector
    "${drain[@]}" --upload "$url"
    finish "$collector"
    revive_collector new.db
    eventually grep -q listening collector.log
    run -0 "${drain[@]}" --upload "$url"
    [[ $output == *"3 had been sent before. 0 added"* ]]
    run -2 "${drain[@]}" --upload "$url" --resend --pyroscope "$url"
    "${drain[@]}" --upload "$url" --resend
    has_exactly new.db "$PMPROF_DB"
}

@test "two that drain one store take turns" {
    stock 4
    multiply 600
    start_collector
    background first "${drain[@]}" --upload "$url"
    "${drain[@]}" --upload "$url" >second.log
    wait "$pid"
    same "$(grep -ho '[0-9]* added, [0-9]* already' first.log second.log | sort | xargs)" \
        "0 added, 0 already 2404 added, 0 already"
}

@test "--drain refuses what it cannot mean, and makes no store" {
    start_collector
    run -1 "${drain[@]}" --db typo.db --upload "$url"
    [[ $output == *"there is no store at typo.db"* && ! -e typo.db ]]
    run -2 "${drain[@]}"
    [[ $output == *"say where to send"* ]]
    run -2 "${drain[@]}" --upload "$url" -- true
    [[ $output == *"give no target"* ]]
    echo 'drain = yes' >pmprof.ini
    run -2 pmprof-daemon --config pmprof.ini --upload "$url" --pid 999999999
    [[ $output == *"on the command line"* ]]
}

@test "the metrics tell of captures, failures, the backlog and what is set aside" {
    stock 3
    sql "$PMPROF_DB" 'UPDATE captures SET weight = 0 WHERE id = 2'
    start "$(target threads.c)" idle
    bad=$pid
    background debugger gdb -nx -batch -p "$bad" -ex 'shell sleep 600'
    eventually grep -qE 'TracerPid:\s+[1-9]' "/proc/$bad/status"
    start_collector
    start_relay cut
    start_daemon --pid "$bad" --upload "$relay"
    eventually measures captures_total '>= 2'
    eventually measures pause_seconds_count '>= 2'
    eventually measures 'capture_failures_total{cause="denied"}' '> 0'
    eventually measures 'upload_failures_total{destination="collector"}' '> 0'
    eventually measures 'backlog_captures{destination="collector"}' '>= 5'
    measures 'backlog_age_seconds{destination="collector"}' '> 0'
    kill -KILL "$victim"
    echo pass >plan
    eventually measures 'backlog_captures{destination="collector"}' '== 0'
    measures 'set_aside_captures{destination="collector"}' '== 1'
    counts_all() { measures captures_total "== $(($(captures_in "$PMPROF_DB") - 3))"; }
    eventually counts_all
}

@test "the metrics pass promtool" {
    need_tool prometheus/usr/bin/promtool
    stock 1
    start_collector
    start_daemon --upload "$url" --pyroscope "$url/elsewhere"
    eventually measures captures_total '> 0'
    curl -fs "$metrics" >metrics.txt
    grep -q 'backlog_captures{destination="pyroscope"}' metrics.txt
    "$tool" check metrics <metrics.txt
}

@test "a destination that hangs holds up no other, and what it never got counts as dropped" {
    stock 1
    start_collector
    start_relay pass
    kill -STOP "${started[-1]}"
    start_daemon --upload "$url" --pyroscope "$relay" --retention 1s
    grows collector.db
    eventually measures dropped_unsent_captures_total '> 0'
    kill -KILL "$daemon"
    eventually has_rows "$PMPROF_DB" "SELECT 1 FROM v_counters WHERE name = 'dropped_unsent_captures'
        AND value = $last_capture - (SELECT count(*) FROM v_captures)"

    start_daemon --upload "$relay" --pyroscope "$url/elsewhere"
    eventually measures 'upload_failures_total{destination="pyroscope"}' '>= 3'
}

@test "silent scrapers, or a stopped or killed server of metrics, delay no capture" {
    stock 1
    start_daemon
    port=${metrics##*:}
    for _ in {1..8}; do
        exec {silent}<>"/dev/tcp/127.0.0.1/${port%/*}"
        printf 'GET /met' >&"$silent"
    done
    grows "$PMPROF_DB"
    measures captures_total '> 0'
    same "$(curl -s -o /dev/null -w '%{http_code}' "${metrics%/*}/other")" 404
    server=$(pgrep -o -P "$daemon")
    kill -STOP "$server"
    grows "$PMPROF_DB"
    kill -KILL "$server"
    eventually measures captures_total '>= 5'
    finish "$daemon"
    run -7 curl -s "$metrics"
}

@test "the daemon listens only when asked, and SIGHUP turns that on and off" {
    stock 1
    : >pmprof.ini
    background daemon pmprof-daemon --pid "$victim" "${brisk[@]}" --config pmprof.ini
    daemon=$pid
    grows "$PMPROF_DB" 1
    listens() { ss -Hltnp | grep -q "pid=$daemon,"; }
    run ! listens
    echo 'listen = 0' >pmprof.ini
    kill -HUP "$daemon"
    eventually grep -q reloaded daemon.log
    metrics=$(grep -o 'http://.*/metrics' daemon.log)
    listens
    eventually measures captures_total '> 0'
    taken=${metrics#http://}
    run -1 pmprof-daemon --pid "$victim" --listen "${taken%/*}"
    [[ $output == *"cannot listen on"*"in use"* ]]

    echo 'listen = nowhere' >pmprof.ini
    kill -HUP "$daemon"
    eventually grep -q 'not reloaded' daemon.log
    measures captures_total '> 0'
    : >pmprof.ini
    kill -HUP "$daemon"
    eventually awk '/reloaded;/ { count++ } END { exit count < 2 }' daemon.log
    run ! listens
    finish "$daemon"
}
