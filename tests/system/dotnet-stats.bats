#!/usr/bin/env bats
# The sizes of a .NET heap, against the runtime's own figures.
# shellcheck disable=SC2154 # helpers.bash sets $pid, and bats' run sets $stderr
load helpers
load dotnet

# start_generations RUNTIME [MODE]: no collection comes unasked while it fills its heap.
start_generations() {
    DOTNET_GCgen0size=4000000 start_dotnet "$1" runtimes/Generations.cs "${@:2}"
}

# is_as_reported PATH: the heap at that place in $output has the sizes that the target printed.
# Generation 0 also has what printing took, and the rest of a thread's allocation buffer.
is_as_reported() {
    holds "$(grep '^{' target.log) as \$own | $1 |
        (.gen0_bytes - \$own.gen0_bytes | . >= 0 and . < 65536) and
        {gen1_bytes, gen2_bytes, large_object_bytes, pinned_object_bytes} == (\$own | del(.gen0_bytes)) and
        .managed_bytes == ([.[\$own | keys[]]] | add)" || {
        echo "$output"
        return 1
    }
}

# stats_agree RUNTIME
stats_agree() {
    start_generations "$1"
    run -0 pmprof-heap stats --pid "$pid" --format json
    is_as_reported .heap
    holds ".runtime == \"$(grep -o '\.NET [0-9.]*' target.log)\" and .heap.system_bytes > 0"
    is_left_alone "$pid"
}

@test "stats has the runtime's own sizes under the workstation collector, live and from a core" {
    stats_agree dotnet
    stats_agree dotnet-8
    run -0 pmprof-heap stats --pid "$pid"
    [[ ${lines[0]} == *"/dotnet (.NET 8."*")" && ${lines[2]} == "Heap:   glibc: "* ]]
    [[ ${lines[3]} == ".NET:   3"*" MiB managed: 1.5 MiB in gen 0, "*" 19.8 MiB large, 2.9 MiB pinned" ]]
    pmprof-heap core --pid "$pid" -o core
    kill "$pid"
    run -0 pmprof-heap stats --core core --format json
    is_as_reported .heap
    run -0 --separate-stderr pmprof-once --core core --engine native --managed-heap --format json
    is_as_reported '.captures[0].heap'
}

@test "stats adds up the heaps of the server collector" {
    (($(nproc) > 1)) || skip "needs two CPUs"
    for runtime in dotnet dotnet-8; do
        DOTNET_gcServer=1 DOTNET_GCHeapCount=2 DOTNET_GCDynamicAdaptationMode=0 stats_agree "$runtime"
        grep -q "server True" target.log
    done
}

@test "an unsupported runtime is named, and the other figures stay" {
    start_generations dotnet-6
    run -0 pmprof-heap stats --pid "$pid"
    [[ $output == *"Heap:   glibc"*"Missing: "*"managed heap's sizes: "*".NET 6."*"not supported"* ]]
    run -0 pmprof-daemon --pid "$pid" "${brisk[@]}" --count 2 --managed-heap
    same "$(grep -c 'managed heap.*\.NET 6\.' <<<"$output")" 1
    same "$(sql "$PMPROF_DB" 'SELECT count(rss_bytes), count(managed_bytes) FROM v_captures')" "2|0"
}

@test "a capture has the sizes only when asked to, and only of .NET" {
    start_generations dotnet
    capture --engine native --managed-heap
    is_as_reported '.captures[0].heap'
    capture --engine native
    holds '.captures[0].heap | has("managed_bytes") | not'
    record 0.2 --rate 200 --managed-heap
    output=$(<recording.json)
    is_as_reported '.captures[0].heap'
    start "$(target threads.c)" idle
    capture --engine native --managed-heap
    holds '.captures[0].heap | has("managed_bytes") | not'
    same "$stderr" ""
}

@test "a heap that is collected all the time gives whole readings" {
    start_dotnet dotnet runtimes/Generations.cs churn
    pmprof-daemon --pid "$pid" "${brisk[@]}" --count 4 --managed-heap
    same "$(sql "$PMPROF_DB" 'SELECT DISTINCT large_object_bytes, gen0_bytes + gen1_bytes + gen2_bytes > 15.5e6
        FROM v_captures WHERE managed_bytes NOTNULL')" "$(grep '^{' target.log | jq .large_object_bytes)|1"
}

@test "the daemon records the sizes of a growing heap, and uploads them" {
    start_collector
    start_generations dotnet leak
    background daemon pmprof-daemon --pid "$pid" "${brisk[@]}" --managed-heap --upload "$url" --upload-interval 20ms
    eventually has_rows collector.db 'SELECT 1 FROM v_captures GROUP BY pid
        HAVING max(large_object_bytes) - min(large_object_bytes) > 1e6'
    finish "$pid"
    run -0 pmprof-report --memory --server "$url" --format json
    holds '.processes[0].readings | all(.managed_bytes, .large_object_bytes; map(values) | max - min > 0)'
}
