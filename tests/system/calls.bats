#!/usr/bin/env bats
# Calls in a target: which thread makes them, and that it comes to no harm.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/glibcs.bash
. "$BATS_TEST_DIRNAME/glibcs.bash"

# The target keeps a value of its own below the stack pointer.
leaf_flag=-mno-red-zone epoll_wait=232
[[ $HOSTTYPE == x86_64 ]] || leaf_flag=-momit-leaf-frame-pointer epoll_wait=22

setup_file() {
    # shellcheck disable=SC2046,SC2086 # the flags are words
    cc -D_GNU_SOURCE -I"$top/src" $PMPROF_SANITIZE -o "$BATS_FILE_TMPDIR/killed_caller" \
        "$top/tests/targets/killed_caller.c" "$PMPROF_BUILD/libpmprof.a" \
        $(pkg-config --cflags --libs glib-2.0 jansson libdw zlib liblzma) -liberty -lm
    PATH=$BATS_FILE_TMPDIR:$PATH
}

start_waiter() {
    need_namespaces
    start "$(target remote_calls.c "$leaf_flag" -lm)" "$1"
}

call() {
    pmprof-heap stats --pid "$pid" --allow-calls --format json
}

# ends_with FILTER: the target ends in good order, with counts for which the filter holds.
ends_with() {
    finish "$pid"
    output=$(grep '^{' target.log)
    holds "$1"
}

tracer() {
    awk '/^TracerPid/ {print $2}' "/proc/$pid/status"
}

is_in_epoll_wait() {
    grep -q "^$epoll_wait " "/proc/$pid/syscall"
}

# Starts a call, and waits until the thread is in the middle of it.
hold_a_call() {
    local target=$pid
    touch hold
    : >target.log
    background held pmprof-heap stats --pid "$target" --allow-calls
    held=$pid pid=$target
    eventually grep -q holding target.log
}

# bats test_tags=host-only
@test "1,000 calls on a loaded Redis, amid signals and kills, leave it healthy" {
    need_namespaces
    ln -s "$(command -v redis-check-rdb)" redis-server
    LD_PRELOAD=$(target signal_counter.c -shared -fPIC) background redis \
        ./redis-server --port 0 --unixsocket "$PWD/redis.sock" --save '' --logfile server.txt
    redis=$pid
    cli() { redis-cli -s redis.sock "$@"; }
    eventually cli rpush numbers $(seq 1000)
    background counter redis-cli -s redis.sock -r -1 -i 0.0005 incr counter
    counter=$pid
    background load nice redis-benchmark -s redis.sock -q -l -c 1 -r 10000 -d 300 -t set,get,sadd,spop
    # A reading is three calls.
    killed_caller "$redis" 167 1 reader >result.json
    killed_caller "$redis" 167 2 both >>result.json
    kill "$pid" "$counter"
    output=$(jq -s . result.json)
    holds 'all(.readings >= 167 and .kills > 0 and .signals > 0)'
    sent=$(jq 'map(.signals) | add' <<<"$output")
    has_all_signals() { [[ $(grep -c signal redis.log) == "$sent" ]]; }
    eventually has_all_signals
    eventually is_left_alone "$redis"
    # No increment was lost or made twice, and the data is whole.
    head -n -1 counter.log | awk '$1 != NR {exit 1} END {exit NR < 100}'
    same "$(cli lrange numbers 0 -1)" "$(seq 1000)"
    same "$(cli save)" OK
    redis-check-rdb dump.rdb
    pid=$redis
    run -0 call
    own=$(cli info memory | sed -n 's/^allocator_allocated:\([0-9]*\).*/\1/p')
    holds ".heap.allocator == \"jemalloc\" and (.heap.in_use_bytes / $own - 1 | fabs) < 0.2"
    finish "$redis"
}

@test "registers, errno and the signal mask are kept, with no EINTR, whenever pmprof is killed" {
    for mode in endless hurried; do
        start_waiter "$mode"
        run -0 killed_caller "$pid" 100 3 reader
        holds '.kills > 0'
        sent=$(jq .signals <<<"$output")
        eventually is_in_epoll_wait
        ends_with ".signals == $sent and .eintr == 0"
    done
}

@test "with its tracer killed as well, the thread returns by itself" {
    start_waiter endless
    hold_a_call
    kill -KILL "$held" "$(tracer)"
    eventually is_left_alone "$pid"
    kill -RTMIN "$pid"
    kill -RTMIN "$pid"
    rm hold
    eventually is_in_epoll_wait
    ends_with '.signals == 2 and .eintr == 0'
    start_waiter endless
    run -0 killed_caller "$pid" 100 4 both
    sent=$(jq .signals <<<"$output")
    eventually is_in_epoll_wait
    ends_with ".signals == $sent"
}

@test "a signal during a call waits for its end, and then ends the wait" {
    for mode in endless masked; do
        start_waiter "$mode"
        hold_a_call
        kill -TERM "$pid"
        grep -q '^ShdPnd:.*4000$' "/proc/$pid/status"
        rm hold
        wait "$pid"
        wait "$held" || true
    done
}

@test "Ctrl-Z during a call stops the target, which resumes unharmed" {
    start_waiter endless
    hold_a_call
    kill -STOP "$pid"
    wait "$held"
    grep -q 'Missing: .*cut short' held.log
    eventually has_state "$pid" T
    rm hold
    kill -CONT "$pid"
    eventually is_in_epoll_wait
    ends_with '.eintr == 0'
}

@test "a call that overruns is left to finish, and none is made meanwhile; one that crashes is undone" {
    start_waiter endless
    hold_a_call
    wait "$held"
    grep -q 'Missing: .*did not return within' held.log
    is_left_alone "$pid"
    capture --allow-calls --engine native
    [[ $stderr == *'still in an earlier call'* ]]
    rm hold
    eventually is_in_epoll_wait
    touch crash
    run -0 call
    holds '.heap.in_use_bytes == null and (.missing | test("crashed"))'
    rm crash
    run -0 call
    holds '.heap.in_use_bytes == 4242'
    ends_with '.eintr == 0'
}

@test "calls without a break do not starve a timeout" {
    start_waiter ticking
    pmprof-daemon --pid "$pid" --allow-calls --interval 1ms --engine native --max-overhead 100 --count 8
    same "$(sql "$PMPROF_DB" 'SELECT count(*) FROM v_captures WHERE in_use_bytes = 4242')" 8
    ends_with '.timeouts >= 8 and .eintr == 0'
}

@test "an unsafe thread is not touched, and the reason is given" {
    local -A reasons=([locked]='none waits in epoll_wait' [patient]='put off the timeout'
        [handler]='signal handler' [fiber]="fiber's stack" [cramped]='too little stack'
        [endless]='is stopped') targets
    # On AArch64 poll is ppoll, which resumes with the time left, and a stopped thread shows no call.
    [[ $HOSTTYPE == x86_64 ]] || unset 'reasons[patient]' 'reasons[endless]'
    askers=()
    switches() { grep -h ctxt_switches "/proc/$1"/task/*/status; }
    for mode in "${!reasons[@]}"; do
        start_waiter "$mode"
        [[ $mode != endless ]] || { eventually is_in_epoll_wait && kill -STOP "$pid" && eventually has_state "$pid" T; }
        is_asleep() { ! grep -q running "/proc/$pid"/task/*/syscall; }
        eventually is_asleep
        targets[$mode]=$pid
        switches "$pid" >"$mode.before"
        background "$mode" pmprof-once --pid "$pid" --allow-calls --engine native
        askers+=("$pid")
    done
    for pid in "${askers[@]}"; do wait "$pid"; done
    for mode in "${!reasons[@]}"; do
        grep "skipped jemalloc's totals: no thread is safe: .*${reasons[$mode]}" "$mode.log"
        same "$(switches "${targets[$mode]}")" "$(cat "$mode.before")"
    done
    start_waiter roomy
    run -0 call
    holds '.heap.in_use_bytes == 4242'
}

@test "a seccomp filter must be readable and unable to kill" {
    need_root
    start_waiter deadly
    run -0 call
    holds '.missing | test("might kill")'
    is_left_alone "$pid"
    start_waiter filtered
    run -0 setpriv --bounding-set -sys_admin pmprof-heap stats --pid "$pid" --allow-calls
    [[ $output == *'Missing: '*'cannot read'*CAP_SYS_ADMIN* ]]
    run -0 call
    holds '.heap.in_use_bytes == 4242'
}

@test "each glibc, and musl, has the instructions for the sigreturn" {
    need_namespaces
    need_commands musl-gcc
    # musl has no headers for seccomp, so the host's serve.
    programs=("$(TARGET_CC=musl-gcc target remote_calls.c "$leaf_flag" -idirafter /usr/include \
        -idirafter "/usr/include/$HOSTTYPE-linux-gnu")")
    for glibc in "${glibcs[@]}"; do
        need_tool "$(glibc_directory "$glibc")"
        programs+=("$(glibc_target "$glibc" remote_calls.c "$leaf_flag" -lm)")
    done
    for program in "${programs[@]}"; do
        start "$program" roomy
        run -0 call
        holds '.heap.in_use_bytes == 4242'
    done
}
