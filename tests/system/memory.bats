#!/usr/bin/env bats
# Memory over time, and heap profiles in stores, collectors, reports and diffs.
# shellcheck disable=SC2154 # helpers.bash sets $top, $pid and $url
load helpers

post() {
    curl -sS --fail-with-body -o answer.json --data-binary @- "$url/v1/batches"
}

# batch PROCESSES: posts a batch. The argument is jq, in which `process` and `capture` make those.
batch() {
    jq -nc '
        def capture($seconds; $rest): {time_us: (1767225600e6 + $seconds * 1e6), engine: "native",
            pause_us: 0, period_us: 0, weight: 1, heap: {}, samples: []} + $rest;
        def dump($seconds; $id; $allocations):
            capture($seconds; {dump: {experiments: [$id], sample_bytes: 4096, allocations: $allocations}});
        def process($n; $captures): {id: ("0000000000000000\($n)"[-16:]), pid: $n,
            program: "/bin/<b>\u001b", labels: {host: "web\($n)"}, captures: $captures};
        {version: 1, id: "0000000000000001",
         frames: [("main", "cache", "parse") | [., null, 0, null, 0]],
         stacks: [{complete: true, frames: [1, 0]}, {complete: true, frames: [2, 0]}],
         processes: ['"$1"']}' | post
}

# In A, one process has a mean of 2 MiB in `cache`, and another 1 MiB. B has 9 MiB there.
post_dumps() {
    start_collector
    batch 'process(1; [dump(0; "A"; [[0, 10, 1048576], [1, 8, 65536]]), dump(1; "A"; [[0, 30, 3145728]]),
                       capture(2; {samples: [[1, 0, "t", ["A"], 3], [1, 1, "t", ["A"], 2]]})]),
           process(2; [dump(0; "A"; [[0, 5, 1048576]])]),
           process(3; [range(8) | dump(.; "B"; [[0, 90, 9437184], [1, 4, 32768]])])'
}

@test "a short run of the daemon flags a leak with its rate, and not a process that has warmed up" {
    need_namespaces
    start_collector
    start "$(target trend.c)" level
    level=$pid
    start "$(target trend.c)" leak
    pmprof-daemon "${brisk[@]}" --name trend --count 40 --experiment A --label zone=x --upload "$url"
    pmprof-report --memory A -o memory.json
    holds "[.matched, .growing, (.processes[] | .pid, .growing, .labels.zone)] ==
        [2, 1, $pid, true, \"x\", $level, false, \"x\"]" memory.json
    holds '.processes[0].growth.in_use_bytes.bytes_per_hour / (2048 * 3600e3) | . > 0.9 and . < 1.1' memory.json
    run -0 pmprof-report --memory
    [[ ${lines[0]} == "trend ($pid) on "*" grows steadily, by "*" GiB an hour (heap in use, "* ]]
    [[ ${lines[3]} == "  ▁"*"█ "*"heap in use: grows steadily"* ]]
    same "$(pmprof-report --memory --server "$url")" "$output"
    run -0 pmprof-report --memory "pid=$level"
    same "${lines[0]}" "No process shows steady growth."
    run -1 pmprof-report --memory B
    [[ $output == *"no heap figures"*"A ("* ]]
}

@test "weeks of captures and a fleet give a bounded answer that keeps the peak" {
    start_collector
    # shellcheck disable=SC2016 # they are jq's variables
    batch 'process(1; [range(6000) | capture(. * 300; {heap: {
               in_use_bytes: (1e8 + . * 1000 + . % 37 * 1e5), rss_bytes: (if . == 777 then 9e8 else 2e8 end)}})]),
           (range(2; 300) as $n | process($n; [capture(0; {heap: {rss_bytes: ($n * 1e7)}})]))'
    pmprof-report --memory --server "$url" -o memory.json
    holds '[.matched, .growing, .unjudged, (.processes | length, .[0].pid, .[1].pid)] == [299, 1, 298, 20, 1, 299]' memory.json
    holds '.processes[0] | .captures == 6000 and (.readings.time_us | length) <= 402 and
        (.readings.rss_bytes | max) == 9e8 and .growth.in_use_bytes.bytes_per_hour == 12000' memory.json
    run -0 pmprof-report --memory host=web1 --server "$url" --since 2026-01-02T00:00Z --until 2026-01-02T00:30Z
    [[ $output == "It takes 8 captures"*"6 captures in 25 min from 2026-01-02T00:00:00Z"* && $output != *$'\e'* ]]
    run -2 pmprof-report --memory --top 201
    run -2 pmprof-report --memory --type heap
    run -2 pmprof-report --memory memory.json
    same "$(curl -s -o /dev/null -w '%{http_code}' "$url/v1/memory?top=201")" 400
    pmprof-report --memory --server "$url" -o memory.html
    pmprof-report --memory host=web2 --server "$url" -o lone.html
    in_browser memory
}

@test "processes that replaced one another are averaged, and those side by side are summed" {
    start_collector
    # Two workers of 100 MiB, of which one is restarted three times; and one that changes its host.
    batch 'def life($n; $from; $count; $id):
               process($n; [range($from; $from + $count) | dump(.; $id; [[0, 25600, 104857600]])]);
           (life(1; 0; 12; "A"), (range(4) | life(2 + .; 3 * .; 3; "A")) | .labels.host = "web"),
           ((range(2) | life(6 + .; 10 * .; 10; "B")) | .labels.service = "moved")'
    for place in --db=collector.db "--server=$url"; do
        same "$(pmprof-report "$place" A --type heap --format folded)" 'main;cache 209715200'
        run -0 pmprof-report "$place" A --type heap
        [[ $output == "200 MiB live in 51200 objects, the sum of 2 processes' means over 24 dumps and 3 restarts"* ]]
        run -0 pmprof-report "$place" B --type heap
        [[ $output == "100 MiB live in 25600 objects, the mean of 20 dumps of 2 processes that replaced"* ]]
        pmprof-report "$place" host=web6 --type heap -o one.pb.gz
        pmprof-report "$place" B --type heap -o both.pb.gz
        pmprof-diff one.pb.gz both.pb.gz --fail-above 1
        run -0 pmprof-diff "$place" host=web6 A --type heap --fail-above 1
    done
}

@test "dumps are averaged by process, and stay apart from threads" {
    post_dumps
    for place in --db=collector.db "--server=$url"; do
        same "$(pmprof-report "$place" A --type heap --format folded)" $'main;cache 3145728\nmain;parse 32768'
        same "$(pmprof-report "$place" host=web1,since=2026-01-01T00:00:01Z --type heap --format folded)" 'main;cache 3145728'
        same "$(pmprof-report "$place" A | head -1)" "3 cpu samples from 1 capture; 2 of waiting threads left out"
        run -0 pmprof-report "$place" --list --format json
        holds '[.experiments[] | .id, .samples, .dumps] == ["A", 5, 3, "B", 0, 8]'
    done
    run -0 pmprof-report --db collector.db A --type heap
    [[ $output == "3.0 MiB live in 29 objects, the sum of 2 processes' means over 3 dumps"*"3 MiB   99.0%  cache"* ]]
    same "$(sql collector.db 'SELECT count(*) FROM v_captures; SELECT samples, dumps FROM v_experiments;
        SELECT sum(bytes) FROM v_dumps JOIN v_allocations USING (dump) WHERE pid = 2')" $'1\n5|3\n0|8\n1048576'
    run -2 pmprof-report --db collector.db --type heap --group-by thread
    run -2 pmprof-once --pid $$ --type heap
    run ! batch 'process(4; [dump(0; "A"; [[0, 1, -1]])])'
    grep -q "bytes must be from 1" answer.json
}

@test "a heap profile comes back from its files, and go tool pprof agrees" {
    post_dumps
    for file in a.json a.pb.gz a.folded; do
        pmprof-report --db collector.db A --type heap -o "$file"
        same "$(pmprof-report "$file" --type heap --format folded)" $'main;cache 3145728\nmain;parse 32768'
    done
    pmprof-report a.pb.gz -o again.json
    holds '[.type, .live_objects, .sample_bytes] == ["heap", 29, 4096]' again.json
    pmprof-report a.json -o a.speedscope.json
    holds '.profiles[0] | .unit == "bytes" and .endValue == 3178496' a.speedscope.json
    run -1 pmprof-diff a.json a.folded
    [[ $output == *"bytes cannot be compared with time"* ]]
    pmprof-report --db collector.db A -o cpu.json
    run -2 pmprof-report cpu.json --type heap
    need_commands go
    go tool pprof -top -unit=B a.pb.gz | grep -q ' 3145728B .* cache'
    go tool pprof -top -sample_index=inuse_objects a.pb.gz | grep -q ' 25 .* cache'
}

@test "a heap diff speaks of bytes, in text and in pictures" {
    post_dumps
    run -3 --separate-stderr pmprof-diff host=web2 B --type heap --server "$url" --fail-above 100
    [[ ${lines[0]} == "cache grew by 8 MiB, from 1 MiB to 9 MiB (95% interval 7."* ]]
    run -0 --separate-stderr pmprof-diff A B --type heap --db collector.db --format json
    holds '.unit == "bytes" and (.functions[] | select(.name == "cache") | [.a, .b]) == [1572864, 9437184]'
    for format in svg html; do
        pmprof-diff host=web2 B --type heap --db collector.db -o "diff.$format"
        pmprof-report A --type heap --db collector.db -o "heap.$format"
    done
    grep -q '<title>cache (A 1 MiB, B 9 MiB, +8 MiB, 95% interval' diff.svg
    grep -q '<title>cache (3 MiB, 98.97%)' heap.svg
    in_browser heap
}
