#!/usr/bin/env bats
# The main job of each command, once. It is all that scripts/check --quick runs of the system tests.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

start_demo() {
    PMPROF_EXPERIMENT=B background demo "$(target ../../share/demo/service.c)" B
    is_serving() { pmprof-once --pid "$pid" --engine native | grep -q handle_request; }
    eventually is_serving
}

@test "pmprof-once takes whole stacks with each snapshot engine, and records" {
    start_demo
    for engine in gdb native; do
        capture --engine "$engine"
        same "$stderr" ""
        holds "(.captures | length) == 1 and .captures[0].engine == \"$engine\""
    done
    shows '*main*'
    stacks --duration 0.2 --type wall
    [[ $output == *handle_request* ]]
}

@test "pmprof-daemon stores and uploads, and pmprof-collector answers" {
    start_demo
    start_collector
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 3 --upload "$url"
    run -0 pmprof-report B --type wall --format folded
    [[ $output == *main* ]]
    same "$(pmprof-report B --type wall --format folded --server "$url")" "$output"
    finish "$collector"
}

@test "pmprof-report shows and converts a profile" {
    printf 'main;parse 300\nmain;render 100\n' >in.folded
    run -0 pmprof-report in.folded
    [[ $output == *75.0%*parse*25.0%*render* ]]
    pmprof-report in.folded -o out.pb.gz
    same "$(pmprof-report out.pb.gz --format folded)" "$(<in.folded)"
}

@test "pmprof-diff names the function that grew" {
    printf 'main;parse 3000\nmain;render 1000\n' >a.folded
    printf 'main;parse 3000\nmain;render 1000\nmain;verify 1000\n' >b.folded
    run -3 --separate-stderr pmprof-diff a.folded b.folded --fail-above 5
    [[ ${lines[0]} == "verify grew"* ]]
}

@test "pmprof-heap finds types and leaks, live and in a core" {
    background leaky "$(target ../../share/demo/leaky.cc)" 600
    has_leaked() { pmprof-heap leaks --pid "$pid" -o leaks.json && holds '.count > 0' leaks.json; }
    eventually has_leaked
    pmprof-heap core --pid "$pid" -o core
    run -0 pmprof-heap types --core core
    [[ $output == *Session* ]]
}
