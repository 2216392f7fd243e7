#!/usr/bin/env bats
# Code that is hard to unwind: assembly, moved and replaced code, fibers, and Go's other stacks.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

start_assembly() {
    [[ $HOSTTYPE == x86_64 ]] || skip "needs x86-64"
    start "$(target unwinding/assembly.c)" "$1"
    [[ $1 == by_r11 ]] || eventually has_state "$pid" S
}

# record_stacks SECONDS: the folded stacks of a recording, in stacks.txt.
record_stacks() {
    pmprof-once --pid "$pid" --duration "$1" --rate 300 --max-overhead 100 --type wall --format folded >stacks.txt
}

# samples REGEX: how many in stacks.txt match.
samples() {
    grep -E -- "$1" stacks.txt | awk '{ sum += $NF } END { print sum + 0 }'
}

# nearly_all AMONG WANTED: there are samples that match the first regex, and 97% match the second.
nearly_all() {
    enough() {
        record_stacks "$(slowed 0.3)" 2>/dev/null
        cat stacks.txt >>all.txt
        cp all.txt stacks.txt
        (($(samples "$1") >= 40))
    }
    : >all.txt
    eventually enough "$1"
    grep -E -- "$1" all.txt >stacks.txt
    ((100 * $(samples "$2") >= 97 * $(samples .))) || same "$(grep -Ev -- "$2" stacks.txt)" "$2"
}

# build_go OUTPUT FLAG...
build_go() {
    rm -f "$1"
    cp "$(go_program "${go-own}" switches "${@:2}")" "$1"
}

keeps_go_callers() {
    local callers='^runtime.goexit;runtime.main;main.main;main.repeat;' mode among wanted
    while read -r mode among wanted; do
        start ./switches "$mode" </dev/null
        nearly_all "$among" "$wanted"
        kill "$pid"
    done <<END
compute ;compute_in_c $callers.*;runtime.cgocall;runtime.asmcgocall;(.*;)?compute_in_c
sleep clock_nanosleep $callers.*;runtime.cgocall;runtime.asmcgocall;(.*;)?usleep;
callback ;compute_in_c $callers.*_Cfunc_call_back;.*;main.calledBack;.*;runtime.asmcgocall;
systemstack runtime.callers.func1 $callers.*;runtime.callers;runtime.systemstack;runtime.callers.func1
clock time.now; $callers.*;time.Now;(.*;)?time.now;
grow runtime.copystack ^runtime.goexit;main.grow.func1;(main.descend;)+runtime.morestack;runtime.newstack;
END
}

# bats test_tags=host-only
@test "a frame that is kept in a scratch register, or in one that a sleeper does not show" {
    start_assembly by_r11
    eventually shows "_start;*;main;enter;by_r11;spin 1"
    kill "$pid"
    start_assembly calls_by_rbx
    shows "_start;*;main;enter;calls_by_rbx;by_rbx;rest 1"
    # A call through a pointer cannot be told from the stale ones below it.
    start_assembly by_rbx
    stacks
    same "$output" "[incomplete];by_rbx;rest 1"
}

# bats test_tags=host-only
@test "a table that leaves out a push does not end the stack at the pushed word" {
    for mode in pushes_null pushes_function; do
        start_assembly "$mode"
        shows "_start;*;main;enter;$mode;rest 1"
    done
}

# bats test_tags=host-only
@test "a table that leads to the root by no call gives an incomplete stack" {
    start_assembly misleads
    for engine in native gdb attach; do
        stacks --engine "$engine"
        same "$output" "[incomplete];misleads;rest 1"
    done
}

# bats test_tags=host-only
@test "GDB finishes a stack that the native walk cannot, through binaries that it did not reach" {
    start_assembly by_jump
    stacks --engine native
    same "$output" "[incomplete];by_jump;rest 1"
    stacks --engine gdb
    [[ $output == "_start;__libc_start_main;"*"main;enter;by_jump;rest 1" ]]
}

@test "OpenSSL's AES-GCM" {
    need_commands openssl
    background openssl openssl speed -mr -seconds 60 -bytes 16384 -evp aes-128-gcm
    eventually grep -q '^+DT' openssl.log
    nearly_all . '^[^;]*;__libc_start_main;'
}

@test "code that was moved to anonymous memory or a memfd keeps its names, in a core too" {
    for mode in program-file libc-part libc-file program; do
        start "$(target unwinding/moved_code.c)" "$mode"
        eventually has_state "$pid" S
        shows "_start;__libc_start_main;*main;outer;between;inner;pause 1"
    done
    live=$output
    capture
    holds '.captures[0].threads[0].frames[1].module | endswith("/moved_code")'
    pmprof-heap core --pid "$pid" -o moved.core
    same "$(pmprof-once --core moved.core --format folded)" "$live"
}

# bats test_tags=host-only
@test "Node.js on large pages" {
    need_commands node
    start node --use-largepages=silent -e 'console.log("ready"); setInterval(() => {}, 1000)'
    eventually shows "*_start;*;node::Start;*;uv_run;uv__io_poll;*"
}

# bats test_tags=host-only
@test "two segments of code that share a page of the file" {
    need_commands ld.lld
    for link in -pie -no-pie; do
        start "$(target unwinding/moved_code.c "$link" -fuse-ld=lld -Wl,--section-start=.apart=0x4000000)"
        eventually has_state "$pid" S
        shows "_start;*;main;outer;between;inner;pause 1"
    done
}

@test "a library that takes another's address, path and inode has its own names and rules" {
    for id in sha1 none; do
        library=(unwinding/reload.c -shared -fPIC "-Wl,--build-id=$id")
        start "$(target unwinding/reload.c -ldl)" \
            "$(target "${library[@]}" -DWORK=first_work -DFRAME_BYTES=200)" \
            "$(target "${library[@]}" -DWORK=other_work -DFRAME_BYTES=900)"
        nearly_all usleep '^_start;.*;(load_first;.*run;first|load_second;.*run;other)_work;usleep'
        (($(samples first_work) > 0 && $(samples other_work) > 0))
        kill "$pid"
    done
}

# bats test_tags=host-only
@test "a Boost fiber's stack is whole, at rest and as it switches" {
    [[ -f /usr/include/boost/context/fiber.hpp ]] || skip "needs Boost.Context, which scripts/check --all installs"
    program=$(target unwinding/fiber.cc -lboost_context)
    start "$program"
    eventually has_state "$pid" S
    shows "make_fcontext;boost::context::detail::fiber_entry*;in_fiber;pause 1"
    start "$program" switch
    nearly_all . '^(_start;.*;main|make_fcontext;.*;in_fiber)[; ]'
}

@test "Go's callers are kept in C, on the system stack and in the vDSO" {
    need_commands go
    build_go switches
    keeps_go_callers
}

@test "so they are with conda-forge's newest Go" {
    [[ -n ${PMPROF_TEST_GUEST-} ]] || need_tool go-newest/bin/go
    go=newest build_go switches
    keeps_go_callers
}

@test "and in a stripped PIE under every engine, in a core, and in a Go library" {
    need_commands go
    build_go switches -buildmode=pie -ldflags=-s
    start ./switches sleep
    wanted='runtime.goexit;runtime.main;main.main;main.repeat;*;runtime.asmcgocall;*usleep;'
    has_callers() {
        # shellcheck disable=SC2053 # it is a pattern
        [[ $(pmprof-once "$@" --format folded) == *$wanted* ]]
    }
    for engine in native gdb attach; do
        eventually has_callers --pid "$pid" --engine "$engine"
    done
    core_has_callers() {
        rm -f go.core
        pmprof-heap core --pid "$pid" -o go.core && has_callers --core go.core
    }
    eventually core_has_callers
    kill "$pid"

    # GDB by itself would go on with what the system stack holds.
    build_go switches
    start ./switches systemstack
    on_system_stack() {
        stacks --engine attach
        grep 'runtime.callers.func1' <<<"$output" >stacks.txt
    }
    eventually on_system_stack
    grep -qE '^(runtime.goexit;runtime.main;main.main|\[incomplete\];runtime.systemstack);' stacks.txt
    kill "$pid"

    build_go switches.so -buildmode=c-shared
    start "$(target runtimes/switches/host.c -ldl)" ./switches.so
    wanted='runtime.goexit;*;main.computeInLibrary;main.repeat;*;runtime.asmcgocall;*compute_in_c'
    eventually has_callers --pid "$pid"
}
