# shellcheck shell=bash
# shellcheck disable=SC2154 # $top and $tools come from scripts/common.sh
# Node.js's frames on an Express service under load, beside V8's own profiler.

# The service's thread gets the last CPU, and all else the first. A client that it wakes would
# otherwise take its CPU in every write, and --cpu-prof counts that wait as the write's time.
apart=(taskset -c 0)

give_own_cpu() {
    taskset -pc "$(($(nproc) - 1))" "$pid" >/dev/null
}

# start_storefront NODE [FLAG...]: sets $pid, $url and $load, and waits until the code is warm.
start_storefront() {
    : >target.log
    NODE_PATH=/usr/share/nodejs "${apart[@]}" "$@" "$top/tests/targets/node/storefront.js" >target.log &
    pid=$!
    until grep -q ready target.log; do sleep 0.05; done
    give_own_cpu
    url=http://127.0.0.1:$(cut -d ' ' -f 2 target.log)
    local query='filter%5Bwords%5D=colour3+size1+77&page=[1-9999999]'
    "${apart[@]}" curl -s --noproxy '*' "$url/api/search?$query" >/dev/null &
    load=("$!")
    "${apart[@]}" curl -s --noproxy '*' "$url/shop/sale?$query" >/dev/null &
    load+=("$!")
    sleep 4
}

finish_storefront() {
    kill "${load[@]}" "$pid"
    wait "${load[@]}" "$pid" || true
}

record_node() {
    "${apart[@]}" pmprof-once --pid "$pid" --duration "$1" --rate 300 --max-overhead 100 --type wall \
        -o recording.json 2>errors
}

# Both give each script function's percentage of the samples in which it is the innermost. Neither
# counts the collector, since V8's profile does not tell for whom it ran.
# shellcheck disable=SC2016 # they are jq's
{
    node_shares='length as $all | group_by(.) | map({(.[0]): (100 * length / $all)}) | add'
    node_own='[.captures[].threads[] | select(.state != "sleeping" and
        all(.frames[]; .function != "v8::internal::Heap::CollectGarbage")) |
        first(.frames[] | select(.runtime == "v8" and .function != "[regexp]")) | .function]'
    node_oracle='def name: .callFrame | if .functionName != "" then .functionName else
            "(anonymous \(.url | if startswith("node:") then . else sub(".*/"; "") end |
                if . == "" then "eval" else . end):\(.lineNumber + 1):\(.columnNumber + 1))" end;
        (.nodes | INDEX(.id)) as $nodes |
        def owners($above): (if .callFrame.lineNumber >= 0 then name else $above end) as $own |
            {"\(.id)": $own}, ($nodes["\(.children[]?)"] | owners($own));
        ([.nodes[0] | owners(null)] | add) as $owner | .samples as $samples |
        [foreach .timeDeltas[] as $delta ({at: .startTime, i: -1}; {at: (.at + $delta), i: (.i + 1)};
            select(.at >= $from and .at <= $to) | $owner["\($samples[.i])"] // empty)]'
}

node_against_oracle() {
    local from to
    # --cpu-prof does not see what Maglev inlines.
    start_storefront "$1" --no-maglev-inlining --cpu-prof --cpu-prof-name oracle.json
    from=$(curl -s --noproxy '*' "$url/clock")
    record_node 22
    to=$(curl -s --noproxy '*' "$url/clock")
    finish_storefront
    jq "$node_own | $node_shares" recording.json >own.json
    jq --argjson from "$from" --argjson to "$to" "$node_oracle | $node_shares" oracle.json >theirs.json
    jq -s '. as [$own, $theirs] | [.[] | to_entries | sort_by(-.value)[:10][].key] | unique |
        map([., $own[.] // 0, $theirs[.] // 0]) | sort_by(-.[2])' own.json theirs.json >hottest.json
    jq -r '.[] | @tsv' hottest.json | awk -F '\t' '{ printf "    %-54s %5.1f%%, --cpu-prof %4.1f%%\n", $1, $2, $3 }'
    verdict "  the ten hottest: largest difference, in points" "$(jq 'map(.[1] - .[2] | fabs) | max' hottest.json)" "<= 3"
}

bench_node() {
    install_packages curl node-express handlebars
    local version node native
    start service
    give_own_cpu
    record_node 3
    finish
    native=$(jq .summary.median_pause_us recording.json)
    row "a native thread's median stop" "$native" us
    if [[ -d $tools/node-18 ]]; then
        start_storefront "$tools/node-18/bin/node"
        record_node 5
        finish_storefront
        row "the service's on Node.js 18, which is not read" "$(jq .summary.median_pause_us recording.json)" us
    fi
    for version in 20 22 24; do
        node=$tools/node-$version/bin/node
        [[ -x $node ]] || die "this needs the Node.js that scripts/check --all installs"
        echo "Node.js $version"
        start_storefront "$node"
        record_node 8
        finish_storefront
        verdict "  whole stacks of the busy thread, in %" \
            "$(json_share ".tid == $pid and .state != \"sleeping\"" <recording.json)" ">= 99"
        verdict "  samples in JavaScript with every frame named, in %" "$(jq '[.captures[].threads[] |
            [.frames[] | select(.runtime == "v8").function] | select(length > 0) |
            all(. != "[unconfirmed]" and . != "[jit]")] | 100 * (map(select(.)) | length) / length' recording.json)" ">= 99"
        row "  its median stop" "$(jq .summary.median_pause_us recording.json)" us
        verdict "  that over a native thread's" "$(jq ".summary.median_pause_us / $native" recording.json)" "<= 2"
        node_against_oracle "$node"
    done
}
