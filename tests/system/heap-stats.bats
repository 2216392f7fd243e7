#!/usr/bin/env bats
# pmprof-heap stats, against what each allocator says of itself.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"
# shellcheck source=tests/system/glibcs.bash
. "$BATS_TEST_DIRNAME/glibcs.bash"

stats() {
    run -0 --separate-stderr pmprof-heap stats --pid "$pid" --format json "$@"
}

# matches_glibc LOG: $output has the totals of mallinfo, and the arenas of malloc_stats.
matches_glibc() {
    local arenas
    arenas=$(awk '/^Total/ {exit} /^(system|in use) bytes/ {print $NF}' "$1" | jq -sc .)
    holds ".missing == null and (.heap | .allocator == \"glibc\" and .arenas == 4 and {system:
        .system_bytes, mmapped: .mmapped_bytes, in_use: .in_use_bytes, free: .free_bytes} ==
        $(grep '^{' "$1"))"
    same "$(jq -c '[.arenas[] | .system_bytes, .in_use_bytes]' <<<"$output")" "$arenas"
    # Each thread freed every other one of 3,000 blocks of up to 2 KB; some stay in its cache.
    holds '.arenas[1:] | all(.holes > 500 and .holes <= 1500 and .largest_hole_bytes < 4200 and
        .fragmentation > 0.3 and .fragmentation < 0.51)'
    holds "[.arenas[0].top_bytes, ([.arenas[].holes] | add) + 4] == $(grep '^\[' "$1")"
}

check_glibc() {
    stats
    matches_glibc target.log
}

@test "glibc's totals and arenas are its own, here and from a core file" {
    start "$(target heap.c)" quiet
    check_glibc
    holds '.version == 1 and .heap.rss_bytes > 0'
    run -0 pmprof-heap stats --pid "$pid"
    [[ $output == *'Heap:   glibc: '*'(4 arenas, 5.0 MiB mmapped)'*@(FRAGMENTED|fragmented)*'    3 '*% ]]
    gdb -nx -batch -p "$pid" -ex 'gcore core' >/dev/null 2>&1
    run -0 --separate-stderr pmprof-heap stats --core core --format json
    matches_glibc target.log
}

@test "so they are on each glibc from 2.17 to the newest" {
    on_each_glibc check_glibc heap.c quiet
}

@test "free lists too long for a capture are followed, and a busy heap gives null or the truth" {
    start "$(target heap.c)" shattered
    stats
    holds ".heap.free_bytes == $(grep '^{' target.log | jq .free) and .arenas[0].holes > 200000"
    start "$(target heap.c)" frantic
    stats
    holds 'if .missing then (.missing | test("kept changing")) and .arenas[0].fragmentation == null
        else .heap.in_use_bytes > 5.0e6 and .heap.in_use_bytes < 5.6e6 end'
}

@test "jemalloc's and tcmalloc's totals take --allow-calls, and are their own" {
    for allocator in jemalloc tcmalloc; do
        start "$(target allocators.c "-DUSE_$allocator" "-l${allocator/tcmalloc/:libtcmalloc_minimal.so.4}")"
        before=$(grep ctxt_switches "/proc/$pid/status")
        stats
        holds ".heap.allocator == \"$allocator\" and .heap.rss_bytes > 0 and
            .heap.in_use_bytes == null and (.missing | test(\"--allow-calls\"))"
        same "$(grep ctxt_switches "/proc/$pid/status")" "$before"
        totals="{in_use: .in_use_bytes, system: .system_bytes} == $(grep '^{' target.log) and
            .in_use_bytes > 30e6 and .free_bytes == .system_bytes - .in_use_bytes"
        stats --allow-calls
        holds ".missing == null and (.heap | $totals)"
        capture --allow-calls --engine native
        holds ".captures[0].heap | $totals"
    done
    run -0 pmprof-heap stats --pid "$pid" --allow-calls
    [[ $output == *'Heap:   tcmalloc: '*' MiB in use, '*' from the system' ]]
}

@test "the daemon stores them with each capture, if its configuration allows calls" {
    need_namespaces
    start "$(target allocators.c -DUSE_jemalloc -l:libjemalloc_pic.a -lm)"
    echo 'allow-calls = yes' >daemon.conf
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 3 --config daemon.conf
    same "$(sql "$PMPROF_DB" 'SELECT count(*), allocator, in_use_bytes FROM v_captures GROUP BY 2, 3')" \
        "3|jemalloc|$(grep '^{' target.log | jq .in_use)"
}

@test "another allocator gets the kernel's figures, and a line on what is missing" {
    need_commands musl-gcc
    start "$(TARGET_CC=musl-gcc target threads.c)" idle
    run -0 pmprof-heap stats --pid "$pid" --allow-calls
    [[ $output == *'resident (RSS)'*"Missing: musl's totals: pmprof reads those of glibc"* ]]
}

@test "from the host, on containers: glibc, and jemalloc under a filter like Docker's" {
    root_with plain "$(target heap.c)" "${glibc_files[@]}"
    container plain plain . quiet
    run -0 --separate-stderr pmprof-heap stats --container "$id" --format json
    matches_glibc plain.log

    root_with filtered "$(target allocators.c -DUSE_jemalloc -static -l:libjemalloc_pic.a -lm)"
    # As in Docker's: what is not listed gets an error, and another processor's calls kill.
    allowed=$(cc -E -dM -include sys/syscall.h - </dev/null | sed -n 's/^#define __NR_\([^ ]*\).*/\1/p' |
        grep -vE 'personality|reboot|kexec|keyctl' | jq -Rnc '[inputs]')
    container filtered filtered ".linux.seccomp = {defaultAction: \"SCMP_ACT_ERRNO\",
        architectures: [\"SCMP_ARCH_X86_64\", \"SCMP_ARCH_X86\", \"SCMP_ARCH_X32\"],
        syscalls: [{names: $allowed, action: \"SCMP_ACT_ALLOW\"}, {names: [\"personality\"],
        action: \"SCMP_ACT_ALLOW\", args: [{index: 0, value: 8, op: \"SCMP_CMP_EQ\"}]}]}"
    grep -q '^Seccomp:.2' "/proc/$pid/status"
    run -0 --separate-stderr pmprof-heap stats --container "$id" --format json --allow-calls
    holds ".heap.in_use_bytes == $(grep '^{' filtered.log | jq .in_use)"
}

@test "the allocator is the one that malloc is bound to, and not one that is merely loaded" {
    for options in -pie '-no-pie -fno-pie'; do
        read -ra flags <<<"$options"
        program=$(target bound_malloc.c "${flags[@]}")
        start "$program" libtcmalloc_minimal.so.4
        stats
        holds '.heap | .allocator == "glibc" and .in_use_bytes > 40e6'
        start env LD_PRELOAD=libtcmalloc_minimal.so.4:libjemalloc.so.2 "$program"
        stats
        holds '.heap.allocator == "tcmalloc"'
    done
    start env LD_PRELOAD="$(target bound_malloc.c -shared -fPIC -DLIBRARY)" "$program"
    stats
    holds '.heap | .allocator == null and .in_use_bytes == null'
    start env LD_PRELOAD="$(target bound_malloc.c -shared -fPIC -DFORWARD)" "$program"
    stats
    holds '.heap | .allocator == "glibc" and .in_use_bytes > 40e6'
}
