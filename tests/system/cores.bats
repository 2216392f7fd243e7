#!/usr/bin/env bats
# Core files: from the kernel, from gcore and from pmprof-heap core.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

need_kernel_cores() {
    [[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]] ||
        skip "needs the kernel to write plain core files"
    ulimit -Sc unlimited
}

is_at_rest() {
    ! grep -h ^State: "/proc/$pid"/task/*/status | grep -qv sleeping
}

# settle COMMAND...: starts a target that will not move again.
settle() {
    start "$@"
    eventually is_at_rest
}

# abort_into FILE: ends $pid, and keeps the kernel's core.
abort_into() {
    kill -ABRT "$pid"
    wait "$pid" || true
    mv core* "$1"
}

gcore_into() {
    gdb -nx -batch -iex 'set auto-solib-add off' -p "$pid" -ex "gcore $1" >gdb.log 2>&1
}

# from_core FILE OPTION...: JSON in $output.
from_core() {
    run -0 --separate-stderr pmprof-once --format json --core "$@"
}

# poke FILE OFFSET SIZE NUMBER, and peek FILE OFFSET SIZE
poke() {
    local i
    for ((i = 0; i < $3; i++)); do printf '%b' "\\x$(printf %02x $(($4 >> 8 * i & 255)))"; done |
        dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

peek() {
    od -An -j "$2" -N "$3" -t "u$3" "$1" | tr -d ' '
}

# values_in CORE EXPRESSION...: what GDB prints for them, as numbers on a line.
values_in() {
    local expression commands=()
    for expression in "${@:2}"; do commands+=(-ex "print/d $expression"); done
    gdb -nx -batch "${commands[@]}" "$(target cores.c)" "$1" 2>&1 | sed -n 's/^\$[0-9]* = //p' | xargs
}

# is_small CORE: in its apparent size, and so on the disk. Most of that is the binaries.
is_small() {
    (($(stat -c %s "$1") < 100 << 20))
}

# On AArch64, the kernel has set a sleeper's pc back by the time of a core.
stacks_and_heap='.captures[0] | {pid, program, stacks: [.threads[] | {tid, experiments, complete, frames} | del(.frames[0].address)],
    heap: (.heap | {allocator, arenas, system_bytes, in_use_bytes, free_bytes})}'

@test "every kind of core gives the stacks and heap figures of the live process" {
    need_kernel_cores
    PMPROF_EXPERIMENT=B MALLOC_ARENA_MAX=1 settle "$(target heap.c)" quiet
    capture --engine native
    expected=$(jq -c "$stacks_and_heap" <<<"$output")
    holds '.captures[0] | .heap.in_use_bytes > 0 and (.threads | length == 4 and all(.complete))'
    pmprof-heap core --pid "$pid" -o own
    gcore_into by-gdb
    # Or the kernel may give the signal to another thread than the first.
    eventually is_at_rest
    abort_into by-kernel
    for file in own by-gdb by-kernel; do
        for engine in gdb native; do
            from_core "$file" --engine "$engine"
            same "$stderr" ""
            same "$(jq -c "$stacks_and_heap" <<<"$output")" "$expected"
            holds ".captures[0] | .engine == \"$engine\" and .pause_us == null and all(.threads[]; .state == null)"
        done
    done
    holds ".captures[0] | .signal == {number: 6, name: \"SIGABRT\", tid: $pid, address: null} and
        .time_us == null and .heap.rss_bytes == null and [.threads[].name] == [\"heap\", null, null, null]"
    echo "$output" >saved.json
    run -0 pmprof-heap stats --core by-kernel --format json
    [[ $output == *"\"in_use_bytes\": $(jq .heap.in_use_bytes <<<"$expected"),"* ]]
    for format in text folded svg html pprof speedscope pt-pmp; do
        pmprof-once --core by-kernel --engine native --group-by thread --format "$format" | gzip -cdf |
            grep -aq fragment_own_arena
    done
    same "$(pmprof-report saved.json --format folded)" "$(pmprof-once --core by-gdb --format folded)"
    from_core own --engine native
    holds '.captures[0] | .signal == null and .time_us > 0 and .heap.rss_bytes > 0 and all(.threads[]; .name == "heap")'
}

@test "the census of a core is that of the live process" {
    need_kernel_cores
    answers() {
        for verb in types leaks; do
            pmprof-heap "$verb" "$@" --format json | jq -c 'del(.pause_us, .process_bytes, .uncovered_bytes)'
        done
    }
    for source in census/leaks.c census/objects.cc; do
        settle "$(target "$source")"
        expected=$(answers --pid "$pid")
        [[ $expected == *@(shop::Session|\"count\":[1-9])* ]]
        gcore_into by-gdb
        abort_into by-kernel
        same "$(answers --core by-gdb)" "$expected"
        same "$(answers --core by-kernel)" "$expected"
    done
}

@test "a crash shows its signal and its thread first, after a wild call or an overflow too" {
    need_kernel_cores
    while IFS='|' read -r mode expected; do
        run -139 "$(target crash.c)" "$mode" </dev/null
        run -0 pmprof-once --core core* --engine native
        # shellcheck disable=SC2053 # it is a pattern
        [[ $output == *"Signal: SIGSEGV in thread "$expected && $output != *incomplete* ]]
        rm core*
    done <<'END'
store|*, at address 0x123??1 thread: [0-9]*#0   store_wildly at *crash.c:*bystander*
call|*, at address 0x0??1 thread: *#0   ?unknown??  #1   call_wildly*
overflow-thread|*#0   recurse*#200 recurse*start_thread*
overflow-first|*#0   recurse*#200 recurse*overflow_first*_start*
END
}

@test "a binary that is missing or different gives a message and no names, until --root or --executable" {
    cp "$(target plugin.c -shared -fPIC -DWAIT=inside_wait)" libplugin.so
    cc -O2 -o app "$top/tests/targets/plugin.c" -L. -lplugin -Wl,-rpath,"$PWD"
    settle ./app
    gcore_into plain
    mkdir root
    cp -L --parents "$PWD"/{app,libplugin.so} "$(grep -om1 '/.*/libc.so.6' "/proc/$pid/maps")" root
    # The process lives on with its files open, and is not asked for them.
    rm libplugin.so
    cp "$(target plugin.c -shared -fPIC -DWAIT=outside_wait)" libplugin.so
    from_core plain
    [[ $stderr == *"libplugin.so: it is a different file, with build ID"*--root* && $stderr != *"perf map"* ]]
    [[ $output == *"[libplugin.so]"* && $output != *side_wait* ]]
    from_core plain --root root
    [[ $stderr == "" && $output == *inside_wait* ]]

    mv "root$PWD/app" moved
    for substitute in "ln -s $PWD/app" "ln -s ../../../../../../../..$PWD/app" mkfifo true; do
        $substitute "root$PWD/app"
        from_core plain --root root --engine native
        [[ $stderr == *"cannot use root$PWD/app: "*--executable* && $output != *'"main"'* ]]
        holds '.captures[0].heap.in_use_bytes == null'
        rm -f "root$PWD/app"
    done
    run -1 pmprof-heap types --core plain --root root
    [[ $output == *"cannot use"*"the core's program"* ]]
    from_core plain --root root --executable moved
    [[ $stderr == "" && $output == *'"main"'* ]]
}

@test "a binary without a build ID is checked by its headers and its age" {
    cp "$(target crash.c -Wl,--build-id=none)" app
    settle ./app kinds
    gcore_into plain
    from_core plain --engine native
    [[ $stderr == "" && $output == *'"kinds"'* ]]
    touch -d tomorrow app
    from_core plain --engine native
    [[ $stderr == *"changed since the core"* && $output != *'"kinds"'* ]]
    from_core plain --engine native --executable "$(target crash.c -O0 -Wl,--build-id=none)"
    [[ $stderr == *"other ELF headers"* && $output != *'"kinds"'* ]]
}

@test "a binary whose header is not in the core is checked by its dynamic section" {
    need_kernel_cores
    cp -p "$(target crash.c)" app
    settle ./app kinds
    echo 3 >"/proc/$pid/coredump_filter"
    abort_into plain
    from_core plain --engine native
    [[ $stderr == "" && $output == *'"kinds"'* ]]
    cp "$(target crash.c -O0)" app
    touch -d yesterday app
    from_core plain --engine native
    [[ $stderr == *"nor the same dynamic section"* && $output != *'"kinds"'* ]]
}

@test "what is no whole core of this architecture gets its own message" {
    start "$(target heap.c -static)" frantic
    gcore_into good
    head -c 100000 good >short
    head -c 30 good >stub
    head -c 1000 good | gzip >packed
    head -c 1000 good | xz >packed.xz
    : >empty
    mkfifo pipe
    cp good narrow && poke narrow 4 1 1
    cp good foreign && poke foreign 18 2 243
    cp good scrambled && poke scrambled $(($(peek good 72 8) + 4)) 4 0x7fffffff
    # The header at 120 is that of the first piece of memory.
    cp good wrapped && poke wrapped $((120 + 16)) 8 -$(($(peek good $((120 + 40)) 8) + 8))
    cp good doubled && poke doubled $((120 + 8)) 8 0 && poke doubled $((120 + 16)) 8 $((1 << 60))
    for field in 32 40; do poke doubled $((120 + field)) 8 "$(stat -c %s good)"; done
    while IFS='|' read -r file expected; do
        run -1 pmprof-once --core "$file"
        [[ $output == *"$expected"* ]]
    done <<END
short|short is cut short
stub|stub is cut short
packed|gzip -d
packed.xz|xz -d
empty|is empty
pipe|not a regular file
.|not a regular file
absent|No such file
narrow|32-bit
foreign|another architecture
scrambled|notes are damaged
wrapped|past the end of memory
doubled|its segments overlap
gdb.log|not a core file
$(target heap.c -static)|a program or library
END
    for options in "--pid 1" "--duration 1" "--type cpu" "--engine attach" "--db x.db" --allow-calls "-- true"; do
        # shellcheck disable=SC2086 # they are words
        run -2 pmprof-once --core good $options
    done
    run -2 pmprof-heap types --pid "$pid" --root .

    # Empty entries push the real segments past what the ELF header can count.
    size=$(stat -c %s good) count=$(peek good 56 2)
    { cat good && head -c $((64 + 70000 * 56)) /dev/zero && tail -c +65 good | head -c $((count * 56)); } >wide
    poke wide 32 8 $((size + 64)) && poke wide 40 8 "$size" && poke wide 56 2 0xffff
    poke wide $((size + 44)) 4 $((70000 + count))
    run -0 pmprof-once --core wide --engine native
    [[ $output == *frantic* ]]
    same "$output" "$(pmprof-once --core good --engine native)"
}

@test "core writes a private, sparse file with all kinds of memory, and the process runs on" {
    settle "$(target crash.c)" kinds
    echo 0 >"/proc/$pid/coredump_filter"
    echo old >out
    ln out other-name
    umask 0
    run -0 pmprof-heap core --pid "$pid" -o out
    [[ $output == *"MADV_DONTDUMP"*"Wrote out"*"Process $pid was stopped for "[0-9]* ]]
    is_left_alone "$pid"
    same "$(stat -c %a out) $(cat other-name)" "600 old"
    same "$(grep -aoE 'mark-[a-z]+' out | sort -u | xargs)" "mark-memfd mark-shared mark-sparse"
    (($(stat -c '%s - %b * %B' out) > 15 << 20))
    [[ $(gdb -nx -batch -iex 'set auto-solib-add off' -ex 'info threads' -c out 2>&1) == *"LWP $pid"* ]]
}

@test "a core has what lies on both sides of a guard page within a mapping" {
    settle "$(target crash.c)" guarded
    ! grep -q "no guard" target.log || skip "needs Linux 6.13"
    pmprof-heap core --pid "$pid" -o out
    grep -q mark-before-and-after out
}

@test "reserved address space takes no room in a core, with PAGEMAP_SCAN or without" {
    for mode in terabytes gigabytes; do
        settle "$(target cores.c)" "$mode"
        kernel=()
        [[ $mode == terabytes ]] || kernel=("$(target deny.c)" ioctl)
        "${kernel[@]}" pmprof-heap core --pid "$pid" -o out
        is_small out
        (($(awk '/^VmPTE/ { print $2 }' "/proc/$pid/status") < 1024))
        same "$(values_in out 'forbidden[reservation / 2]' 'scattered[reservation / 4]' \
            'scattered[reservation / 2 + '{0,2998}' * 4096]' 'scattered[reservation - 1]')" "1 0 2 2 3"
        same "$(grep -aoE 'run-[0-9]+\.' out | sort -u | wc -l)" 1500
        pmprof-heap types --core out -o types.json
        holds '.bytes > 64 * 1024 * 1024' types.json
        pmprof-heap leaks --core out -o leaks.json
        holds '.count == 0' leaks.json
        [[ $mode == terabytes ]] || continue
        pmprof-heap leaks --pid "$pid" -o live.json
        holds '.count == 0' live.json
    done
}

@test "a core has what others wrote to shared memory, and allocates none of its holes" {
    need_root
    settle "$(target cores.c)" share
    places=('shared[0]' 'shared[1L << 39]' 'memfd[1L << 39]' 'file[256 << 20]' 'file[512 << 20]')
    resident=$(grep RssShmem "/proc/$pid/status")
    run -0 --separate-stderr pmprof-heap core --pid "$pid" -o out
    same "$stderr" ""
    is_small out
    same "$(values_in out "${places[@]}")" "1 2 3 4 5"
    run -0 with_only sys_ptrace,dac_override pmprof-heap core --pid "$pid" -o out
    [[ $output == *"shared memory that the process has not touched"*CAP_CHECKPOINT_RESTORE* ]]
    same "$(values_in out "${places[@]}")" "1 0 3 4 5"
    same "$(grep RssShmem "/proc/$pid/status")" "$resident"
}

@test "what pmprof has no memory for goes straight to the core" {
    need_namespaces
    settle "$(target cores.c)" fill
    sed 's/^MemAvailable:.*/MemAvailable: 32768 kB/' /proc/meminfo >meminfo
    unshare --mount sh -c "mount --bind meminfo /proc/meminfo && pmprof-heap core --pid $pid -o out"
    same "$(values_in out 'dense['{0..15}' * 1048576 + 999999]')" "$(echo {97..112})"
}

others_read_a_core() {
    program=$(target cores.c -fno-omit-frame-pointer)
    settle "$program" threads
    pmprof-heap core --pid "$pid" -o first
    pmprof-heap core --pid "$pid" -o out
    # shellcheck disable=SC2016 # they are GDB's
    if [[ $HOSTTYPE == x86_64 ]]; then vector='$ymm9.v4_int64'; else vector='$v9.d.s'; fi
    run -0 gdb -nx -batch -ex 'thread apply all -ascending bt' -ex 'info sharedlibrary' \
        -ex 'thread apply all -ascending -q print own_number' -ex 'thread 3' -ex "print $vector" "$program" out
    [[ $output == *"cores threads'"*" main "*write_for_ever*" writer "*clone*hold_vector*clone*Yes*libc.so.6* ]]
    [[ $output == *"= 11"*"= 22"*"= 33"* && $output != *@(warning: [^0-9]*xstate|Backtrace stopped|\?\? \(\))* ]]
    [[ $(uname -m) != x86_64 ]] || ! grep -qw avx /proc/cpuinfo || [[ $output == *"{11, 12, 13, 14}"* ]]
    is_at_rest
    need_commands eu-stack
    run -0 eu-stack --core out --executable "$program"
    [[ $output == *" main"*_start*write_for_ever*writer*start_thread*hold_vector*start_thread* ]]
}

@test "GDB and eu-stack read a core, with a thread whose write was cut short and is being finished" {
    others_read_a_core
}

@test "and with one that was not stopped and has frame pointers" {
    TIMED_WRITE=1 others_read_a_core
}

@test "core refuses beforehand for the pause, the space, or a path that is no file" {
    settle "$(target crash.c)" kinds
    switches=$(grep ctxt "/proc/$pid/status")
    run -1 pmprof-heap core --pid "$pid" -o out --max-pause 1ms
    [[ $output == *"would stop process $pid for about "*--max-pause* && ! -e out ]]
    ln -s victim link
    mkfifo pipe
    for path in link pipe . absent/out; do
        run -1 pmprof-heap core --pid "$pid" -o "$path"
    done
    [[ -L link && -p pipe && ! -e victim ]]
    run -2 pmprof-heap core --pid "$pid"
    need_namespaces
    mkdir small
    run -1 unshare --mount sh -c "mount -t tmpfs -o size=1m none small && pmprof-heap core --pid $pid -o small/out"
    [[ $output == *"needs up to "*"has 1 MiB free"* ]]
    same "$(grep ctxt "/proc/$pid/status")" "$switches"
}

@test "when a core cannot be written, overruns or loses pmprof, the old file stays and the process runs on" {
    start "$(target threads.c)" idle
    service=$pid
    mkdir here
    echo old >here/out
    is_unharmed() {
        eventually is_left_alone "$service"
        same "$(ls -A here) $(cat here/out)" "out old"
    }
    # held_up COMMAND...: GDB runs these once pmprof has the process stopped.
    held_up() {
        ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 gdb -nx -batch -readnever -ex 'handle SIG64 nostop noprint' \
            -ex 'break pm_page_writer_copy' -ex run -ex "shell grep State /proc/$service/status" "$@" \
            --args pmprof-heap core --pid "$service" -o here/out --max-pause "$limit"
    }
    run -1 sh -c "trap '' XFSZ; ulimit -f 100; exec pmprof-heap core --pid $service -o here/out"
    [[ $output == *"cannot write the core"*"File too large"* ]]
    is_unharmed
    limit=1s run held_up -ex 'shell sleep 1' -ex continue
    [[ $output == *"tracing stop"*"given up at --max-pause"* ]]
    is_unharmed
    limit=1h run held_up -ex kill
    [[ $output == *"tracing stop"*killed* ]]
    is_unharmed
}

@test "a container's core, taken from the host, is whole when the container is gone" {
    root_with root "$(target census/objects.cc -static-libstdc++ -static-libgcc)" "${glibc_files[@]}" \
        "/lib/$HOSTTYPE-linux-gnu/libm.so.6"
    objcopy --only-keep-debug root/app root/app.debug
    objcopy --strip-all --add-gnu-debuglink=root/app.debug root/app
    container shop root .
    eventually is_at_rest
    capture --engine native
    expected=$(jq -c "$stacks_and_heap" <<<"$output")
    [[ $expected == *objects.cc* ]]
    types=$(pmprof-heap types --pid "$pid" --format json | jq -c .types)
    with_only sys_ptrace,dac_override,kill pmprof-heap core --container "$id" -o out
    runc delete --force "$id"
    rm -r root
    mkdir nothing
    from_core out --root nothing
    same "$stderr" ""
    same "$(jq -c "$stacks_and_heap" <<<"$output")" "$expected"
    same "$(pmprof-heap types --core out --format json | jq -c .types)" "$types"
}
