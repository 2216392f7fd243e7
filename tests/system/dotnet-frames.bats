#!/usr/bin/env bats
# Managed frames of real .NET runtimes, live and in cores.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"
# shellcheck source=tests/system/dotnet.bash
. "$BATS_TEST_DIRNAME/dotnet.bash"

# managed_frames: those of Main's stack, from folded stacks on standard input.
managed_frames() {
    grep -F Shop.Program::Main | tr ';' '\n' | grep -E '::|^\['
}

# Compiled, generic, nested, precompiled, explicit, asynchronous and dynamic methods.
are_all_named() {
    local frames name
    frames=$(managed_frames <<<"$output") || return
    # shellcheck disable=SC2016 # the backticks are .NET's
    for name in 'Shop.Cart`1[System.Int64]::Add' 'Shop.Program+<>c__DisplayClass3_0::<Main>b__0' \
        'Shop.Cart`1+Line`1[System.__Canon,System.Collections.Generic.KeyValuePair`2[System.Double,System.__Canon]]::.ctor' \
        'System.Collections.Generic.List`1[System.__Canon]::Sort' \
        'Shop.Cart`1[System.__Canon]::System.IComparable<Shop.Cart<T>>.CompareTo' \
        'Shop.Program+<Weigh>d__2::MoveNext' "dynamicClass::${dynamic-Größe}" System.Threading.Thread::Sleep; do
        grep -qxF "$name" <<<"$frames" || same "$frames" "$name" || return
    done
    [[ $'\n'$frames != *$'\n['* ]] || same "$frames" "no frame without a name"
}

is_asleep() {
    stacks --engine native
    [[ $output == *Thread::Sleep*futex* ]]
}

# start_names RUNTIME [DYNAMIC-METHOD]
start_names() {
    start_dotnet "$1" runtimes/Names.cs "${@:2}"
    eventually is_asleep
}

from_core() {
    run -0 --separate-stderr pmprof-once --core "$@" --engine native --format folded
}

@test "every engine names every kind of method, with no variable set" {
    for runtime in dotnet dotnet-8; do
        DOTNET_EnableDiagnostics=0 start_names "$runtime"
        for engine in native gdb attach; do
            stacks --engine "$engine"
            are_all_named
            same "$stderr" ""
        done
    done
}

@test "a method that was recompiled within its loop appears once, under its caller" {
    for runtime in dotnet dotnet-8; do
        start_dotnet "$runtime" runtimes/Loop.cs
        eventually is_asleep
        for engine in native gdb; do
            stacks --engine "$engine"
            [[ $output == *[^n]";Loop::Main;Loop::Caller;Loop::Inner;Loop::Rest;"* && $output != *incomplete* ]]
        done
    done
}

@test "the names are those of the perf map" {
    need_namespaces
    # The runtime gives its map up at a name that is not ASCII.
    dynamic=Emitted
    for runtime in dotnet dotnet-8; do
        DOTNET_PerfMapEnabled=3 DOTNET_ReadyToRun=0 start_names "$runtime" "$dynamic"
        are_all_named
        by_library=$(managed_frames <<<"$output")
        # With a helper that cannot run, the map is all that there is.
        mkdir -p alone
        cp "$PMPROF_BUILD/pmprof-once" alone
        printf '#!/bin/sh\n' >alone/pmprof-dac
        run -0 --separate-stderr alone/pmprof-once --pid "$pid" --engine native --format folded
        rm -f "/tmp/perf-$pid.map" "/tmp/perfinfo-$pid.map"
        [[ $stderr == *"only a perf map"* ]]
        same "$(managed_frames <<<"$output")" "$by_library"
    done
}

@test "a recording never gives freed code's name to the code that replaces it" {
    start_dotnet dotnet runtimes/Churn.cs
    rounds='[.captures[].threads[] | [.name, (.frames[].function | select(startswith("dynamicClass::Round")))] |
        select(length == 2) | map(sub(".*Round"; "") | tonumber)] | unique'
    has_seen_several() {
        record 1 --rate 100
        holds "$rounds | map(select(.[0] == .[1])) | length >= 4" recording.json >/dev/null
    }
    eventually has_seen_several
    holds "$rounds | all(.[1] >= .[0])" recording.json
}

@test "a recording of a command names its frames, and leaves the helper out" {
    dotnet_target runtimes/Work.cs
    dotnet_runtime dotnet
    TMPDIR=$PWD pmprof-once --type wall --max-overhead 100 -o recording.json -- "$dotnet" "$assembly" 1000 2>once.log
    holds 'any(.captures[].threads[].frames[]; .function == "Work::Fibonacci")' recording.json
    holds 'all(.captures[].threads[]; .name != "pmprof-dac")' recording.json
    run -1 grep "perf map" once.log
}

@test "a container's frames are named from the host, by the daemon too, and its core outlives it" {
    dotnet_target runtimes/Names.cs
    dotnet_runtime dotnet-8
    full_root root
    cp -r "${assembly%/*}" root/names
    container shop root "$host_usr"' | .process.args = ["/opt/dotnet", "/names/Names.dll"] |
        .mounts += [{destination: "/opt", source: "'"${dotnet%/*}"'", options: ["rbind", "ro"]}]'
    eventually is_asleep
    are_all_named
    pmprof-daemon --container "$id" --count 1 "${brisk[@]}"
    run -0 --separate-stderr pmprof-report shop --type wall --format folded
    are_all_named

    run -0 pmprof-heap core --container "$id" -o own
    runc delete --force "$id"
    rm -r root
    from_core own
    are_all_named
    same "$stderr" ""
    (($(stat -c %s own) < 300 << 20))
    gdb -nx -batch -c own -ex 'info threads' 2>/dev/null | grep -q "LWP $pid"
}

@test "a core is taken between collections, and refused beforehand if it would take too long" {
    DOTNET_gcServer=1 DOTNET_GCgen0size=10000 start_dotnet dotnet runtimes/Work.cs
    run -1 pmprof-heap core --pid "$pid" -o busy --max-pause 1ms
    [[ $output == *"past the pause limit"* && ! -e busy ]]
    for _ in 1 2 3; do
        pmprof-heap core --pid "$pid" -o busy
        run -0 --separate-stderr pmprof-heap stats --core busy
        [[ $output == *" managed: "* ]]
    done
    is_left_alone "$pid"
}

@test "the cores of createdump and of the kernel have names too" {
    [[ $(</proc/sys/kernel/core_pattern) == core ]] && ulimit -Sc unlimited || skip "needs the kernel to write plain core files"
    start_names dotnet
    createdump=$(find "${dotnet%/*}/shared" -name createdump)
    "$createdump" -f by-default "$pid" >createdump.log
    from_core by-default
    [[ $output == *";Shop.Program::Main;"*"::Sort;"*";System.Threading.Thread::Sleep;"* ]]
    "$createdump" --full -f dump "$pid" >createdump.log
    kill -SYS "$pid"
    wait "$pid" || true
    for file in dump core*; do
        from_core "$file"
        are_all_named
    done
}

@test "an old runtime is named" {
    start_dotnet dotnet-6 runtimes/Names.cs
    stacks --engine native
    [[ $stderr == *"runs .NET 6.0."*", which is not supported"*DOTNET_PerfMapEnabled=1* ]]
}
