#!/usr/bin/env bats
# What the census makes of pointers that are no plain words in private memory.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

keep_in() {
    start "$(target census/hidden_roots.c)" "$1"
}

# heap VERB [ARGUMENT...]: of $pid or the options in $of, as JSON in $output.
heap() {
    run -0 --separate-stderr pmprof-heap "$@" "${of[@]---pid=$pid}" --format json
}

# finds LOST [REASON COUNT]
finds() {
    heap leaks
    same "$(jq -r '[.count, (.doubts[] | .reason, .count)] | join(" ")' <<<"$output")" "$*"
    holds ".bytes == .count * 600 and .possible_count == ${3-0} and
        .possible_bytes == ([.possible_leaks[].bytes] | add // 0)"
}

finds_in_core() {
    local of=(--core core)
    pmprof-heap core --pid "$pid" -o core 2>core.log
    finds "$@"
}

held_by() {
    heap why untyped-1000
    holds ".groups | length == 1 and .[0].count == 50 and (.[0].root | \"\(.kind): \(.name)\" | test(\"$1\"))"
}

@test "epoll, timers and shared memory are roots, live and in a core" {
    for mode in 'epoll/^kernel: data.ptr in epoll descriptor [0-9]' 'timer/^kernel: sigev_value' \
        'shared/^other: shared memory'; do
        keep_in "${mode%/*}"
        finds 20
        held_by "${mode#*/}"
        finds_in_core 20
        is_left_alone "$pid"
    done
}

@test "io_uring's completions are roots, and its requests and AIO's leave all in doubt" {
    [[ $(cat /proc/sys/kernel/io_uring_disabled 2>/dev/null) != [12] ]] || skip "io_uring is turned off"
    keep_in completion
    finds 20
    held_by '^kernel: io_uring descriptor'
    keep_in request
    finds 0 io_uring 120
    finds_in_core 0 io_uring 120
    run -0 pmprof-heap leaks --pid "$pid"
    [[ $output == "No block is surely lost."*"Possibly lost:"*"120 blocks, "*": io_uring may have"* ]]
    keep_in aio
    finds 0 aio 120
}

@test "tagged and unaligned pointers and a signal stack are doubts, beside true leaks" {
    keep_in signal-stack
    finds 20 signal_stack 1
    for mode in packed tagged; do
        keep_in "$mode"
        finds 20 disguised 100
    done
    run -0 pmprof-heap why "$(jq -r '.possible_leaks[0].examples[0].address' <<<"$output")" --pid "$pid"
    [[ $output == *"It is possibly lost: reached only through a pointer that has tagged"* ]]
    heap why untyped-1000
    holds '.possible.count == 50 and .unreachable.count == 0'
}

@test "what a sleeper may have in a register is a doubt" {
    keep_in register
    eventually has_state "$pid" S
    finds 20 register 100
    finds_in_core 20 register 100
}

@test "a core that lacks roots proves no leak" {
    keep_in undumped
    finds 20
    finds_in_core 0 unread_memory 120
    keep_in epoll
    gdb -nx -batch -p "$pid" -ex 'generate-core-file foreign' >gdb.log 2>&1
    of=(--core foreign)
    finds 0 kernel 120
}

@test "Java's direct buffers are held under ZGC" {
    need_commands java
    start java -XX:+UseZGC -Xmx64m "$top/tests/targets/census/DirectBuffers.java"
    heap why untyped-50008 --max-pause 10s
    holds '.count == 300 and .unreachable.count == 0 and .possible.count == 0'
}

@test "types says how much memory it did not cover" {
    keep_in mapping
    pmprof-heap core --pid "$pid" -o core
    gdb -nx -batch -p "$pid" -ex 'generate-core-file foreign' >gdb.log 2>&1
    for source in "--pid=$pid" --core=core --core=foreign; do
        of=("$source")
        heap types
        holds '[.bytes, .process_bytes, .uncovered_bytes] | map(. / 1048576 | floor) == [64, 96, 64]'
    done
    run -0 pmprof-heap types --pid "$pid"
    [[ ${lines[1]} == "Not covered: 64."?" MiB of the process's 96."?" MiB."* ]]
}
