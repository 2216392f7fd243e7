#!/usr/bin/env bats
# pmprof in a memory cgroup with its target. Version 2 kills the group whole. Version 1 cannot, so
# there any kill counts as the target's death.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

no_headroom="too little memory is free"

# make_cgroup LIMIT: commands that start with "${inside[@]}" run in it.
make_cgroup() {
    need_root
    [[ -z $PMPROF_SANITIZE ]] || skip "AddressSanitizer's own memory would count"
    local own
    own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
    cgroup=/sys/fs/cgroup${own:+/memory$own}/pmprof-test-$RANDOM$RANDOM
    mkdir "$cgroup" || skip "needs a memory cgroup"
    if [[ -e $cgroup/memory.max ]]; then
        limit=$cgroup/memory.max usage=$cgroup/memory.current events=$cgroup/memory.events
        echo 1 >"$cgroup/memory.oom.group"
        [[ ! -e $cgroup/memory.swap.max ]] || echo 0 >"$cgroup/memory.swap.max"
    else
        limit=$cgroup/memory.limit_in_bytes usage=$cgroup/memory.usage_in_bytes events=$cgroup/memory.oom_control
        [[ -e $limit ]] || skip "needs a memory cgroup"
        echo 0 >"$cgroup/memory.swappiness"
    fi
    echo "$1" >"$limit"
    # shellcheck disable=SC2016 # they are the inner shell's
    inside=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$cgroup")
}

remove_cgroup() {
    xargs -r kill -KILL <"$cgroup/cgroup.procs" 2>/dev/null || true
    rmdir "$cgroup" 2>/dev/null
}

clean_up() {
    [[ ! -d ${cgroup-} ]] || eventually remove_cgroup
}

nothing_was_killed() {
    same "$(grep '^oom_kill ' "$events")" "oom_kill 0"
}

# leave MIB: lowers the limit, as if the target had grown.
leave() {
    echo $(($(<"$usage") + ($1 << 20))) >"$limit"
}

logs() {
    eventually grep -q "$1" daemon.log
}

# Its debug information unpacks to 128 MiB.
large_program() {
    target large_debug.c -DPADDING=134217728 -Wl,--compress-debug-sections=zlib
}

@test "short of memory, pmprof-once does without GDB and debug information, and only then" {
    make_cgroup 128M
    start "${inside[@]}" "$(large_program)"
    run -0 --separate-stderr "${inside[@]}" pmprof-once --pid "$pid" --format folded
    nothing_was_killed
    [[ $output == *";main;serve;"*"pause 1" && $output != *await_job* && $output != *incomplete* ]]
    [[ $stderr == *"$no_headroom"*"debug information of "*/large_debug* ]]

    echo 64M >"$limit"
    run -0 --separate-stderr "${inside[@]}" pmprof-once --pid "$pid" --format folded
    [[ $output == *";main;serve;"*"pause 1" && $stderr == *"for GDB; the native engine finished"* ]]

    echo 1G >"$limit"
    run -0 --separate-stderr "${inside[@]}" pmprof-once --pid "$pid" --format folded
    same "$stderr" ""
    [[ $output == *";main;serve;await_job;"*"pause 1" ]]

    echo 16M >"$limit"
    run -1 "${inside[@]}" pmprof-once --pid "$pid"
    [[ $output == *"$no_headroom"*"for a capture"* ]]
    nothing_was_killed
}

@test "a line table that does not fit is not read" {
    make_cgroup 64M
    start "${inside[@]}" "$(target large_debug.c -DROWS=800000)"
    eventually has_state "$pid" S
    run -0 --separate-stderr "${inside[@]}" pmprof-once --pid "$pid" --format folded --engine native
    nothing_was_killed
    [[ $output == *";main;serve;"*"pause 1" && $stderr == *"debug information of "*/large_debug* ]]
}

@test "a perf map that does not fit names nothing" {
    make_cgroup 48M
    cp "$(target generated.c)" .
    mkdir own-tmp
    start unshare --mount sh -c 'mount --bind own-tmp /tmp && exec "$@"' - "${inside[@]}" ./generated first_name
    map=own-tmp/perf-$pid.map
    seq -f '%.0f0 10 another_function' 1000000 >>"$map"
    run -0 --separate-stderr "${inside[@]}" pmprof-once --pid "$pid" --format folded --engine native
    nothing_was_killed
    [[ $output == *";main;[jit];callback;"* && $stderr == *"for the perf map of process $pid"* ]]
}

@test "stacks that do not fit are listed as incomplete" {
    make_cgroup 64M
    start "$(target extremes.c -DFRAME_BYTES=65536)" stacks 600 1
    run -0 "${inside[@]}" pmprof-once --pid "$pid" --engine native -o capture.json
    nothing_was_killed
    [[ $output == *"for all stacks of process $pid"* ]]
    holds '.captures[0].threads | length == 601 and any(.complete) and any(.complete | not)' capture.json
}

@test "a cgroup that is full of page cache has headroom" {
    make_cgroup 192M
    # Not in /tmp, which may be in memory.
    data=$(mktemp "$PMPROF_BUILD/page-cache.XXXXXX")
    start "${inside[@]}" "$(target threads.c)" idle
    truncate -s 180M "$data"
    "${inside[@]}" cat "$data" "$data" "$data" >/dev/null
    run -0 --separate-stderr "${inside[@]}" pmprof-once --pid "$pid" --engine native
    rm "$data"
    same "$stderr" ""
    nothing_was_killed
}

@test "as an entry point it skips wakes and uploads without memory, and degrades with little" {
    make_cgroup 16M
    start_collector
    background daemon "${inside[@]}" pmprof-daemon --interval 20ms --max-overhead 100 --upload "$url" \
        --upload-interval 20ms -- "$(large_program)"
    logs "wakes are skipped"
    logs "captures wait in the store"
    echo 64M >"$limit"
    eventually has_rows collector.db 'SELECT 1 FROM v_captures LIMIT 1 OFFSET 2'
    same "$(sql collector.db 'SELECT DISTINCT engine FROM v_captures')" native
    has_rows collector.db "SELECT 1 FROM v_frames WHERE function = 'serve'"
    same "$(grep -c "debug information of .*large_debug" daemon.log)" 1
    pgrep -P "$pid" -x large_debug
    nothing_was_killed
}

@test "when memory runs out under them, GDB is killed, and a wake is cancelled" {
    make_cgroup 256M
    start "${inside[@]}" "$(target threads.c)" idle
    victim=$pid
    printf '#!/bin/sh\nexec sleep 600\n' >fake-gdb
    chmod +x fake-gdb
    background once "${inside[@]}" pmprof-once --pid "$victim" --gdb ./fake-gdb --gdb-timeout 10m
    eventually pgrep -P "$pid" -x sleep
    leave 12
    eventually grep -q "for GDB; the native engine finished" once.log
    wait "$pid"

    echo 256M >"$limit"
    background daemon "${inside[@]}" pmprof-daemon --pid "$victim" --interval 20ms --max-overhead 100 \
        --gdb ./fake-gdb --gdb-timeout 10m
    find_wake() {
        wake=$(pgrep -P "$pid") && pgrep -P "$wake" -x sleep
    }
    eventually find_wake
    kill -STOP "$wake" # so that it cannot act first
    leave 4
    eventually grep -qE '^ShdPnd:\s+0*2000$' "/proc/$wake/status"
    kill -CONT "$wake"
    logs "a wake was cancelled"
    run -1 grep alone daemon.log
    nothing_was_killed
}

@test "within the limits of the manifests, many large containers are all sampled" {
    make_cgroup 1G
    for _ in 1 2 3 4 5 6; do start unshare --pid --fork --kill-child --mount-proc "$(large_program)"; done
    for manifest in daemonset sidecar; do
        grep -A1 limits: "$top/share/deploy/kubernetes/$manifest.yaml" | grep -oE '[0-9]+[MG]' >"$limit"
        background daemon "${inside[@]}" pmprof-daemon --host --interval 1ms --max-overhead 100 --db "$manifest.db"
        eventually has_rows "$manifest.db" 'SELECT count(DISTINCT pid) AS seen FROM v_captures HAVING seen = 6'
        finish "$pid"
        nothing_was_killed
    done
    grep -q "containers take turns" daemon.log
}
