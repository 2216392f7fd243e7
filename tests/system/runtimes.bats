#!/usr/bin/env bats
# Real Go, Rust, Java and .NET.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/dotnet.bash
. "$BATS_TEST_DIRNAME/dotnet.bash"

sources=$top/tests/targets/runtimes

# Perf maps go to /tmp, so the target gets one of its own. This directory stays in place, as does
# the tool or the source tree, though they may be under /tmp.
start_with_own_tmp() {
    need_namespaces
    mkdir -p own-tmp
    start unshare --mount sh -c 'for kept in "$PWD" "$0"; do
        mkdir -p "own-tmp${kept#/tmp}" && mount --bind "$kept" "own-tmp${kept#/tmp}"; done &&
        mount --rbind own-tmp /tmp && exec "$@"' "${tool-$top}" "$@"
}

# mostly_whole CALLER CALLEE: under both engines the two are seen, and nearly all stacks are whole.
mostly_whole() {
    local pair="any(.captures[].threads[]; .complete and ([.frames[].function] |
        any(test(\"$1\")) and any(test(\"$2\"))))"
    record 1.5 --rate 200
    holds "$pair" recording.json
    holds '[.captures[].threads[] | select(.state == "running" or .state == "queued")] |
        (map(select(.complete)) | length) > 0.9 * length' recording.json
    holds '.summary | .incomplete < 0.05 * .samples' recording.json
    seen_by_gdb() {
        capture --engine gdb
        holds "$pair" >/dev/null
    }
    eventually seen_by_gdb
}

@test "Go, stripped or not, PIE or not" {
    need_commands go
    for flags in -ldflags=-X=a.b=c "-ldflags=-s" "-ldflags=-s -buildmode=pie"; do
        # shellcheck disable=SC2086 # the flags are words
        start "$(go_program own work.go $flags)"
        mostly_whole '^main.serve$' '^main.fibonacci$'
        holds '[.captures[].threads[].frames[] | select(.function == "main.fibonacci")] |
            all(.line > 10 and (.file | endswith("work.go")))' recording.json
        kill "$pid"
    done
}

# bats test_tags=host-only
@test "Rust, optimised, with either mangling, and stripped" {
    need_commands rustc
    for flags in -g -Csymbol-mangling-version=v0; do
        rustc -O "$flags" -o work "$sources/work.rs"
        start ./work
        mostly_whole '^<._; _. as work::Digest>::digest$' '^work::fibonacci$'
        kill "$pid"
    done
    strip -o stripped work
    start ./stripped
    mostly_whole '^start_thread$' '^stripped.0x'
}

# bats test_tags=host-only
@test "Java, with or without frame pointers, is named as in its perf map" {
    need_commands javac jcmd
    javac -d . "$sources/Work.java"
    for sign in + -; do
        rm -rf own-tmp
        start_with_own_tmp java "-XX:${sign}PreserveFramePointer" Work
        record 0.5 2>advice
        run -1 grep 'perf map' advice
        mostly_whole '^JavaMain$|libjli' '^Work.fibonacci$'
        nsenter --target "$pid" --mount jcmd "$pid" Compiler.perfmap
        grep -q ' Work.fibonacci(' own-tmp/perf-*.map
        kill "$pid"
    done
}

# bats test_tags=host-only
@test ".NET 6, by its perf map" {
    dotnet_target runtimes/Work.cs
    dotnet_runtime dotnet-6
    cp "${assembly%/*}"/* .
    DOTNET_PerfMapEnabled=1 start_with_own_tmp "$dotnet" Work.dll
    mostly_whole '^Work::Main$' '^Work::Fibonacci$'
    pmprof-heap core --pid "$pid" -o own.core
    kill "$pid"
    rm own-tmp/perf-*.map
    run -0 --separate-stderr pmprof-once --core own.core --format folded
    [[ $output == *";coreclr_execute_assembly;"*";Work::Main"* ]]
}
