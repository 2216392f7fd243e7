#!/usr/bin/env bats
# pmprof-heap's census: what it finds, and what the target notices of it.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"
# shellcheck source=tests/system/glibcs.bash
. "$BATS_TEST_DIRNAME/glibcs.bash"

# heap VERB [ARGUMENT...]: of $pid or the options in $of, as JSON in $output.
heap() {
    run -0 --separate-stderr pmprof-heap "$@" "${of[@]---pid=$pid}" --format json
    same "$stderr" ""
}

# first TYPE: sets $address.
first() {
    heap list "$1"
    address=$(jq -r '.objects[0].address' <<<"$output")
}

# held_by TYPE KIND PATTERN
held_by() {
    first "$1"
    heap why "$address"
    holds ".reachable and .root.kind == \"$2\" and (.root.name | test(\"$3\"))"
}

finds_planted() {
    heap leaks
    same "$(jq -r '.leaks[] | "\(.name) \(.count) \(.direct_count)"' <<<"$output" |
        sed s/1048552/1048560/ | xargs)" \
        "untyped-1048560 1 1 untyped-200 10 10 untyped-312 2 1 untyped-120 5 1 untyped-504 1 1"
    heap types
    holds '[.types[].name] - ["untyped-72", "untyped-88", "untyped-424", "untyped-2008"] == [.types[].name]'
    holds '[.types[].bytes] | . == (sort | reverse) and .[0] >= 67108864 and .[1] >= 3145728 and .[2] >= 2097152'
    holds '.count == ([.types[].count] | add) and .bytes == ([.types[].bytes] | add)'
}

@test "leaks finds exactly the planted ones, and freed blocks never count, stripped or static" {
    for flags in -g -s -static; do
        start "$(target census/leaks.c "$flags")"
        finds_planted
        is_left_alone "$pid"
    done
    run -0 pmprof-heap leaks --pid "$pid"
    [[ ${lines[0]} == "19 unreachable blocks, 1.0 MiB: 14 lost directly"* && $output == *'"lost node 4"'* ]]
}

@test "so it does on glibc from 2.17 to the newest" {
    on_each_glibc finds_planted census/leaks.c
}

# bats test_tags=host-only
@test "leaks agrees with valgrind" {
    need_commands valgrind
    start "$(target census/leaks.c -g)"
    heap leaks
    found=$(jq -r '"\(.direct_count) \(.count - .direct_count)"' <<<"$output")
    # At valgrind's usual low addresses, the loader's counts of cycles can pass for pointers.
    valgrind --aspace-minaddr=0x200000000 --leak-check=full --run-libc-freeres=no \
        "$(target census/leaks.c -g)" 1 >/dev/null 2>valgrind.log
    same "$found" "$(sed -n 's/.*\(definitely\|indirectly\) lost: .* in \([0-9]*\) blocks/\2/p' valgrind.log | xargs)"
}

@test "why names a global, a stack, a thread-local and the program's own memory" {
    start "$(target census/leaks.c -g)"
    held_by 1208 stack '^stack of hold_on_stack, in thread [0-9]+'
    held_by 1224 thread_local '^thread-local per_thread'
    held_by 1240 global '^global interior in leaks$'
    held_by 1256 other 'not malloc'
    held_by 120 global first_node
    holds '[.path[] | [.text, .offset]] == [["kept node 2", null], ["kept node 1", 0], ["kept node 0", 0]]'
    first 200
    run -0 pmprof-heap why "$address" --pid "$pid"
    [[ $output == *"it has leaked"* ]]
}

@test "show gives size, type, text and references, for any address within a block" {
    start "$(target census/leaks.c -g)"
    heap list 120
    holds '.count == 8 and .bytes == 960'
    address=$(jq -r '.objects[] | select(.text == "kept node 1").address' <<<"$output")
    heap show "$(printf %X $((address + 50)))"
    holds ".address == \"$address\" and .size == 120 and .texts == [{offset: 8, text: \"kept node 1\"}]"
    holds '[.references[].text, .referrers[].text] == ["kept node 0", "kept node 2"] and .roots == []'
    first 200
    run -0 pmprof-heap show "$address" --pid "$pid"
    [[ $output == *'"lost block"'* && $output != *$'\033'* ]]
    run -1 pmprof-heap show 0x1000 --pid "$pid"
    [[ $output == *"no block in use holds 0x1000"* ]]
    run -2 pmprof-heap show Session --pid "$pid"
}

@test "types names C++ classes, also stripped, static, or without RTTI" {
    for flags in -s -static -fno-rtti; do
        start "$(target census/objects.cc "$flags")"
        heap types
        same "$(jq -r '.types[] | select(.name | startswith("untyped") | not) | "\(.name)=\(.count)"' <<<"$output" |
            sed 's/(anonymous namespace):://')" \
            "$(printf '%s\n' shop::Session=1000 'shop::Cache<int, 30>=7' shop::Cart=1 Hidden=1)"
    done
    held_by cart global shop::listener
    run -1 pmprof-heap list shop --pid "$pid"
    [[ $output == *"3 types match"*shop::Cart* ]]
}

@test "an arena of several heaps is walked whole, and a fork keeps sharing its pages" {
    start "$(target census/wide.c)"
    shared() { awk '/^Shared_Dirty/ { print int($2 / 10000) }' "/proc/$pid/smaps_rollup"; }
    before=$(shared)
    heap types --max-pause 1m
    holds '.types[0] == {name: "untyped-4008", count: 20000, bytes: 80160000}'
    ((before > 0))
    same "$(shared)" "$before"
}

@test "threads that live in malloc show no false leak, and nothing is disturbed" {
    for threads in 1 4; do
        start "$(target census/churn.c)" "$threads"
        for _ in {1..10}; do
            run -0 --separate-stderr pmprof-heap leaks --pid "$pid" --format json
            holds '.count == 0'
        done
        run -0 --separate-stderr pmprof-heap types --pid "$pid" --format json
        holds ".count - 2000 * $threads | . >= -$threads and . < 20"
        finish "$pid"
    done
}

@test "waits see no EINTR and signals arrive once, also under a filter on restart_syscall" {
    for mode in all no-restart signals; do
        start "$(target waits.c)" "$mode"
        for _ in {1..5}; do heap types; done
        finish "$pid"
        tail -n 1 target.log >report.json
        holds '.eintrs == 0 and .failures == 0' report.json
    done
}

@test "the target runs on if pmprof is killed, and one that was stopped stays so" {
    start "$(target census/churn.c)" 1
    RANDOM=1
    for _ in {1..40}; do
        timeout -s KILL "0.0$((RANDOM % 3))$((RANDOM % 9 + 1))" pmprof-heap leaks --pid "$pid" >/dev/null 2>&1 || true
    done
    eventually is_left_alone "$pid"
    finish "$pid"
    start "$(target census/leaks.c -g)"
    kill -STOP "$pid"
    eventually has_state "$pid" T
    finds_planted
    eventually has_state "$pid" T
}

@test "--max-pause refuses with the estimate, before any stop" {
    start "$(target census/objects.cc -s)" 200000
    eventually has_state "$pid" S
    switches=$(grep ctxt "/proc/$pid/status")
    run -1 pmprof-heap types --pid "$pid" --max-pause 0.1ms
    [[ $output == *"for an estimated "*" ms"*"It was not stopped"* ]]
    same "$(grep ctxt "/proc/$pid/status")" "$switches"
    run -0 script -qec "pmprof-heap types --pid $pid" /dev/null
    [[ $output == *"the copy: "*%*"200000"*shop::Session* ]]
}

@test "a core file gives what the process gave, and a damaged heap is refused" {
    start "$(target census/leaks.c -g)"
    first 1208
    gdb -nx -batch -p "$pid" -ex 'generate-core-file whole' -ex "set *(long *)($address - 8) = 7" \
        -ex 'generate-core-file damaged' >gdb.log 2>&1
    of=(--core whole)
    finds_planted
    held_by 1208 stack hold_on_stack
    holds '.pause_us == null'
    run -1 pmprof-heap types --core damaged
    [[ $output == *"the heap is damaged"* ]]
}

@test "it works from the host on a container, and refuses another allocator" {
    root_with root "$(target census/leaks.c -s)" "${glibc_files[@]}"
    container shop root .
    of=(--container "$id")
    finds_planted
    held_by 120 global '^global at app[+]0x'
    need_commands musl-gcc
    start "$(TARGET_CC=musl-gcc target census/churn.c)"
    run -1 pmprof-heap types --pid "$pid"
    [[ $output == *"needs glibc's malloc"*musl* ]]
}
