#!/usr/bin/env bats
# What threads wait for, who holds it, deadlocks, and profiles of locks.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"
# shellcheck source=tests/system/glibcs.bash
. "$BATS_TEST_DIRNAME/glibcs.bash"

# The waits of $output, as "THREAD KIND LOCK HOLDER" with a dash for none. Which word of a
# condition variable is its futex varies.
waits() {
    jq -r '.captures[0].threads | INDEX(.tid) as $by_tid | .[] | .name as $thread | .waits_for // empty
        | "\($thread) \(.kind) \(.name // "-") \(if .holder_exited then "exited" else $by_tid[.holder_tid | tostring].name // "-" end)"' <<<"$output" |
        sed -E 's/(work_arrived)\+\w+/\1/' | LC_ALL=C sort -u
}

# The names of each deadlock's threads in $output.
deadlocks() {
    jq -r '.captures[0] | (.threads | INDEX(.tid)) as $by_tid | .deadlocks[] | [$by_tid[.tids[] | tostring].name] | sort | join(" ")' <<<"$output"
}

# A thread names itself before it waits, and sleeps nowhere in between.
is_asleep() {
    ! grep -qv ') S ' "/proc/$pid"/task/*/stat
}

settle() {
    start "$@"
    eventually is_asleep
}

switches() {
    cat "/proc/$pid"/task/*/status | grep ctxt_switches
}

expected_kinds='abandoned mutex abandoned exited
after_readers rwlock shared -
condition condition work_arrived -
homemade futex homemade -
inheriting mutex inheriting holder
join join - holder
on_heap mutex - holder
plain mutex table+0x8 holder
reader rwlock written holder
recursive mutex recursive holder
robust mutex robust holder
semaphore futex tokens -
timed mutex timed holder
writer rwlock written holder'

tells_each_kind() {
    eventually is_asleep
    capture "$@"
    same "$(waits)" "$expected_kinds"
    same "$(deadlocks)" ""
}

@test "each kind of lock is named with its holder, under every engine, and no sleeper is woken" {
    settle "$(target locks.c)" kinds
    before=$(switches)
    tells_each_kind
    tells_each_kind --engine native
    same "$(switches)" "$before"
    holds '.captures[0] | .holder_stacks[.threads[] | select(.name == "plain").waits_for.holder_stack].frames | any(.function == "hold_all")'
    tells_each_kind --engine attach
    tells_each_kind
    run -0 pmprof-once --pid "$pid"
    [[ $output == *"1 waiter for mutex abandoned (0x"*"), whose holder has exited"* && $output == *"waiting for thread holder ("*") to end"* ]]
}

@test "so it is on glibc 2.17 to the newest" {
    on_each_glibc tells_each_kind locks.c kinds
}

@test "a static program has the same, and a stripped one lacks only the names" {
    start "$(target locks.c -static)" kinds
    tells_each_kind
    settle "$(target locks.c -s)" deadlock
    capture
    same "$(waits)" $'audit mutex - transfer\nteller mutex - transfer\ntransfer mutex - audit'
}

finds_the_deadlock() {
    same "$(deadlocks)" "audit transfer"
    same "$(waits)" $'audit mutex accounts transfer\nteller mutex accounts transfer\ntransfer mutex journal audit'
}

@test "a capture opens with the deadlock: its cycle, its stacks, and then the threads behind it" {
    settle "$(target locks.c)" deadlock
    capture
    finds_the_deadlock
    run -0 --separate-stderr pmprof-once --pid "$pid"
    same "${lines[0]}" "Deadlock of 2 threads in process $pid, with 6 more behind it:"
    [[ ${lines[1]} == "  transfer ("*") waits for mutex journal (0x"*"), held by audit ("*")" ]]
    [[ $output == *" transfer at "*" audit at "*"Behind the deadlock:"*"6 threads"*" show_balance at "*"Process $pid"*"9 threads, 8 of them above"* ]]
    kill -STOP "$pid"
    eventually has_state "$pid" T
    capture
    finds_the_deadlock
}

@test "a join can be in a deadlock, and a wait with a timeout cannot" {
    settle "$(target locks.c)" join-cycle
    capture
    same "$(deadlocks)" "locks teller"
    settle "$(target locks.c)" backs-off
    capture
    same "$(waits)" $'locks mutex accounts transfer\ntransfer mutex journal locks'
    same "$(deadlocks)" ""
}

@test "a deadlock in a container is found from the host, live and in cores" {
    root_with root "$(target locks.c)" "${glibc_files[@]}"
    container bank root . deadlock
    eventually is_asleep
    capture
    finds_the_deadlock
    holds "all(.captures[0].deadlocks[0].tids[]; . > $pid)"
    pmprof-heap core --pid "$pid" -o own
    run -0 --separate-stderr pmprof-once --core own --root root --format json
    finds_the_deadlock
}

@test "GDB's core has the deadlock too, and the other kinds of lock" {
    settle "$(target locks.c)" deadlock
    gdb -nx -batch -iex 'set auto-solib-add off' -p "$pid" -ex 'gcore by-gdb' >gdb.log 2>&1
    run -0 --separate-stderr pmprof-once --core by-gdb
    [[ ${lines[0]} == "Deadlock of 2 threads in process $pid, with 6 more behind it:" ]]
    settle "$(target locks.c)" kinds
    pmprof-heap core --pid "$pid" -o own
    run -0 --separate-stderr pmprof-once --core own --format json
    same "$(waits)" "$expected_kinds"
}

@test "file locks, a child, a pipe and sockets name the other process" {
    need_namespaces
    settle "$(target locks.c)" processes
    read -r other port _ <target.log
    capture
    holds "[.captures[0].threads[].waits_for // empty | [.holder_pid, .holder_tid]] == [range(6) | [$other, $other]]"
    same "$(waits)" "child child - -
fcntl file_lock $PWD/range.lock -
flock file_lock $PWD/whole.lock -
pipe pipe - -
tcp socket 127.0.0.1:$port -
unix socket - -"
    holds '.captures[0].threads[] | select(.name == "tcp").waits_for.peer | startswith("127.0.0.1:")'
}

# bats test_tags=host-only
@test "Rust's mutex has no holder, and its waiters share an address" {
    need_commands rustc
    rustc -O -o locks "$top/tests/targets/runtimes/locks.rs"
    settle ./locks
    capture
    same "$(waits | grep -v ^locks | cut -d' ' -f1,2,4)" $'postman condition -\nteller mutex -'
    holds '[.captures[0].threads[] | select(.name == "teller").waits_for.address] | length == 2 and .[0] == .[1]'
}

waits_for_gil() {
    capture --engine native
    [[ $(waits) == *" gil - hog" ]]
}

@test "the GIL has its holder in each Python" {
    for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
        need_tool "python-$version"
        start "$tool/bin/python$version" "$top/tests/targets/python/gil.py"
        eventually waits_for_gil
        stacks --type lock
        [[ -z $output || $output == '[GIL];'*';hog;'* ]]
        kill -KILL "$pid"
    done
}

has_monitors_deadlock() {
    capture --engine native
    [[ $(deadlocks) == "audit transfer" &&
        $(waits | grep -E 'monitor|^postman') == $'audit monitor - transfer\npostman condition - -\nteller monitor - transfer\ntransfer monitor - audit' ]]
}

@test "Java's monitors have their owners and their deadlock in each version" {
    need_commands javac
    classes=$(java_classes Monitors.java)
    for version in 11 17 21 25; do
        [[ $HOSTTYPE-$version != aarch64-11 ]] || continue
        need_tool "java-$version"
        start "$tool/lib/jvm/bin/java" -XX:-UsePerfData -cp "$classes" shop.Monitors
        eventually has_monitors_deadlock
        stacks --type waiters --engine native
        [[ $output == '[monitor in shop.Monitors.take];'* ]]
        kill -KILL "$pid"
    done
}

@test "a program that takes its locks in order has waiters and holders, and never a deadlock" {
    start "$(target locks.c)" in-order
    record 3 --rate 2000
    holds '[.captures[].deadlocks[]] == [] and ([.captures[].threads[].waits_for.holder_tid // empty] | length > 100)' recording.json
}

has_enough_waits() {
    pmprof-once --pid "$pid" --duration 2 --rate 300 --max-overhead 100 --type lock --experiment "$1" -o "$1.json"
    has_rows "$PMPROF_DB" "SELECT count(*) FROM v_waits WHERE experiments = '[\"$1\"]' HAVING count(DISTINCT capture) >= 1000"
}

# bats test_tags=host-only
@test "waiting time goes to the critical section that holds the lock, and none to an idle pool" {
    start "$(target locks.c)" contend busy
    eventually has_enough_waits A
    run -0 pmprof-report A --type lock --format json
    holds '.functions | INDEX(.name) | .["[mutex table+0x8]"].total > 0.99 and (has("wait_for") | not) and
        (.rebuild_index.total / (.rebuild_index.total + .append_row.total) - 0.8 | fabs < 0.08) and (.["[unknown holder]"].total // 0) < 0.3'
    run -0 pmprof-report A --type waiters --format folded
    [[ $output == '[mutex table+0x8];'*';update_table;'* && $output != *rebuild_index* ]]

    # A recording's file is read as it was saved, and has the waiters too.
    run -0 pmprof-report A.json
    [[ ${lines[0]} == *"of waiting, by the stack of the holder" && $output == *rebuild_index* ]]
    run -0 pmprof-report A.json --type waiters
    [[ $output == *update_table* && $output != *rebuild_index* ]]
    pmprof-report A --type lock -o A.pb.gz
    same "$(pmprof-report A.pb.gz | tail -n +2)" "$(pmprof-report A --type lock | tail -n +2)"
    run -2 pmprof-report A.pb.gz --type waiters
    pmprof-report A --type lock -o A.svg
    grep -q "Lock holders" A.svg
}

@test "contention that one side lacks altogether is a finding, and captures that cannot tell are no side" {
    settle "$(target locks.c)" crowd 2 idle
    record 1 --experiment A
    start "$(target locks.c)" contend asleep 3000 1
    record 1 --experiment B
    run -3 --separate-stderr pmprof-diff A B --type lock --fail-above 5 --format json
    holds '.unit == "threads" and .total.a == 0 and .total.b > 3 and .total.significant and any(.functions[]; .name == "rebuild_index" and .significant)'
    run -0 pmprof-diff A A --type lock
    [[ ${output,,} != *nan* ]]
    sql "$PMPROF_DB" 'UPDATE captures SET has_waits = 0'
    run -1 pmprof-diff A B --type lock
    [[ $output == *"no captures that tell of locks"* ]]
}

@test "the daemon stores and uploads waits, and logs and counts a deadlock once" {
    settle "$(target locks.c)" deadlock
    target=$pid
    start_collector
    background daemon pmprof-daemon --pid "$target" --interval 20ms --max-overhead 100 --engine native --experiment A \
        --upload "$url" --upload-interval 100ms --listen 127.0.0.1:0
    eventually has_rows collector.db 'SELECT count(*) FROM v_waits HAVING count(DISTINCT capture) >= 3'
    curl -sS "$(grep -o 'http://[0-9.:]*/metrics' daemon.log)" | grep -qx 'pmprof_daemon_deadlocks_total 1'
    finish "$pid"
    same "$(grep -c "deadlock in process $target" daemon.log)" 1
    same "$(sql collector.db 'SELECT thread, kind, lock, deadlocked, count FROM v_waits WHERE capture = 1 ORDER BY 1')" \
        $'audit|mutex|[mutex accounts]|1|1\nteller|mutex|[mutex accounts]|0|6\ntransfer|mutex|[mutex journal]|1|1'
    run -0 pmprof-report A --type lock --server "$url" --format json
    holds '.functions | INDEX(.name) | (.transfer.total - 0.875 | fabs) < 1e-6 and (.audit.total - 0.125 | fabs) < 1e-6'
}

# bats test_tags=host-only
@test "the walk-through names the deadlock, and the function that holds a mutex longer" {
    ln -s "$top/share" share
    sed -n 's/^\$ //p' "$top/docs/locks.md" >walk.sh
    bash -e walk.sh >walk.log 2>&1 3>&-
    for expected in '^Deadlock of 2 threads in process [0-9]+, with 6 more behind it:' \
        '^  auditor \([0-9]+\) waits for mutex accounts \(0x[0-9a-f]+\), held by reporter' '^write_report grew by .* threads'; do
        grep -qE "$expected" walk.log || same "$(<walk.log)" "$expected"
        grep -qE "$expected" "$top/docs/locks.md"
    done
}
