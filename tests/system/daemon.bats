#!/usr/bin/env bats
# pmprof-daemon and its store.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# contained SCRIPT: runs it as the first process of a new container.
contained() {
    need_namespaces
    cp "$(target threads.c)" service
    background container unshare --pid --fork --kill-child --mount-proc bash -c "$1"
}

sees() {
    eventually has_rows "$PMPROF_DB" "$1"
}

@test "--count wakes store as many captures, with GDB by default, in a private WAL store" {
    start "$(target threads.c)" mixed
    run -0 pmprof-daemon --pid "$pid" --interval 10ms --max-overhead 100 --count 3 --experiment A \
        --label zone=west
    same "$(sql "$PMPROF_DB" "SELECT count(*), engine, service, pid, json_extract(labels, '$.zone'),
        min(in_use_bytes) > 0, min(period_us) >= 10000 FROM v_captures")" "3|gdb|threads|$pid|west|1|1"
    same "$(sql "$PMPROF_DB" "SELECT sum(count), count(DISTINCT stack), experiments FROM v_samples
        WHERE thread = 'worker' AND state = 'sleeping' AND leaf = 'pause'")" '9|1|["A"]'
    same "$(sql "$PMPROF_DB" "SELECT depth, inlined FROM v_frames WHERE function = 'await_job'")" "1|1"
    same "$(sql "$PMPROF_DB" 'PRAGMA journal_mode')" wal
    same "$(stat -c %a "$PMPROF_DB")" 600
}

# The daemon sees a /proc with no processes in it, so it could find none even if this failed.
@test "outside a container, with no target, it exits 2 and names the options" {
    need_namespaces
    mkdir -p empty/self/ns real
    [[ $(readlink /proc/self/fd/8) != 'pid:[4026531836]' ]] || ln -s "$PWD/real/self/fd/8" empty/self/ns/pid
    printf 'ASAN_OPTIONS=detect_leaks=0\0' >empty/self/environ
    run -2 unshare --mount sh -c \
        'mount --rbind /proc real && mount --bind empty /proc && exec pmprof-daemon --count 1'
    [[ $output == *"--pid"*"--name"* ]]
}

@test "in a container it samples the others, but not itself, and follows a restart" {
    contained "./service idle & echo \$! >first; pmprof-daemon ${brisk[*]} &
        until [ -e restart ]; do sleep 0.05; done; kill \$(<first); ./service mixed & wait"
    sees "SELECT 1 FROM v_samples WHERE thread = 'worker'"
    touch restart
    sees "SELECT 1 FROM v_samples WHERE thread = 'spinner'"
    same "$(sql "$PMPROF_DB" "SELECT count(DISTINCT pid) FROM v_captures WHERE service = 'service'")" 2
    same "$(sql "$PMPROF_DB" "SELECT count(*) FROM v_captures WHERE service LIKE 'pmprof%'")" 0
}

@test "as the entry point it reaps orphans, passes SIGTERM on, and exits as its command did" {
    contained "exec pmprof-daemon ${brisk[*]} -- bash -c '(true &); ./service idle &
        trap \"exit 5\" TERM; wait'"
    sees "SELECT 1 FROM v_samples WHERE thread = 'worker'"
    daemon=$(pgrep -P "$pid")
    eventually bash -c "! pgrep -P $daemon -r Z bash"
    kill -TERM "$daemon"
    wait "$pid" || code=$?
    same "$code" 5
    run -127 pmprof-daemon -- ./absent
}

@test "past --max-targets it chooses at random, and records the weight" {
    contained "for i in 1 2 3 4 5 6; do ./service idle & done
        exec pmprof-daemon ${brisk[*]} --max-targets 2 --count 20"
    wait "$pid"
    same "$(sql "$PMPROF_DB" 'SELECT count(*) >= 38, count(DISTINCT pid) > 3, min(weight), max(weight)
        FROM v_captures')" "1|1|3.0|3.0"
}

@test "a bad target is logged once, and does not stop the loop" {
    start "$(target threads.c)" idle
    good=$pid
    start "$(target threads.c)" idle
    bad=$pid
    background debugger gdb -nx -batch -p "$bad" -ex 'shell sleep 600'
    eventually grep -qE 'TracerPid:\s+[1-9]' "/proc/$bad/status"
    run -0 pmprof-daemon --pid "$bad" --pid "$good" "${brisk[@]}" --count 4
    same "$(grep -c 'already traced' <<<"$output")" 1
    same "$(sql "$PMPROF_DB" 'SELECT count(*), pid FROM v_captures')" "4|$good"
    run -1 pmprof-daemon --pid "$bad" --count 1
}

@test "a wake is the OOM killer's first choice, and one that crashes does not stop the loop" {
    start "$(target threads.c)" idle
    background daemon pmprof-daemon --pid "$pid" "${brisk[@]}" --count 30
    crash_a_wake() {
        local wake
        wake=$(pgrep -P "$pid") && grep -qsx 1000 "/proc/$wake/oom_score_adj" && kill -KILL "$wake" &&
            sleep 0.1 && grep -q 'ended early' daemon.log
    }
    eventually crash_a_wake
    kill -0 "$pid"
    finish "$pid"
}

@test "without GDB, it says so once and goes on" {
    start "$(target threads.c)" idle
    run -0 pmprof-daemon --pid "$pid" --interval 10ms --max-overhead 100 --count 3 --gdb ./missing
    same "$(grep -c 'cannot find GDB' <<<"$output")" 1
    same "$(sql "$PMPROF_DB" 'SELECT count(*), engine FROM v_captures')" "3|native"
}

@test "the experiment file is read at each capture" {
    start "$(target threads.c)" idle
    echo A >current
    background daemon pmprof-daemon --pid "$pid" "${brisk[@]}" --experiment-file "$PWD/current"
    sees "SELECT 1 FROM v_experiments WHERE experiment = 'A'"
    echo B >current
    sees "SELECT 1 FROM v_experiments WHERE experiment = 'B'"
    finish "$pid"
}

@test "SIGHUP reloads the configuration, a bad one changes nothing, and SIGTERM ends cleanly" {
    start "$(target threads.c)" idle
    settings="pid = $pid"$'\ninterval = 20ms\nengine = native\nmax-overhead = 100'
    printf '%s\n' '[pmprof]' "$settings" 'experiment = A' >pmprof.ini
    background daemon pmprof-daemon --config pmprof.ini
    sees "SELECT 1 FROM v_experiments WHERE experiment = 'A'"
    printf '%s\n' "$settings" 'intervall = 5' >pmprof.ini
    kill -HUP "$pid"
    eventually grep -q "old settings stay: pmprof.ini, line 5: there is no option 'intervall'" daemon.log
    printf '%s\n' "$settings" 'experiment = B' >pmprof.ini
    kill -HUP "$pid"
    sees "SELECT 1 FROM v_experiments WHERE experiment = 'B'"
    finish "$pid"
    same "$(sql "$PMPROF_DB" 'PRAGMA integrity_check')" ok
}

@test "a configuration as people save it works, and the command line wins" {
    start "$(target threads.c)" idle
    printf '\xef\xbb\xbf; mine\r\n[Daemon]\r\n\r\n  Max_Overhead=100%% # no limit\r\ncount = 9\r\n' >pmprof.ini
    printf 'label = a=1\r\nlabel = "b=2 # 3"\r\nENGINE = Native\r\ninterval = 10MS' >>pmprof.ini
    run -0 pmprof-daemon --config pmprof.ini --pid "$pid" --count 2
    same "$(sql "$PMPROF_DB" "SELECT count(*), engine, json_extract(labels, '$.a', '$.b')
        FROM v_captures")" '2|native|["1","2 # 3"]'
}

@test "by default the budget is 1%, which stretches the gaps, and the log says so" {
    start "$(target threads.c)" idle
    background daemon pmprof-daemon --pid "$pid" --interval 10ms
    eventually grep -q 'sampling less often to keep within --max-overhead 1%' daemon.log
    finish "$pid"
}

@test "asleep, it does not run, and holds under 10 MB" {
    start "$(target threads.c)" idle
    printf 'interval = 10ms\nmax-overhead = 100\n' >pmprof.ini
    background daemon pmprof-daemon --pid "$pid" --config pmprof.ini
    sees 'SELECT 1 FROM v_captures'
    echo 'interval = 3000d' >pmprof.ini
    kill -HUP "$pid"
    eventually grep -q reloaded daemon.log
    eventually bash -c "! pgrep -P $pid"
    eventually has_state "$pid" S
    before=$(grep ctxt "/proc/$pid/status")
    sleep 1
    same "$(grep ctxt "/proc/$pid/status")" "$before"
    # AddressSanitizer's own memory would count.
    [[ -n $PMPROF_SANITIZE ]] ||
        (($(awk '/^Private_(Dirty|Clean)/ { sum += $2 } END { print sum }' "/proc/$pid/smaps_rollup") < 10000))
}

@test "--retention drops old captures, and what was never uploaded is logged and counted" {
    start "$(target threads.c)" idle
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 3 --experiment old
    sql "$PMPROF_DB" 'UPDATE captures SET time_us = time_us - 7200000000'
    run -0 pmprof-daemon --pid "$pid" "${brisk[@]}" --count 1 --experiment new --retention 1h
    [[ $output == *"dropped 3 captures with 12 samples that were never uploaded"* ]]
    same "$(sql "$PMPROF_DB" 'SELECT experiment FROM v_experiments')" new
    same "$(sql "$PMPROF_DB" 'SELECT value FROM v_counters ORDER BY name' | xargs)" "3 12"
}

@test "--max-db-size shrinks the store, oldest first" {
    start "$(target threads.c)" mixed
    victim=$pid
    background once pmprof-once --pid "$victim" --rate 5000 --max-overhead 100 --experiment old
    TEST_PATIENCE=240 sees 'SELECT 1 FROM v_captures WHERE capture > 2500'
    finish "$pid"
    (($(stat -c %s "$PMPROF_DB") > 300000))
    run -0 pmprof-daemon --pid "$victim" "${brisk[@]}" --count 1 --experiment new --max-db-size 256K
    (($(stat -c %s "$PMPROF_DB") <= 262144))
    same "$(sql "$PMPROF_DB" "SELECT samples FROM v_experiments WHERE experiment = 'new'")" 5
    same "$(sql "$PMPROF_DB" 'PRAGMA foreign_key_check')" ""
}

@test "a newer store, or a file that is none, is refused untouched by every command" {
    start "$(target threads.c)" idle
    mkdir files
    capture --db files/newer
    sql files/newer 'PRAGMA user_version = 99'
    sql files/foreign 'PRAGMA journal_mode = WAL; CREATE TABLE notes (text)'
    echo "my notes" >files/text
    printf x >files/byte
    before=$(cksum files/* && stat -c '%n %a %y' files/*)
    for pair in "newer:from a newer pmprof" "foreign:not a pmprof store" "text:not a pmprof store" \
        "byte:not a pmprof store"; do
        for command in "pmprof-once --pid $pid" "pmprof-daemon --pid $pid --count 1" "pmprof-diff A B" \
            "pmprof-collector --listen 127.0.0.1:0"; do
            # shellcheck disable=SC2086 # the command is words
            run -1 $command --db "files/${pair%%:*}"
            [[ $output == *"${pair#*:}"* ]]
        done
    done
    same "$(cksum files/* && stat -c '%n %a %y' files/*)" "$before"
}
