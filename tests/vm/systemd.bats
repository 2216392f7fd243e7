#!/usr/bin/env bats
# The units as they are shipped, under a systemd that is the machine's first process. Only scripts/check-vm runs this.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/../system/containers.bash"

server=http://127.0.0.1:4680

setup_file() {
    [[ -n ${PMPROF_TEST_GUEST-} && $(</proc/1/comm) == systemd ]]
    cp "$PMPROF_BUILD"/pmprof-* /usr/bin
    cp "$top"/share/deploy/systemd/*.service /etc/systemd/system
    mkdir -p /etc/pmprof
    sed -E "s|^#?upload = .*|upload = $server|; s/^#?interval = .*/interval = 2s/; s/^#?max-overhead = .*/max-overhead = 100/" \
        "$top/share/deploy/daemon.conf" >/etc/pmprof/daemon.conf
    echo 'upload-interval = 1s' >>/etc/pmprof/daemon.conf
    systemctl daemon-reload
    systemctl start pmprof-collector pmprof-daemon
    # The machine is the test's own.
    export PMPROF_TEST_ISOLATED=1 PMPROF_TEST_UID=0
}

property() {
    systemctl show --value --property "$2" "$1"
}

has_uploaded() {
    pmprof-report "$1" --server "$server" --type wall --format folded 2>/dev/null | grep -q ';main;'
}

@test "the daemon's unit samples another user's container, under GDB, and the collector's serves it" {
    root_with root "$(target lines.c)" "${glibc_files[@]}"
    container shop root .
    eventually has_uploaded shop
    has_rows /var/lib/pmprof/*.db "SELECT 1 FROM v_captures WHERE engine = 'gdb'"
    (($(ps -o uid= -p "$(property pmprof-collector MainPID)") != 0))
    run -0 journalctl --no-pager -u pmprof-daemon -u pmprof-collector
    [[ $output == *listening* && $output != *cannot* && $output != *denied* ]]
}

@test "the daemon has its limits, and its tracer takes the real-time priority" {
    daemon=$(property pmprof-daemon MainPID)
    same "$(<"/sys/fs/cgroup$(property pmprof-daemon ControlGroup)/memory.max")" $((4 << 30))
    grep -q '^Seccomp:.2' "/proc/$daemon/status"
    run ! nsenter --target "$daemon" --mount touch /etc/written
    root_with root "$(target lines.c -static)"
    container busy root .
    # shellcheck disable=SC2009 # pgrep knows no policies
    is_urgent() { ps -e -o policy=,comm= | grep -qE '^ *(FF|RR) +pmprof'; }
    eventually is_urgent
}

@test "under a small memory limit it does without GDB, and nothing is killed" {
    systemctl set-property --runtime pmprof-daemon MemoryMax=64M
    root_with root "$(target lines.c -static)"
    container small root .
    eventually has_uploaded small
    grep -qx 'oom_kill 0' "/sys/fs/cgroup$(property pmprof-daemon ControlGroup)/memory.events"
    run -0 journalctl --no-pager -u pmprof-daemon
    [[ $output == *"too little memory"* ]]
    systemctl set-property --runtime pmprof-daemon MemoryMax=4G
}

@test "a reload keeps both running, a stop leaves the target alone, and a wrong option is not retried" {
    root_with root "$(target lines.c -static)"
    container last root .
    systemctl reload pmprof-collector pmprof-daemon
    eventually has_uploaded last
    systemctl stop pmprof-daemon pmprof-collector
    is_left_alone "$pid"
    for unit in pmprof-daemon pmprof-collector; do
        same "$(property "$unit" Result) $(property "$unit" NRestarts)" "success 0"
    done
    echo 'no-such-option = 1' >>/etc/pmprof/daemon.conf
    systemctl start pmprof-daemon
    eventually systemctl --quiet is-failed pmprof-daemon
    same "$(property pmprof-daemon ExecMainStatus)" 2
}
