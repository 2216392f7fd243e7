#!/usr/bin/env bats
# The limits of the daemon and the collector that the system tests leave out.
# shellcheck source=tests/stress/limits.bash
. "$BATS_TEST_DIRNAME/limits.bash"
# shellcheck source=tests/system/collector.bash
. "$BATS_TEST_DIRNAME/../system/collector.bash"
# shellcheck source=tests/system/uploads.bash
. "$BATS_TEST_DIRNAME/../system/uploads.bash"
# shellcheck source=tests/system/clickhouse.bash
. "$BATS_TEST_DIRNAME/../system/clickhouse.bash"

export CAP_MIB=512

@test "numbers in a batch" {
    serve
    capture='.processes[0].captures[0]'
    while IFS='|' read -r code change; do
        jq -c "$change" "$batch" >changed.json
        upload_gives "$code" changed.json
    done <<END
400|$capture.weight = 1e9 + 1
400|$capture.samples[0][4] = 16777217
400|$capture.time_us = 9007199254740994
400|$capture.dump = {experiments: [], sample_bytes: 1, allocations: [[0, 1, 1125899906842625]]}
200|$capture |= (.weight = 1e9 | .samples[0][4] = 16777216 | .time_us = 9007199254740991)
END
}

@test "a URL and headers" {
    serve
    gives 200 /v1/labels -H "X-Long: $(letters 16000)"
    gives 431 /v1/labels -H "X-Long: $(letters 33000)"
    gives 414 "/v1/labels?$(letters 33000)"
}

@test "values of a label, and processes in memory over time" {
    serve
    jq -c '.processes |= [range(1000; 4000) as $n | .[0] | .id = "000000000000\($n)" | .labels.host = "h\($n)"]' \
        "$batch" >fleet.json
    upload_gives 200 fleet.json
    gives 200 /v1/labels
    holds '[.. | arrays | length] | max == 200' answer
    within 128 2 0 pmprof-report host=h3999 --server "$url"
    within 128 2 0 pmprof-report --memory --top 200 --server "$url" --format json
    holds '.matched == 3000 and (.processes | length == 200)' out
}

@test "the daemon's metrics port" {
    extreme stacks 1
    victim=$pid
    start_daemon
    port=${metrics##*:} port=${port%/*}
    curl -fs "$metrics" -H "X-Long: $(letters 8000)" | grep captures_total
    run ! curl -fs "$metrics" -H "X-Long: $(letters 8200)"
    for _ in {1..16}; do connect; done
    curl -fs "$metrics" | grep captures_total
    same "$(cat <&"$fd")" ""
}

@test "a collector's answer" {
    need_commands node
    background endless node -e 'const block = Buffer.alloc(1 << 20, " ");
        require("http").createServer((request, answer) => {
            const more = () => answer.write(block, (error) => error || more());
            more();
        }).listen(0, "127.0.0.1", function () { console.log(`http://127.0.0.1:${this.address().port}`); })'
    eventually grep -q http: endless.log
    within 2304 10 1 pmprof-report --server "$(<endless.log)"
    warns "at most 1 GiB"
}

# add_captures FIRST COUNT: of 10,000 processes, each once a second.
add_captures() {
    ask_clickhouse "$shard" "INSERT INTO pmprof.captures (day, time_us, process, pid, program, figure_count, figures)
        SELECT $((EPOCHSECONDS / 86400)), ($((EPOCHSECONDS - 2000)) + intDiv(number, 10000)) * 1000000,
            number % 10000 + 1, 1, 'app', 1, [1000000] FROM numbers($1, $2)"
}

@test "captures in memory over time, on ClickHouse" {
    need_tool clickhouse/usr/sbin/clickhouse-server
    shard=$(configure_clickhouse "$PWD/shard")
    background shard "$tool" "--config-file=$PWD/shard/config.xml"
    eventually clickhouse_is_up "$shard"
    CAP_SECONDS=60 background collector pmprof-collector --listen 127.0.0.1:0 --clickhouse "$shard"
    eventually grep -q listening collector.log
    url=$(sed -n 's/.*listening on \([^ ]*\).*/\1/p' collector.log)
    add_captures 0 10000000
    within 128 2 0 pmprof-report --memory --server "$url" --format json
    holds '.matched == 10000 and all(.processes[]; .captures == 1000)' out
    add_captures 10000000 1
    refuses 1 "at most 10000000" pmprof-report --memory --server "$url"
}
