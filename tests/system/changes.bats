#!/usr/bin/env bats
# CPU over time, and changes that are found unasked.
# shellcheck disable=SC2154 # the helpers set $url, $pid and $stderr
load helpers
load collector

# serve_history HOURS: a collector with history.jq, whose deploy was so long before its end, at $deploy.
serve_history() {
    local until=$(($(date +%s) / 3600 * 3600))
    deploy=$((until - $1 * 3600))
    jq -n --argjson until "$until" --argjson deploy "$deploy" -f "$top/tests/system/history.jq" >batch.json
    serve --changes-cpu 100
    upload_gives 200 batch.json
}

has_changes() {
    gives 200 /v1/changes && holds "$1" answer >/dev/null
}

@test "--timeline has the CPU time that was stored, by experiment, by a label and for a function" {
    serve_history 36
    run -0 pmprof-report service=cart --timeline --db collector.db --format json
    holds '.step_us == 1800e6 and [.series[].name] == ["v1", "v2"]'
    holds "([.series[].cpu_seconds[]] | add) / $(jq '[.processes[:8][].captures[].usage[].cpu_seconds] | add' batch.json) - 1 | fabs < 1e-6"
    holds '(.series[0].cpu_seconds[10] / 1800 - 2 | fabs) < 0.05 and (.series[1].cpu_seconds[-10] / 1800 - 2.4 | fabs) < 0.05'
    same "$(pmprof-report service=cart --timeline --server "$url" --format json | jq -c '[.series[].cpu_seconds]')" "$(jq -c '[.series[].cpu_seconds]' <<<"$output")"
    run -0 pmprof-report --timeline --group-by service --server "$url"
    [[ $output == *"cart: 2.1"?" cores on average"*"search: 1.00 cores on average"* ]]
    run -0 pmprof-report service=cart --timeline --focus pric --server "$url" --format json
    holds '.step_us as $step | .series | length == 1 and .[0].name == "price" and
        (.[0].cpu_seconds | map(. * 1e6 / $step) | (.[5] - 0.4 | fabs) < 0.02 and (.[-5] - 0.8 | fabs) < 0.02)'
    run -1 pmprof-report service=none --timeline --server "$url"
    [[ $output == *"no captures"* ]]
    run -2 pmprof-report --timeline --group-by thread --server "$url"
    run -2 pmprof-report --timeline --type wall --server "$url"
    run -2 pmprof-report batch.json --timeline
    gives 400 '/v1/timeline?steps=100000'
    gives 400 '/v1/timeline?function=nothing'
}

@test "--changes names the cause, its time, its cost and what came with it, and its command shows it" {
    serve_history 36
    run -0 pmprof-report service=cart --changes --server "$url" --format json
    holds '.changes | length == 1'
    holds ".changes[0] | .name == \"price\" and (.time_us / 1e6 - $deploy | fabs) < 600 and .unit == \"seconds_per_request\""
    holds '.changes[0] | .low < 0.1 and .high > 0.1 and .high - .low < 0.05 and .build_ids == ["bb"] and .experiments == ["v2"]'
    run -0 bash -c "$(jq -r '.changes[0].command' <<<"$output")"
    [[ $output == *"price accounts for"* ]]
    run -3 pmprof-report service=cart --changes --db collector.db --fail-above 15
    [[ $output == *"1 lasting change"*"price grew by"*"a request"*"It came with build bb, experiment v2."* ]]
    run -0 pmprof-report service=cart --changes --db collector.db --fail-above 25
    run -0 pmprof-report service=search --changes --db collector.db --fail-above 0
    [[ $output == "No lasting change stands out"* ]]
    run -2 pmprof-report --fail-above 5 --db collector.db
}

@test "the collector finds the change by itself, and its metrics fire the example alert" {
    serve_history 36
    eventually has_changes '[.changes[] | [.service, .name]] == [["cart", "price"]] and .searched_us > 0'
    has_metric 'change_ratio{service="cart",function="price"}' '0\.\(19\|2\).*'
    need_tool prometheus/usr/bin/promtool
    gives 200 /metrics
    "$tool" check metrics <answer
    "$tool" check rules "$top/share/deploy/prometheus-alerts.yaml"
    # Prometheus's clock starts at 0 in such a test.
    jq -Rn --arg rules "$top/share/deploy/prometheus-alerts.yaml" '{rule_files: [$rules], tests: [{interval: "1m",
        input_series: [inputs | capture("^(?<series>pmprof_collector_change_.*}) (?<value>.*)")
            | {series, values: "\(if .series | contains("ratio") then .value else 0 end)+0x60"}],
        promql_expr_test: [{expr: "count(ALERTS{alertstate=\"firing\", function=\"price\"})", eval_time: "45m",
            exp_samples: [{labels: "{}", value: 1}]}]}]}' answer >rules-test.yaml
    "$tool" test rules rules-test.yaml
}

@test "--changes-cpu 0 looks for none" {
    serve --changes-cpu 0
    has_changes '.searching == false and .changes == []'
    run -2 pmprof-collector --changes-cpu 101
}

@test "--group-by takes a label or experiment, and refuses a label that nothing has" {
    serve_history 36
    run -0 pmprof-report --group-by service --server "$url"
    [[ $output == *"67."?"%  cart: 38% in "*"32."?"%  search: 83% in parse"* ]]
    run -0 pmprof-report --group-by experiment --db collector.db --format folded
    same "$(cut -d ';' -f 1 <<<"$output" | sort -u)" $'[no experiment]\nv1\nv2'
    run -2 pmprof-report --group-by servce --server "$url"
    [[ $output == *"no process has the label 'servce'"* ]]
    run -2 pmprof-report --group-by 'a&b' --server "$url"
}

@test "in simulation, a small change is found and placed, and nothing else is a regression" {
    [[ -z $PMPROF_SANITIZE ]] || return 0
    histories=$PMPROF_BUILD/tests/simulation/histories
    run -0 "$histories" sudden histories=4
    holds '.found == 4 and .placed == 4 and .with_build == 4 and .with_others == 0'
    run -0 "$histories" rolling histories=2
    holds '.found == 2 and .with_others == 0'
    for case in none rename inline spike; do
        run -0 "$histories" "$case" histories=2
        holds '.with_findings == 0'
    done
}

@test "in a browser: services by cores, CPU over time, and a diff of two dragged ranges" {
    serve_history 36
    url=$url in_browser app_timeline
}

@test "in a browser: a service restarts with a slower function, and the overview leads to its diff" {
    need_commands chromium node
    serve --changes-cpu 50
    for variant in A B; do
        start "$(target ../../share/demo/service.c)" "$variant"
        service=$pid
        [[ $variant == A ]] || restart=$(date +%s)
        timeout --preserve-status 12 pmprof-daemon "${brisk[@]}" --pid "$service" --db "$variant.db" --label service=checkout \
            --upload "$url" --upload-interval 1s 2>>daemon.log
        kill "$service"
    done
    eventually has_changes 'any(.changes[]; .name == "verify_signature")'
    url=$url restart=$restart in_browser app_changes
}
