#!/usr/bin/env bats
# Whole stacks and names from any binary, under both snapshot engines.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# split PROGRAM: leaves it stripped as ./app, with its debug information in ./app.debug.
split() {
    objcopy --only-keep-debug "$1" app.debug
    strip -o app "$1"
    build_id=$(readelf -n app | awk '/Build ID/ { print $3 }')
}

named_with_lines() {
    start "$1" idle
    shift
    shows "*;idle_worker;await_job;pause 3*" "$@"
    capture "$@"
    holds '[.captures[0].threads[].frames[] | select(.function == "idle_worker")] |
        all(.line > 0 and (.file | endswith("threads.c")))'
}

@test "static or not, PIE or not, by bfd or lld, with or without frame pointers" {
    need_commands ld.lld
    for link in -pie -no-pie -static -static-pie; do
        for flags in "-fuse-ld=bfd -fno-omit-frame-pointer" -fuse-ld=lld; do
            # shellcheck disable=SC2086 # the flags are words
            start "$(target threads.c $link $flags)" idle
            shows "_start;*;main;*;settle;*pause 1*clone3;start_thread;idle_worker;await_job;*pause 3"
            kill "$pid"
        done
    done
}

@test "a stripped function is named by its start, wherever in it a thread is" {
    program=$(target threads.c)
    strip -o app "$program"
    address=$(nm "$program" | awk '$3 == "crunch" { sub(/^0*/, "", $1); print $1 }')
    start ./app mixed
    shows "*;app+0x$address 1*"
    record 0.5
    holds "[.captures[].threads[] | select(.name == \"spinner\") | .frames[0].function] | unique ==
        [\"app+0x$address\"]" recording.json
}

@test "inside a signal handler, on the same stack or another" {
    for flags in -fomit-frame-pointer -fno-omit-frame-pointer; do
        for mode in handler handler-on-other-stack; do
            start "$(target frames.c "$flags")" "$mode"
            shows "_start;*;main;*;interrupted;*<signal handler called>;on_alarm;rest;pause 1"
        done
    done
}

@test "inside the vDSO" {
    start "$(target frames.c)" vdso
    for engine in gdb native; do
        in_vdso() {
            capture --engine "$engine"
            holds '.captures[0].threads[0] | .complete and any(.frames[]; .function == "watch_clock")' ||
                exit
            holds '.captures[0].threads[0].frames[0].module == "[vdso]"' >/dev/null
        }
        eventually in_vdso
    done
}

@test "a fiber's stack ends at its entry, and the heap around it is not copied" {
    for flags in -fomit-frame-pointer -fno-omit-frame-pointer; do
        start "$(target frames.c "$flags")" fiber
        shows "__start_context;fiber_main;rest;pause 1"
    done
    printf '#!/bin/sh\nstat -Lc %%s /proc/$$/fd/* >%s/sizes\nexec gdb "$@"\n' "$PWD" >spy
    chmod +x spy
    capture --gdb ./spy
    (($(sort -n sizes | tail -n 1) < 8000000))
}

@test "5,000 frames deep" {
    start "$(target frames.c)" deep
    for engine in gdb native; do
        capture --engine "$engine"
        holds '.captures[0].threads[1] | .complete and
            ([.frames[] | select(.function == "dive")] | length) == 5000'
    done
}

@test "musl, without unwind tables, reaches main and the threads' roots, and marks what it inferred" {
    need_commands musl-gcc
    for flags in -fomit-frame-pointer -fno-omit-frame-pointer -static; do
        program=$(TARGET_CC=musl-gcc target frames.c "$flags")
        # Debian builds musl with tables, and Alpine does not.
        objcopy -R .eh_frame -R .eh_frame_hdr "/usr/lib/$HOSTTYPE-linux-musl/libc.so" "${musl_loader##*/}"
        loader=("./${musl_loader##*/}")
        if [[ $flags == -static ]]; then
            objcopy -R .eh_frame -R .eh_frame_hdr -R .debug_frame "$program" app
            loader=() program=./app
        fi
        start "${loader[@]}" "$program" in-libc
        shows "*;main;*in_libc;rest;pause*"
        shows "*;await_condition;pthread_cond_*"
        record 1.5 --rate 300
        holds '[.captures[].threads[]] | (map(select(.complete)) | length) > 0.99 * length and
            all(.frames | length < 30) and any(.[].frames[]; .inferred)' recording.json
        holds '[.captures[].threads[2] | select(.complete)] |
            all([.frames[] | select(.function == "use_libc")] | length == 1)' recording.json
        kill "$pid"
        start "${loader[@]}" "$program" handler
        shows "*;main;*;interrupted;*<signal handler called>;on_alarm;rest;pause*"
    done
}

@test "debug information by build ID in --debug-dir, compressed" {
    split "$(target threads.c)"
    mkdir -p "debug/.build-id/${build_id:0:2}"
    objcopy --compress-debug-sections app.debug "debug/.build-id/${build_id:0:2}/${build_id:2}.debug"
    rm app.debug
    named_with_lines ./app --debug-dir debug
    shows "*;app+0x*"
}

@test "by debuglink, and never from a file of another build" {
    for flags in -Wl,--build-id -Wl,--build-id=none; do
        split "$(target threads.c "$flags")"
        objcopy --add-gnu-debuglink=app.debug app
        named_with_lines ./app
        objcopy --only-keep-debug "$(target threads.c "$flags" -O1)" app.debug
        shows "*;app+0x*;pause 3*"
        kill "$pid"
        rm app
    done
}

@test "shared out by dwz" {
    need_commands dwz
    cp "$(target threads.c)" app
    cp "$(target threads.c -DOTHER -fno-omit-frame-pointer)" other
    dwz -m common.debug -M "$PWD/common.debug" app other
    named_with_lines ./app
    # A link to a pipe must not hang anything. The symbols are still there.
    rm common.debug
    mkfifo common.debug
    shows "*;idle_worker;pause 3*"
}

@test "names only in .gnu_debugdata" {
    split "$(target threads.c)"
    strip --strip-debug app.debug
    xz app.debug
    objcopy --add-section .gnu_debugdata=app.debug.xz app
    start ./app idle
    shows "*;idle_worker;pause 3*"
}

@test "from debuginfod, when DEBUGINFOD_URLS is set" {
    need_commands debuginfod
    need_namespaces
    split "$(target threads.c)"
    mkdir served
    mv app.debug served
    start ./app idle
    # This debuginfod listens on every address, so it gets a network with loopback alone.
    run -0 unshare --net bash -c "ip link set lo up
        debuginfod -d :memory: -p 8002 -F served >server.log 2>&1 3>&- &
        export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$PWD/cache
        until curl -sf -o /dev/null \$DEBUGINFOD_URLS/buildid/$build_id/debuginfo; do
            ((SECONDS < 60)) || exit; sleep 0.1; done
        for engine in gdb native; do pmprof-once --pid $pid --engine \$engine --format folded; done
        kill -KILL \$!"
    same "$(grep -c ';idle_worker;await_job;pause 3' <<<"$output")" 2
}

@test "a binary and a library that were deleted or upgraded, with and without privilege" {
    need_root
    cp "$(target plugin.c -shared -fPIC -DWAIT=old_wait)" libplugin.so
    cc -O2 -o app "$top/tests/targets/plugin.c" -L. -lplugin
    make_public app libplugin.so "$PMPROF_BUILD/pmprof-once"
    LD_LIBRARY_PATH=$public start setpriv --reuid 65534 --regid 65534 --clear-groups "$public/app"
    rm "$public/app" "$public/libplugin.so"
    cp "$(target plugin.c -shared -fPIC -DWAIT=new_wait)" "$public/libplugin.so"
    shows "_start;*;main;plugin_run;old_wait;pause 1"
    for engine in gdb native; do
        run -0 as_nobody "$public/pmprof-once" --pid "$pid" --engine "$engine" --format folded
        [[ $output == "_start;"*";main;plugin_run;old_wait;pause 1" ]]
    done
}

@test "generated code is crossed by frame pointer; without a map, the log says how to get one" {
    start "$(target generated.c)"
    shows "_start;*;main;?jit?;callback;pause 1"
    [[ $stderr == *"no perf map"*"/tmp/perf-PID.map"* ]]
}

@test "--kernel adds the kernel's frames, or without privilege the system call and wait channel" {
    need_root
    make_public "$PMPROF_BUILD/pmprof-once" "$(target threads.c)"
    start setpriv --reuid 65534 --regid 65534 --clear-groups "$public/threads" mixed
    for engine in gdb native attach; do
        stacks --engine "$engine" --kernel
        [[ $output == *";await_job;pause;entry_SYSCALL"*"sys_pause_[k] 3"* ]]
        [[ $(grep crunch <<<"$output") != *"_[k]"* ]]
    done
    run -0 as_nobody "$public/pmprof-once" --pid "$pid" --kernel --format folded
    [[ $output == *";await_job;pause;sys_pause_[k];"*"_[k] 3"* ]]
}

@test "debug information that nests without end, or repeats one list, is read in bounds" {
    for flags in -DNESTED -DREPEATED; do
        start "$(target hostile_dwarf.S "$flags" -g0)"
        eventually has_state "$pid" S
        stacks --engine native
        [[ $output == *";main;pause 1" ]]
    done
}
