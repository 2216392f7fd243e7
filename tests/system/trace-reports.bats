#!/usr/bin/env bats
# What is made of a heap trace: classes, filters, formats and diffs.
# shellcheck source=tests/system/tracing.bash
. "$BATS_TEST_DIRNAME/tracing.bash"

churn() {
    target tracing/churn.c
}

# total COST FILE: what heaptrack_print adds up.
total() {
    heaptrack_print "$2" --disable-builtin-suppressions -F flame --flamegraph-cost-type "$1" >/dev/null
    grep "${3-.}" flame | awk '{ sum += $NF } END { print sum + 0 }'
}

@test "Rust: a leak, what is freed only at exit, a cache and a mixed site are each in their class" {
    need_commands rustc
    rustc -O -g -o classes "$top/tests/targets/tracing/classes.rs"
    trace -- ./classes
    same "$(rows "SELECT leaf, class, calls, leaked_calls, held_calls, temporary_calls, leaked_bytes FROM v_sites
        WHERE leaf GLOB 'classes::*_*' ORDER BY 1")" "classes::forget_reply|leaked|1000|1000|0|0|64000
classes::open_session|held-to-exit|2000|0|2000|0|0
classes::parse_request|leaked|20000|200|0|19800|6400
classes::render_page|bounded|20000|0|500|19500|0"
    run -0 pmprof-report run.db --top 8
    [[ $output == *"== Leaked"*forget_reply*"== Held until exit"*open_session*"== Bounded"*render_page* ]]
}

@test "calls, leaked bytes and the peak are the planted ones, sampled or not, and heaptrack's" {
    peak=$((20000 * 108 + (64 << 20)))
    trace -- "$(churn)" 50000 20000
    same "$(rows 'SELECT calls, leaked_calls, leaked_bytes, peak_bytes FROM v_traces')" "70102|100|10000|$peak"
    same "$(rows 'SELECT sum(peak_bytes), sum(temporary_calls), sum(held_calls) FROM v_sites')" "$peak|50001|20001"
    same "$(rows 'SELECT count(*), min(size), max(size) FROM v_lifetimes WHERE freed_us IS NULL')" '100|100|100'

    pmprof-heap profile -o out.json -- "$(churn)" 50000 20000
    holds ".exact_totals and .calls == 70102 and .bytes == 10000 and .objects == 100 and .peak_bytes == $peak" out.json
    holds '.allocations[0] | .frames[0].function == "leak" and .bytes == 10000 and .bytes_margin == 0' out.json
    run -0 pmprof-heap profile --peak --format folded -o - -- "$(churn)" 50000 20000
    grep -q ';spike 67108864$' <<<"$output"

    pmprof-report run.db -o ours.heaptrack
    heaptrack -o theirs "$(churn)" 50000 20000 >/dev/null 2>&1
    same "$(total allocations ours.heaptrack) $(total leaked ours.heaptrack) $(total peak ours.heaptrack)" "70102 10000 $peak"
    for cost in allocations leaked peak; do
        same "$(total "$cost" ours.heaptrack main)" "$(total "$cost" theirs.* main)"
    done
}

@test "a sampled figure's interval holds the truth" {
    held=0
    for _ in {1..20}; do
        run -137 pmprof-heap profile -o out.json -- "$(target allocations.c)" hoard
        holds '.bytes == 8000000' out.json
        held=$((held + $(jq '.allocations[0] | if (.bytes - 8000000 | fabs) <= .bytes_margin and
            .bytes_margin < 2000000 then 1 else 0 end' out.json)))
    done
    ((held >= 14))
}

@test "filters give exact counts where allocations were kept, and say what culling has left open" {
    trace --min-age 0 -- "$(churn)" 6400 1000
    same "$(rows 'SELECT count(*) FROM v_lifetimes')" 7502
    calls() {
        report "$@"
        same "$(jq '[.sites[].calls] | add // 0' <<<"$output")" "$expected"
    }
    expected=1000 calls --min-size 40 --max-size 49
    expected=1 calls --min-size 1M --allocations peak
    expected=1001 calls --allocations held-to-exit --min-size 1
    expected=6400 calls --function temporaries --by calls
    read -r born lifetime < <(sqlite3 -separator ' ' run.db 'SELECT born, lifetime FROM lifetimes WHERE size > 1e6')
    expected=3301 calls --born-after "$((born / 1000))us" --max-size 1G
    expected=1 calls --min-lifetime "$((lifetime / 1000))us" --min-size 10K
    expected=0 calls --born-after 1h
    report
    holds '([.sizes[].calls] | add) == 7502 and .lifetimes[-1] == {from_us: null, below_us: null, calls: 100, bytes: 10000}'

    trace --min-age 1h -- "$(churn)" 6400 1000
    same "$(rows 'SELECT count(*) FROM v_lifetimes')" 100
    expected=3200 calls --max-size 63
    report --max-size 49
    holds '.undecided_calls + ([.sites[].calls] | add // 0) >= 1800 and .undecided_calls > 0'
    [[ $stderr == *"culled"*"--min-age"* ]]
    run -1 pmprof-report run.db --thread nobody
    run -2 pmprof-report run.db --since 1h
    run -2 pmprof-report A --allocations leaked
}

@test "flame graphs, pprof's four types, and a diff of two runs" {
    need_commands go
    trace -- "$(churn)" 6400 1000
    run -0 pmprof-report run.db --allocations leaked --format folded
    [[ $output == _start*';main;leak 10000' ]]
    run -0 pmprof-report run.db --by calls --format folded
    grep -q 'make_temporaries 6400$' <<<"$output"
    run -0 pmprof-report run.db --allocations peak --tree
    [[ $output == *"live at the peak"*spike* ]]
    pmprof-report run.db -o out.pb.gz
    for column in alloc_objects:7502 inuse_objects:100 inuse_space:10000B "alloc_space:$(rows 'SELECT bytes FROM v_traces')B"; do
        run -0 go tool pprof -top -unit B "-sample_index=${column%:*}" out.pb.gz
        [[ $output == *" of ${column#*:}"?(B)" total"* ]]
    done

    mv run.db before.db
    trace -- "$(churn)" 6400 3000
    run -3 --separate-stderr pmprof-diff before.db run.db --format json --fail-above 0
    holds '[.functions[] | select(.self.significant) | [.name, (.self.delta | round)]] | sort == [["fill_table", 200000], ["main", 16000]]'
    pmprof-diff before.db run.db --allocations leaked --fail-above 0
    pmprof-heap trace -o clean.db -- "$(lives)" clone 2>/dev/null
    run -3 --separate-stderr pmprof-diff clean.db run.db --allocations leaked --function main --max-size 100 --fail-above 0
    [[ $output == *leak* ]]
}

@test "a site that grows steadily is found, though it is freed at exit" {
    c++ -O2 -g -o leaky "$top/share/demo/leaky.cc"
    trace -- ./leaky 2
    same "$(rows "SELECT leaf, class FROM v_sites WHERE growth_bytes_per_hour AND calls > 100 ORDER BY 1")" \
        $'log_in|held-to-exit\nsend_reply|leaked'
}

@test "a damaged trace is refused, and a name stays text" {
    cp "$(churn)" $'<b>\e[31m'
    trace -- $'./<b>\e[31m' 10 10
    run -0 pmprof-report run.db
    [[ $output != *$'\e'* && $(<errors) != *$'\e'* ]]
    pmprof-report run.db -o out.html
    run -1 grep '<b>' out.html
    for damage in 'UPDATE nodes SET caller = id' 'UPDATE cohorts SET site = site + 99' 'UPDATE cohorts SET thread = 7' \
        'DELETE FROM frames' 'UPDATE levels SET moment = -1 - moment' 'PRAGMA user_version = 2'; do
        cp run.db bad.db && sqlite3 bad.db "$damage"
        run -1 pmprof-report bad.db
        [[ $output == *damaged* || $output == *"newer pmprof"* ]]
    done
}
