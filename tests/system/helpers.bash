# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # tests read what is set here, and bats' run sets its results
bats_require_minimum_version 1.5.0

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
: "${PMPROF_BUILD:?run the tests with make check}"
PATH=$PMPROF_BUILD:$PATH
unset PMPROF_SERVER PMPROF_EXPERIMENT PMPROF_TOKEN DEBUGINFOD_URLS
export no_proxy=127.0.0.1 LC_ALL=C TERM=xterm

# shellcheck source=tests/system/programs.bash
. "$top/tests/system/programs.bash"

# How much slower than a real machine this one is, as under emulation.
slowdown=${TEST_SLOWDOWN-1}
musl_loader=/lib/ld-musl-$HOSTTYPE.so.1 glibc_loader=/lib64/ld-linux-x86-64.so.2
[[ $HOSTTYPE == x86_64 ]] || glibc_loader=/lib/ld-linux-$HOSTTYPE.so.1

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PMPROF_DB=$PWD/default.db
    # A report from a daemon's fork would otherwise go unseen.
    export ASAN_OPTIONS=log_path=$PWD/sanitizer:exitcode=99 UBSAN_OPTIONS=log_path=$PWD/sanitizer
    started=()
}

teardown() {
    ! declare -F clean_up >/dev/null || clean_up
    ((${#started[@]} == 0)) || kill -KILL "${started[@]}" 2>/dev/null || true
    ((${#started[@]} == 0)) || wait "${started[@]}" 2>/dev/null || true
    [[ -n ${BATS_TEST_COMPLETED-} ]] || tail -n 20 ./*.log 2>/dev/null || true
    ! grep -sh . "$BATS_TEST_TMPDIR"/sanitizer.*
}

need_namespaces() {
    [[ -n ${PMPROF_TEST_ISOLATED-} ]] || skip "needs PID namespaces"
}

need_root() {
    need_namespaces
    [[ $PMPROF_TEST_UID == 0 ]] || skip "needs root"
}

# need_tool PATH: sets $tool to something that scripts/check --all installs.
need_tool() {
    tool=${PMPROF_TOOLS-}/$1
    [[ -e $tool ]] || skip "needs $1, which scripts/check --all installs"
}

need_commands() {
    local name
    for name; do
        # A guest has those programs ready built.
        [[ -z ${PMPROF_TEST_GUEST-} || ! $name =~ ^(go|javac)$ ]] || continue
        type -P "$name" >/dev/null || skip "needs $name, which scripts/check --all installs"
    done
}

# eventually COMMAND...: waits for a condition, for at most a minute, or TEST_PATIENCE seconds.
eventually() {
    local deadline=$((SECONDS + ${TEST_PATIENCE-60}))
    until "$@"; do
        ((SECONDS < deadline)) || {
            echo "gave up waiting for: $*"
            return 1
        }
        sleep 0.02
    done
}

# run_until_on_cpu COMMAND...: as run -0 --separate-stderr, for a short recording. On a busy machine
# that may find every thread queued, and is then repeated.
run_until_on_cpu() {
    for _ in {1..30}; do
        run -0 --separate-stderr "$@"
        [[ ${stderr-} =~ left\ out\ ([0-9]+)\ of\ ([0-9]+) ]] || return 0
        ((BASH_REMATCH[1] == BASH_REMATCH[2])) || return 0
    done
    return 1
}

# background NAME COMMAND...: output goes to NAME.log, and $pid is set.
background() {
    local log=$1.log
    shift
    : >"$log"
    "$@" >>"$log" 2>&1 3>&- &
    pid=$!
    started+=("$pid")
}

state_of() {
    sed 's/.*) \(.\).*/\1/' "/proc/$1/task/${2-$1}/stat"
}

has_state() {
    [[ $(state_of "$1") == "$2" ]]
}

# start COMMAND...: starts a target, and waits until it is ready.
start() {
    type "$1" >/dev/null || return
    background target "$@"
    eventually grep -q ready target.log
}

# finish PID: ends a process with SIGTERM, and fails unless it exits with 0.
finish() {
    kill -TERM "$1"
    wait "$1"
}

# A sampler, or its wake, has started a tracer; or it has ended already.
has_begun() {
    pgrep -x -P "$1,$(pgrep -d , -P "$1" || echo 1)" pmprof-tracer >/dev/null || ! grep -qs '^VmSize' "/proc/$1/status"
}

# No thread is traced or stopped.
is_left_alone() {
    local status
    status=$(printf '%s\n' "/proc/$1"/task/*/status | xargs cat 2>/dev/null || true)
    [[ -n $status ]] && ! grep -qE '^TracerPid:\s+[1-9]|^State:\s+[tT]' <<<"$status"
}

# holds FILTER [FILE]: a jq condition holds for $output, or for the file.
holds() {
    local result
    if (($# > 1)); then result=$(jq "$1" "$2"); else result=$(jq "$1" <<<"$output"); fi
    [[ $result == true ]] || {
        echo "does not hold: $1"
        (($# == 1)) || head -c 2000 "$2"
        return 1
    }
}

# same ACTUAL EXPECTED
same() {
    [[ $1 == "$2" ]] || {
        printf 'got:      %s\nexpected: %s\n' "$1" "$2"
        return 1
    }
}

# capture OPTION...: one capture of $pid, as JSON in $output.
capture() {
    run -0 --separate-stderr pmprof-once --pid "$pid" --format json "$@"
}

# stacks OPTION...: the folded stacks of $pid in $output.
stacks() {
    run -0 --separate-stderr pmprof-once --pid "$pid" --format folded "$@"
}

# cpu_stacks OPTION...: likewise, of a capture that found a thread on a CPU.
cpu_stacks() {
    eventually has_cpu_stacks "$@"
}

has_cpu_stacks() {
    stacks --type cpu "$@" && [[ -n $output ]]
}

# shows PATTERN [OPTION...]: under both snapshot engines, all stacks are whole and match the glob.
shows() {
    local engine
    for engine in gdb native; do
        stacks --engine "$engine" "${@:2}"
        # shellcheck disable=SC2053 # it is a pattern
        [[ $output == $1 && $output != *incomplete* && $stderr != *GDB* ]] || same "$output" "$1"
    done
}

# slowed SECONDS: time enough for a few samples on this machine.
slowed() {
    if ((slowdown == 1)); then echo "$1"; else awk "BEGIN { print $1 * sqrt($slowdown) }"; fi
}

# record SECONDS OPTION...: a recording of $pid that no budget slows, in recording.json.
record() {
    pmprof-once --pid "$pid" --duration "$(slowed "$1")" "${@:2}" --max-overhead 100 --type wall -o recording.json
}

sql() {
    sqlite3 -cmd '.timeout 10000' "$@"
}

# has_rows FILE QUERY
has_rows() {
    [[ -s $1 && -n $(sql "$1" "$2" 2>/dev/null) ]]
}

# start_collector [PORT]: sets $url and $collector, and leaves $pid as it was.
start_collector() {
    local pid
    background collector pmprof-collector --listen "127.0.0.1:${1-0}" --db collector.db
    collector=$pid
    eventually grep -q listening collector.log
    url=$(grep -o 'http://[0-9.:]*' collector.log)
}

# A daemon that is quick about it.
brisk=(--interval 20ms --engine native --max-overhead 100)

# as_nobody COMMAND...: the caller copies the programs to $public first, with make_public.
as_nobody() {
    ASAN_OPTIONS=exitcode=99 setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# make_public FILE...: copies files to a directory that anyone can use, and sets $public.
make_public() {
    chmod a+x "$BATS_RUN_TMPDIR" "${BATS_TEST_TMPDIR%/*}" "$BATS_TEST_TMPDIR"
    public=$BATS_TEST_TMPDIR/public
    mkdir -p "$public"
    chmod 777 "$public"
    cp "$@" "$public"
}

# in_browser NAME: runs tests/web/NAME.js.
in_browser() {
    need_commands chromium node
    [[ -d $top/node_modules/playwright-core ]] || skip "needs node_modules, which scripts/check --all installs"
    node "$top/tests/web/$1.js" 3>&-
}
