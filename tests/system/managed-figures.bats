#!/usr/bin/env bats
# The sizes of .NET heaps in stores and reports, and stores from before there were any.
# shellcheck disable=SC2154 # helpers.bash sets $top, $pid, $url and $public
load helpers

# post_heaps PROCESSES: the argument is jq, in which `process(N; SIDE; COUNT; HEAP)` makes one.
post_heaps() {
    jq -nc '
        def sizes($young; $old; $large): {rss_bytes: 9e8, managed_bytes: ($young + $old + $large + 8184),
            gen0_bytes: $young, gen1_bytes: 0, gen2_bytes: $old, large_object_bytes: $large, pinned_object_bytes: 8184};
        def process($n; $side; $count; heap): {id: "00000000000000\(10 + $n)", pid: $n, program: "/bin/app",
            labels: {host: "web\($n)", service: "app"},
            captures: [range($count) | {time_us: (1767225600e6 + . * 300e6), engine: "native", pause_us: 0,
                period_us: 300e6, weight: 1, heap: heap, samples: [[0, 0, "t", [$side], 1]]}]};
        {version: 1, id: "0000000000000001", frames: [["main", null, 0, null, 0]],
         stacks: [{complete: true, frames: [0]}], processes: ['"$1"']}' |
        curl -sS --fail-with-body -o answer.json --data-binary @- "$url/v1/batches"
}

# restore FILE: a store as the first release wrote it.
restore() {
    sql "$1" <"$top/tests/fixtures/store-v1.sql" >/dev/null
}

# reads_whole COMMAND...: it is pmprof-report, with a way to the restored captures.
reads_whole() {
    same "$("$@" A --type wall --format folded)" $'main 3\nmain;serve 6'
    same "$("$@" A --type heap --format folded)" 'main;serve 65536'
    output=$("$@" A --memory --format json)
    holds '.processes[0].readings | .rss_bytes == [8192000, 8196096, 8200192] and .free_bytes[2] == 1e6 and
        (keys | length) == 9'
}

@test "a store of the first release is read whole and left as it is, even if it is read-only" {
    restore old.db
    before=$(cksum old.db)
    reads_whole pmprof-report --db old.db
    same "$(cksum old.db)" "$before"
    need_root
    make_public old.db "$PMPROF_BUILD/pmprof-report"
    chmod 444 "$public/old.db"
    reads_whole as_nobody "$public/pmprof-report" --db "$public/old.db"
}

@test "a store of the first release gains the sizes" {
    restore collector.db
    old_rows=$(sql collector.db 'SELECT * FROM v_captures')
    start_collector
    post_heaps 'process(1; "B"; 2; sizes(1; 20; 300))'
    reads_whole pmprof-report --server "$url"
    same "$(sql collector.db 'SELECT * FROM v_captures WHERE pid = 7' | sed 's/|\{7\}1$//')" "$old_rows"
    same "$(sql collector.db 'SELECT DISTINCT managed_bytes, gen0_bytes, gen1_bytes, gen2_bytes,
        large_object_bytes, pinned_object_bytes FROM v_captures WHERE pid = 1')" '8505|1|0|20|300|8184'
    run ! post_heaps 'process(2; "B"; 1; {gen2_bytes: -5})'
    grep -q "gen2_bytes must be from 0" answer.json
}

@test "growth of the managed heap, generation 2 or the large heap is flagged, and a sawtooth is not" {
    start_collector
    post_heaps 'process(1; "A"; 40; sizes(. * 4e6; 1e6; 0)), process(2; "A"; 40; sizes(2e8 - . * 2e6; . * 2e6; 0)),
        process(3; "A"; 40; sizes(2e8 - . * 1e6; 1e6; . * 1e6)), process(4; "A"; 40; {rss_bytes: 1e6}),
        process(5; "A"; 2000; sizes(if . == 777 then 7e8 else . % 7 * 1e7 end; 1e6; 0))'
    run -0 pmprof-report --memory --server "$url"
    [[ ${lines[0]} == "app (1) on web1 grows steadily, by 45.8 MiB an hour (managed heap, "* ]]
    [[ ${lines[1]} == "app (2) on web2 grows steadily, by 22.9 MiB an hour (generation 2, "* ]]
    [[ ${lines[2]} == "app (3) on web3 grows steadily, by 11.4 MiB an hour (large object heap, "* ]]
    same "$(pmprof-report --memory --db collector.db)" "$output"
    run -0 pmprof-report --memory --server "$url" --format json
    holds '.growing == 3 and (.processes[] | select(.pid == 5) | .readings.gen0_bytes | max == 7e8 and length < 603)'
    for format in text json html; do
        pmprof-report --memory host=web4 --server "$url" --format "$format" >plain.txt
        run -1 grep -E 'managed|generation 2|gen2' plain.txt
    done
}

@test "a diff compares the managed sizes of the processes that have them" {
    start_collector
    # shellcheck disable=SC2016 # it is jq's variable
    post_heaps '(range(8) as $n | process($n; ["A", "B"][$n % 2]; 2; sizes(1e6; 1e7 + $n * 1e3; $n % 2 * 8388608))),
        process(8; "B"; 2; {rss_bytes: 9e8}), process(9; "C"; 2; {rss_bytes: 9e8})'
    run -0 --separate-stderr pmprof-diff A B --server "$url" --format json
    holds '.heap | (.large_object_bytes | .delta == 8388608 and .significant) and (.gen2_bytes.significant | not)'
    run -0 pmprof-diff A B --db collector.db
    grep -E '\+8 MiB.*\* +large object heap$' <<<"$output"
    run -0 --separate-stderr pmprof-diff host=web8 C --server "$url" --format json
    holds '.heap | keys | length == 8'
}
