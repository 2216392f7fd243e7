#!/usr/bin/env bats
# The daemon's symbol cache, and large debug information in a recording.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

cache=pmprof-symbols

# wake [OPTION...]: one wake on $pid, with its stacks in $output.
wake() {
    rm -f default.db*
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 1 "$@"
    run -0 --separate-stderr pmprof-report --type wall --format folded
}

frames() {
    sql "$1" 'SELECT address, function, file, line, flags FROM frames ORDER BY 1, 2, 3, 4, 5'
}

# A wake gives the very frames that pmprof-once does, which has no cache.
wake_is_right() {
    [[ -e once.db ]] || pmprof-once --pid "$pid" --engine native --db once.db >/dev/null
    wake
    has_rows once.db "SELECT 1 FROM frames WHERE file LIKE '%/targets/%' AND line > 0"
    same "$(frames default.db)" "$(frames once.db)"
}

# A file that is written anew has another inode.
inodes() {
    stat -c '%n %i %s' "$cache"/*
}

# Overwrites a file's .debug_info, and leaves no other trace in it.
spoil_dwarf() {
    local offset
    [[ $(stat -c %W "$1") != 0 ]] || skip "needs a file system with times of birth"
    offset=$(readelf -SW "$1" 2>/dev/null | sed -n 's/.* \.debug_info *PROGBITS *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
    touch -r "$1" stamp
    dd if=/dev/zero of="$1" bs=1 seek=$((0x$offset)) count=64 conv=notrunc status=none
    touch -r stamp "$1"
}

# split_off_dwarf PROGRAM: leaves a stripped copy in program, and its debug file in program.debug.
split_off_dwarf() {
    objcopy --only-keep-debug "$1" program.debug
    objcopy --strip-debug --add-gnu-debuglink program.debug "$1" program
}

start_stripped() {
    split_off_dwarf "$(target large_debug.c)"
    start ./program
}

@test "a later wake names frames from a private cache, without reading DWARF" {
    start_stripped
    wake_is_right
    same "$(stat -c %a "$cache" "$cache"/* | uniq | xargs)" "700 600"
    before=$(inodes)
    spoil_dwarf program.debug
    wake_is_right
    same "$(inodes)" "$before"
    rm -r "$cache"
    wake
    [[ $output == *serve* && $output != *await_job* ]]
}

@test "a debug file that is installed later improves the names, and its removal is heeded" {
    start_stripped
    mv program.debug elsewhere
    wake
    [[ $output == *serve* && $output != *await_job* ]]
    cp elsewhere program.debug
    wake_is_right
    rm program.debug
    wake
    [[ $output != *await_job* ]]
}

@test "a program with another's build ID, size and time does not lend it its names" {
    program=$(target large_debug.c)
    sed 's/await_job/forged_it/g' "$program" >forgery
    chmod +x forgery
    touch -r "$program" forgery
    start ./forgery
    wake
    [[ $output == *forged_it* ]]
    start "$program"
    wake_is_right
}

@test "a damaged cache changes no name, and is written anew" {
    start "$(target large_debug.c)"
    wake_is_right
    # In the first block, in the table, and by truncation.
    for place in 20 -20 cut; do
        for file in "$cache"/*; do
            size=$(stat -c %s "$file")
            if [[ $place == cut ]]; then
                truncate -s $((size / 2)) "$file"
            else
                printf damage | dd of="$file" bs=1 seek=$(((size + place) % size)) conv=notrunc status=none
            fi
        done
        before=$(inodes)
        wake_is_right
        same "$(comm -12 <(echo "$before") <(inodes))" ""
    done
}

@test "a cache that is locked, open to others, or a link is not written to" {
    start "$(target large_debug.c)"
    mkdir "$cache"
    exec {lock}<"$cache"
    flock "$lock"
    wake_is_right
    exec {lock}<&-
    chmod 777 "$cache"
    wake_is_right
    chmod 700 "$cache"
    mv "$cache" other
    ln -s other "$cache"
    wake_is_right
    same "$(ls -A other)" ""
}

@test "a read-only cache is read, and a full disk does no harm" {
    need_root
    start "$(target large_debug.c)"
    wake_is_right
    for mount in "--bind -o ro $cache" "-t tmpfs -o size=4k,mode=700 none"; do
        rm default.db*
        unshare --mount sh -c "mount $mount $cache"' && exec "$@"' - pmprof-daemon --pid "$pid" "${brisk[@]}" --count 2
        same "$(frames default.db)" "$(frames once.db)"
    done
}

@test "the cache keeps within half of --max-db-size, and evicts only what is out of use" {
    start "$(target large_debug.c)"
    filler=$cache/$(printf %064d 0)
    mkdir "$cache"
    truncate -s 8M "$filler" "$cache/stranger"
    wake --max-db-size 16M
    [[ $output == *await_job* ]]
    same "$(find "$cache" -type f | wc -l)" 2
    touch -d '2 hours ago' "$filler" "$cache/stranger"
    wake --max-db-size 16M
    [[ ! -e $filler && -e $cache/stranger ]]
    (($(find "$cache" -type f | wc -l) > 1))
}

@test "inlined C++ has the same frames from the cache" {
    start "$(target inlining.cc)"
    wake_is_right
    before=$(inodes)
    wake_is_right
    same "$(inodes)" "$before"
}

@test "after a second miss, code that has never been sampled is in the cache too" {
    split_off_dwarf "$(target frames.c -falign-functions=4096)"
    for mode in deep handler; do
        start ./program "$mode"
        wake
    done
    start ./program handler-on-other-stack
    pmprof-once --pid "$pid" --engine native --db once.db >/dev/null
    spoil_dwarf program.debug
    wake_is_right
}

@test "the type of an experiment's variable is read once" {
    echo 'int arm = 42;' >arm.c
    cc -g -I"$top/include" -pthread -o whole "$top/tests/targets/large_debug.c" arm.c
    split_off_dwarf whole
    start ./program
    wake --experiment-var arm
    spoil_dwarf program.debug
    wake --experiment-var arm
    same "$(sql default.db 'SELECT DISTINCT experiments FROM v_samples')" '["42"]'
}

# Its debug information unpacks to 128 MiB.
large_program() {
    target large_debug.c -DPADDING=134217728 -Wl,--compress-debug-sections=zlib
}

@test "a recording reads large debug information after its last capture" {
    start "$(large_program)"
    program=$pid
    background recorder pmprof-once --pid "$program" --duration 1h --type wall -o recording.json
    eventually has_slept_often "$pid"
    # AddressSanitizer's own memory would count.
    [[ -n $PMPROF_SANITIZE ]] || (($(awk '/^VmHWM/ { print $2 }' "/proc/$pid/status") < 100000))
    # The names do not depend on the process either.
    kill "$program"
    wait "$pid"
    holds '.captures | length > 5 and all(.threads[0].frames | any(.function == "await_job" and .line > 0))' recording.json
}

has_slept_often() {
    (($(awk '/^voluntary_ctxt_switches/ { print $2 }' "/proc/$1/status") > 100))
}
