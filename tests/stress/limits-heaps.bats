#!/usr/bin/env bats
# The limits of heap figures, the census and heap profiles, from both sides.
# shellcheck source=tests/stress/limits.bash
. "$BATS_TEST_DIRNAME/limits.bash"
# shellcheck source=tests/system/dotnet.bash
. "$BATS_TEST_DIRNAME/../system/dotnet.bash"

json=(--format json --max-pause 60)

@test "glibc's arenas" {
    MALLOC_ARENA_MAX=9999 extreme arenas 4096
    within 256 5 0 pmprof-heap stats --pid "$pid" --format json
    holds '.arenas | length == 4096' out
    MALLOC_ARENA_MAX=9999 extreme arenas 4097
    within 256 5 0 pmprof-once --pid "$pid" --engine native --format json
    holds '.captures[0].heap | .system_bytes == null and .rss_bytes > 0' out
    within 1536 5 1 pmprof-heap types --pid "$pid" "${json[@]}"
    warns 4096
}

@test "glibc's free lists" {
    while read -r blocks in_capture in_stats; do
        extreme holes "$blocks"
        within 128 2 0 pmprof-once --pid "$pid" --engine native --format json
        holds ".captures[0].heap.in_use_bytes $in_capture null" out
        within 128 30 0 pmprof-heap stats --pid "$pid" --format json
        holds ".heap.in_use_bytes $in_stats null" out
    done <<'END'
390000 != !=
19000000 == !=
21000000 == ==
END
}

@test "the memory of a census" {
    need_root
    extreme holes 10000000
    group=/sys/fs/cgroup/memory/limits-$RANDOM limit=memory.limit_in_bytes
    [[ -d ${group%/*} ]] || group=/sys/fs/cgroup/limits-$RANDOM limit=memory.max
    clean_up() { rmdir "$group"; }
    mkdir "$group"
    # shellcheck disable=SC2016 # they are the inner shell's
    inside=(sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$group")
    echo 720M >"$group/$limit"
    within 1024 10 0 "${inside[@]}" pmprof-heap leaks --pid "$pid" "${json[@]}"
    echo 600M >"$group/$limit"
    refuses 1 "is free here" "${inside[@]}" pmprof-heap leaks --pid "$pid" "${json[@]}"
}

@test "types in a census" {
    for case in 1048000:0 1100000:1; do
        extreme classes "${case%:*}"
        within 2048 30 0 pmprof-heap types --pid "$pid" "${json[@]}"
        same "$(grep -cF '[more types]' out)" "${case#*:}"
        holds "[.types[] | select(.name | test(\"^C|more\")).count] | add >= ${case%:*}" out
    done
}

@test "references and roots in show" {
    extreme fan 2000000
    within 512 5 0 pmprof-heap show "$(head -n 1 target.log)" --pid "$pid" "${json[@]}"
    holds '[.references, .referrers, .roots | length] == [1000, 1000, 20]
        and .reference_count == 2000000 and .referrer_count == 2000000 and .root_count > 30' out
}

# show_largest TYPE [OPTION...]
show_largest() {
    pmprof-heap list "$1" --pid "$pid" "${json[@]}" >listed
    within 1024 10 0 pmprof-heap show "$(jq -r '.objects | max_by(.size).address' listed)" --pid "$pid" "${@:2}"
}

@test "show of a managed object" {
    start_dotnet dotnet dotnet/giants.cs
    show_largest 'System.Int16[]' "${json[@]}"
    holds '.length == 10000000 and (.elements | length == 100)' out
    show_largest Wide "${json[@]}"
    holds '.fields | length == 4096' out
    show_largest System.String "${json[@]}"
    holds '.length == 10000000 and (.text | length == 65536)' out
    show_largest System.String
    grep -qE '"x{1000}[^x]' out
}

@test "a path of why, and the cycles that it folds" {
    while read -r period steps; do
        extreme chain 200000 "$period"
        within 1024 5 0 pmprof-heap why "$(head -n 1 target.log)" --pid "$pid" "${json[@]}"
        holds '.path | length == 1000' out
        within 1024 10 0 pmprof-heap why 24 --pid "$pid" "${json[@]}"
        holds "[.groups[].path | length] | max $steps" out
    done <<'END'
128 < 100
200 == 100
END
}

@test "groups of why" {
    extreme holders 3000
    within 512 5 0 pmprof-heap why 24 --pid "$pid" "${json[@]}"
    holds '.group_count >= 3000 and (.groups | length == 1000)' out
}

# dump STACKS: a profile of jemalloc's, with 20 frames in each stack.
dump() {
    awk -v stacks="$1" 'BEGIN {
        printf "heap_v2/1\n  t*: %d: %d [0: 0]\n", stacks, 64 * stacks
        for (i = 0; i < stacks; i++) {
            printf "@"
            for (depth = 0; depth < 20; depth++) printf " 0x55550000%04x", 2 * depth + int(i / 2 ^ (19 - depth)) % 2 + 1
            print "\n  t*: 1: 64 [0: 0]"
        }
        print "\nMAPPED_LIBRARIES:\n555500000000-555500010000 r-xp 00000000 00:00 0 /gone\n7ffc0000-7ffd0000 rw-p 00000000 00:00 0 [stack]" }'
}

@test "a jemalloc dump, and the dumps of a profile" {
    dump 780000 >large
    within 2048 30 0 pmprof-heap profile --dumps large --format folded
    same "$(awk '{ sum += $NF } END { print sum }' out)" $((64 * 780000))
    truncate -s 257M large
    refuses 1 "256 MiB" pmprof-heap profile --dumps large
    dump 100 >small
    for i in {1..2000}; do
        cp small "heap.7.$i.i$i.heap"
        touch -d "@$((1700000000 + i))" "heap.7.$i.i$i.heap"
    done
    within 128 5 0 pmprof-heap profile --dumps heap --format json
    holds '.dumps | length | . > 100 and . <= 256' out
}
