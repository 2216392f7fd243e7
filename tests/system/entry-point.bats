#!/usr/bin/env bats
# pmprof-daemon -- COMMAND starts and keeps its command, whatever becomes of pmprof.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

clean_up() {
    [[ ! -s command.pid ]] || kill -KILL "$(<command.pid)" 2>/dev/null || true
    ! mountpoint -q disk || umount -l disk
}

# A command that exits with 5 on SIGTERM.
# shellcheck disable=SC2016 # they are the inner shell's
service=(bash -c 'mkfifo never; trap "exit 5" TERM; echo $$ >command.pid; while :; do read -rt 0.05 <>never; done')

# supervise OPTION...: sets $daemon once the command runs.
supervise() {
    rm -f command.pid never
    background daemon pmprof-daemon "${brisk[@]}" "$@" -- "${service[@]}"
    daemon=$pid
    eventually test -s command.pid
}

logs() {
    eventually grep -qE "$1" daemon.log
}

samples() {
    eventually has_rows "$PMPROF_DB" "SELECT 1 FROM v_captures WHERE pid = $(<command.pid) ${1-}"
}

# The command gets SIGTERM, and its status is the daemon's.
ends_with_command() {
    local code=0
    kill -TERM "$daemon"
    wait "$daemon" || code=$?
    rm command.pid
    same "$code" 5
}

worker() {
    pgrep -P "$daemon" -x pmprof-daemon
}

@test "a store that is damaged, newer or none is left as it is, and sampling resumes once it is moved" {
    start "$(target threads.c)" idle
    capture --engine native --db newer
    cp newer damaged
    sql newer 'PRAGMA user_version = 99'
    head -c 3000 /dev/zero | tr '\0' x | dd of=damaged bs=1 seek=100 conv=notrunc status=none
    echo "my notes" >text
    for pair in "damaged:damaged|malformed" "newer:from a newer pmprof" "text:not a pmprof store"; do
        rm -f "$PMPROF_DB"*
        cp "${pair%%:*}" "$PMPROF_DB"
        supervise
        logs "${pair#*:}"
        logs "the command runs on"
        mv "$PMPROF_DB" moved
        samples
        ends_with_command
        cmp moved "${pair%%:*}"
    done
}

@test "on a read-only or full file system, it samples once it can write" {
    need_root
    mkdir disk
    mount -t tmpfs -o ro,size=4M none disk
    PMPROF_DB=$PWD/disk/first/pmprof.db
    supervise
    logs "Read-only file system"
    mount -o remount,rw disk
    samples
    ends_with_command

    run ! cp /dev/zero disk/filler
    PMPROF_DB=$PWD/disk/second/pmprof.db
    supervise
    logs "disk is full|No space left"
    rm disk/filler
    samples
    ends_with_command
}

@test "a locked store does not delay the command" {
    mkfifo orders
    exec 7<>orders
    background locker sqlite3 "$PMPROF_DB" '.read orders' 7>&-
    printf '%s\n' 'BEGIN EXCLUSIVE;' '.shell touch locked' >&7
    eventually test -e locked
    supervise 7>&-
    same "$(<daemon.log)" ""
    exec 7>&-
    samples
    ends_with_command
}

@test "with its port taken it samples all the same, and listens once that is free" {
    start_collector
    supervise --listen "${url#http://}"
    logs "no metrics for now: .*Address already in use"
    samples
    finish "$collector"
    logs "metrics are at $url"
    curl -fsS "$url/metrics" | grep -q '^pmprof_daemon_captures_total [1-9]'
    ends_with_command
}

@test "it samples once a missing configuration or GDB is there, and passes SIGHUP to the sampler" {
    supervise --config late.ini
    logs "cannot read the configuration late.ini"
    echo 'experiment = A' >draft.ini
    mv draft.ini late.ini
    samples
    same "$(sql "$PMPROF_DB" 'SELECT DISTINCT experiments FROM v_samples')" '["A"]'
    echo 'experiment = B' >late.ini
    kill -HUP "$daemon"
    eventually has_rows "$PMPROF_DB" "SELECT 1 FROM v_experiments WHERE experiment = 'B'"
    ends_with_command

    supervise --engine attach --gdb ./late-gdb
    logs "cannot find GDB"
    ln -s "$(command -v gdb)" late-gdb
    samples "AND engine = 'attach'"
    ends_with_command
}

@test "a sampler that crashes is started again, and one that hangs keeps nothing from the command" {
    supervise
    samples
    kill -KILL "$(worker)"
    logs "sampling has stopped \(Killed\)"
    samples "AND time_us > ${EPOCHREALTIME/./}"
    kill -TERM "$(worker)" # as a service manager does to every process
    samples "AND time_us > ${EPOCHREALTIME/./} + 100000"
    kill -STOP "$(worker)"
    ends_with_command
}

@test "a log that is full, or has no reader, does not keep the command from running" {
    mkfifo pipe
    exec 7<>pipe
    run ! dd if=/dev/zero of=pipe bs=4096 oflag=nonblock
    pmprof-daemon "${brisk[@]}" --gdb ./missing --engine gdb -- "${service[@]}" 2>pipe 3>&- 7>&- &
    daemon=$!
    started+=("$daemon")
    eventually test -s command.pid
    exec 7>&-
    samples
    ends_with_command
}

@test "the command inherits no signal state of pmprof's, and only the command line can be refused" {
    state=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
    same "$(pmprof-daemon -- "${state[@]}")" "$("${state[@]}")"
    run -2 pmprof-daemon --interval soon -- touch started
    run -2 pmprof-daemon --dumps prefix -- touch started
    [[ ! -e started ]]
    echo 'intervall = 5' >wrong.ini
    for options in "--config wrong.ini" "--pid 4000000" \
        "--pyroscope http://127.0.0.1:1 --pyroscope-user me --pyroscope-password-file absent"; do
        # shellcheck disable=SC2086 # the options are words
        run -7 pmprof-daemon $options -- sh -c 'exit 7'
    done
}
