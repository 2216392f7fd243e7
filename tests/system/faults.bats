#!/usr/bin/env bats
# Nothing lost, nothing twice: kills, cut connections, full disks and steps of the clock.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/uploads.bash
. "$BATS_TEST_DIRNAME/uploads.bash"

clean_up() {
    ! mountpoint -q disk || umount --lazy disk
}

small_disk() {
    need_namespaces
    mkdir disk
    mount -t tmpfs -o size=16m pmprof-test disk
}

# A store gives space back when it closes its log, so one filling may not be enough.
fill_until() {
    head -c 16M /dev/zero >>disk/filler 2>/dev/null || true
    "$@"
}

set_clock() {
    ln -sfn -- "$1" clock.new
    mv -T clock.new clock
}

with_own_clock() {
    launcher=(env "LD_PRELOAD=$(target clock_jump.c -shared -fPIC)" "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0")
}

@test "after 200 kills, the collector holds exactly what the daemons stored" {
    need_namespaces
    start "$(target threads.c)" mixed
    victim=$pid
    revive_collector
    revive_daemon() {
        background "daemon-$1" setsid pmprof-daemon --pid "$victim" "${brisk[@]}" --interval 5ms --db "$1.db" \
            --label "host=host$1" --upload "$url" --upload-interval 5ms
        daemons[$1]=$pid
    }
    revive_daemon 0
    revive_daemon 1
    RANDOM=7
    for ((kills = 1; kills <= 200; kills++)); do
        printf -v gap '0.%03d' $((RANDOM % 50))
        sleep "$gap"
        choice=$((RANDOM % 6))
        if ((choice >= 4)); then
            kill -KILL "$collector"
            wait "$collector" || same $? 137
            revive_collector
        else
            # Alone, or with the jobs that capture and upload, as when a container is killed.
            daemon=${daemons[choice % 2]}
            ((choice < 2)) || kill -KILL -- "-$daemon" 2>/dev/null || true
            kill -KILL "$daemon" 2>/dev/null || true
            wait "$daemon" || same $? 137
            revive_daemon $((choice % 2))
        fi
        started=("$victim" "$collector" "${daemons[@]}")
        # However slow the machine, kills must fall among uploads.
        ((kills % 10 != 0)) || grows collector.db 2
    done 2>/dev/null
    for host in 0 1; do
        grows "$host.db" 1
        kill -KILL "${daemons[host]}"
        eventually bash -c "! pgrep -s ${daemons[host]} -r R,S,D"
        pmprof-daemon --drain --db "$host.db" --upload "$url"
    done
    has_exactly collector.db 0.db 1.db
    for store in collector.db 0.db 1.db; do
        same "$(sql "$store" 'PRAGMA integrity_check; PRAGMA foreign_key_check')" ok
    done
    is_left_alone "$victim"
}

@test "connections cut in mid-request, and before or in the acknowledgement, lose and double nothing" {
    stock 1
    start_collector
    start_relay cut mute stammer pass mute pass
    start_daemon --upload "$relay" --upload-interval 5ms
    eventually awk 'END { exit NR < 25 }' relay.log
    eventually measures 'upload_failures_total{destination="collector"}' '>= 12'
    finish "$daemon"
    echo pass >plan
    pmprof-daemon --drain --upload "$relay"
    has_exactly collector.db "$PMPROF_DB"
}

@test "a collector with a full disk acknowledges nothing, and gets it all once there is room" {
    small_disk
    stock 1
    revive_collector disk/collector.db
    start_daemon --upload "$url"
    grows disk/collector.db
    eventually fill_until grep -q 'answered 503' daemon.log
    grows "$PMPROF_DB"
    measures 'set_aside_captures{destination="collector"}' '== 0'
    rm disk/filler
    eventually grep -q 'uploads work again' daemon.log
    finish "$daemon"
    pmprof-daemon --drain --upload "$url"
    has_exactly disk/collector.db "$PMPROF_DB"
}

@test "a daemon with a full disk says so, keeps what it had, and goes on once there is room" {
    small_disk
    PMPROF_DB=$PWD/disk/daemon.db
    stock 5
    samples_of "$PMPROF_DB" >before.txt
    start_collector
    start_daemon --upload "$url"
    grows collector.db
    eventually fill_until measures 'capture_failures_total{cause="store"}' '>= 5'
    grep -qE 'disk is full|No space left' daemon.log
    rm disk/filler
    grows collector.db 10
    finish "$daemon"
    pmprof-daemon --drain --upload "$url"
    has_exactly collector.db "$PMPROF_DB"
    same "$(comm -23 before.txt stored.txt)" ""
    same "$(sql "$PMPROF_DB" 'PRAGMA integrity_check')" ok
}

@test "steps of the clock in an outage stop no capture, and make none look expired" {
    stock 1
    revive_collector
    finish "$collector"
    with_own_clock
    start_daemon --upload "$url" --retention 1h
    for seconds in +40000000 -40000000 +0; do
        set_clock "$seconds"
        grows "$PMPROF_DB"
    done
    grep -q 'the clock has jumped forward' daemon.log
    revive_collector
    grows collector.db
    finish "$daemon"
    pmprof-daemon --drain --upload "$url"
    has_exactly collector.db "$PMPROF_DB"
    same "$(sql collector.db 'SELECT max(time_us) - min(time_us) > 79e12 FROM v_captures')" 1
    same "$(sql "$PMPROF_DB" 'SELECT max(capture) FROM v_captures')" "$(captures_in collector.db)"
}

@test "a step does not empty a store that is the only copy, and --retention then takes hold again" {
    stock 3
    with_own_clock
    start_daemon --retention 1h
    grows "$PMPROF_DB"
    set_clock +40000000
    grows "$PMPROF_DB"
    finish "$daemon"
    same "$(sql "$PMPROF_DB" 'SELECT min(capture) FROM v_captures')" 1

    start_daemon --retention 500ms
    grows "$PMPROF_DB"
    set_clock +80000000
    eventually grep -q 'the clock has jumped forward' daemon.log
    last=$(sql "$PMPROF_DB" "SELECT $last_capture")
    eventually has_rows "$PMPROF_DB" "SELECT 1 FROM (SELECT min(capture) AS first FROM v_captures) WHERE first > $last"
}

@test "a step while the daemon is down drops nothing that is unsent" {
    stock 3
    start_collector
    with_own_clock
    set_clock +40000000
    "${launcher[@]}" pmprof-daemon --pid "$victim" "${brisk[@]}" --count 2 --upload "$url"
    same "$(captures_in collector.db)" 5
}

@test "captures at a time that the clock repeats all count" {
    start "$(target threads.c)" idle
    start_collector
    with_own_clock
    set_clock 1800000000
    "${launcher[@]}" pmprof-daemon --pid "$pid" "${eager[@]}" --count 5 --upload "$url"
    same "$(sql collector.db 'SELECT count(*), min(time_us) FROM v_captures')" "5|1800000000000000"
}

@test "a step of the collector's clock does not empty its store" {
    stock 3
    with_own_clock
    background collector "${launcher[@]}" pmprof-collector --listen 0 --db collector.db --retention 16s
    eventually grep -q listening collector.log
    url=$(grep -o 'http://[0-9.:]*' collector.log)
    sql "$PMPROF_DB" 'UPDATE captures SET time_us = time_us + 3600e6'
    pmprof-daemon --drain --upload "$url"
    set_clock +40000000
    eventually grep -q 'the clock has jumped forward' collector.log
    finish "$pid"
    has_exactly collector.db "$PMPROF_DB"
}
