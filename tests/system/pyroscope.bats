#!/usr/bin/env bats
# Pyroscope cannot be installed from a package, so these run against tests/pyroscope, a stand-in.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"
# shellcheck source=tests/system/pyroscope.bash
. "$BATS_TEST_DIRNAME/pyroscope.bash"

# fill FILTER: makes collector.db from the batch that jq builds. Times are in seconds from a whole
# minute that is just past, and a sample is [STACK, STATE, EXPERIMENTS, COUNT].
fill() {
    start_collector
    jq -nc --argjson base $(((EPOCHSECONDS / 60 - 2) * 60)) '
        def frame: [., null, 0, "/bin/app", 0];
        def stack: {complete: true, frames: .};
        def capture($at; samples): {time_us: (($base + $at) * 1e6 | round), engine: "gdb", pause_us: 1,
            period_us: 2000000, weight: 1, heap: {}, samples: [samples | .[:2] + ["t"] + .[2:]]};
        def process($pid; $labels; captures): {id: ("0000000000000000\($pid)" | .[-16:]), pid: $pid,
            program: "/bin/app", labels: ({host: "h", service: "app", pid: "\($pid)"} + $labels),
            captures: [captures]};
        {version: 2, id: "00000000000000b1", frames: [("main", "work", "wait") | frame],
         stacks: [([1, 0], [2, 0]) | stack]} + ('"$1)" >batch.json
    curl -sS --fail-with-body -H 'Content-Type: application/json' --data-binary @batch.json "$url/v1/batches"
    finish "$collector"
}

drain() {
    pmprof-daemon --drain --db collector.db --upload-interval 10ms --pyroscope "$pyroscope" "$@"
}

# shown FILTER: over what a query would see, which is one profile for equal labels and millisecond.
shown() {
    jq -sc 'def total($name; $column): map(select(.labels.__name__ == $name).totals[$column]) | add;
        map(select(.stored)) | unique_by([.labels, .ms]) | '"$1" requests.json
}

counter() {
    sql collector.db "SELECT value FROM v_counters WHERE name = 'pyroscope_$1'"
}

# No profile hides a different one, and go tool pprof finds each one's total.
payloads_are_sound() {
    local file column unit total
    same "$(shown 'length > 0')" true
    same "$(jq -s 'map(select(.stored).hash) | unique | length' requests.json)" "$(shown length)"
    while IFS=: read -r file column unit total; do
        go tool pprof -top -nodecount 1 -sample_index "$column" -unit "$unit" "$file" >top.txt 2>&1
        same "$(sed -n 's/.*% of \([0-9]*\).* total$/\1/p' top.txt)" "$total"
    done < <(shown '.[] | "\(.file):\(.columns[1]):\(.totals[1])"' | tr -d '"')
}

@test "a daemon's cpu, wall and heap profiles arrive through either API, beside a collector" {
    need_namespaces
    start_collector
    start_pyroscope
    PMPROF_EXPERIMENT=A start env LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true,lg_prof_sample:0 \
        "$(target allocations.c)" idle
    local heap=$pid api
    PMPROF_EXPERIMENT=A start "$(target service.c)" 4
    for api in push ingest; do
        : >requests.json
        pmprof-daemon "${brisk[@]}" --count 24 --pid "$pid" --pid "$heap" --heap-profile --allow-calls \
            --db $api.db --upload "$url" --pyroscope "$pyroscope" --pyroscope-api $api
        payloads_are_sound
        same "$(shown 'map((.path | test("'$api'")) and .labels.pyroscope_spy == "pmprof") | all')" true
        same "$(shown '"\(total("wall"; 0)) \(total("process_cpu"; 0) // 0) \(total("memory"; 1))"')" \
            "$(sql $api.db "SELECT '\"' || sum(count) || ' ' || sum(count * (state = 'running')) || ' ' ||
                (SELECT sum(bytes) FROM v_allocations) || '\"' FROM v_samples")"
        same "$(shown 'map(.labels | [.__name__, .service_name, .host, .experiment, .pid] | join(" "))
            | unique - ["process_cpu \("allocations", "service") '"$HOSTNAME"' A "] | join("|")')" \
            "\"memory allocations $HOSTNAME A $heap|wall allocations $HOSTNAME A |wall service $HOSTNAME A \""
        same "$(shown 'map(.stacks | to_entries[] | select(.key | endswith("load_table;new_row")).value[1])
            | unique')" '[1024000]'
    done
    same "$(sql collector.db 'SELECT sum(count) FROM v_samples')" 240
}

@test "times follow periods and weights, a sample counts once, and each dump is a level" {
    fill '{processes: [
        process(1; {container: "c1"}; capture(0; [0, 0, ["A", "B"], 1], [1, 1, [], 2]),
            capture(1; [0, 0, ["A"], 1]) + {weight: 2.5, period_us: 300000000},
            capture(2; [0, 0, ["A"], 9]) + {period_us: 0},
            (capture(3, 4; empty) + {weight: 3, dump: {experiments: [], sample_bytes: 1, allocations: [[0, 2, 100]]}})),
        process(2; {container: "c1"}; capture(0; [0, 0, ["A", "B"], 4]), capture(20; [1, 4, [], 1]),
            capture(3; empty) + {dump: {experiments: [], sample_bytes: 1, allocations: [[0, 1, 7]]}})]}'
    start_pyroscope
    drain
    payloads_are_sound
    same "$(shown 'map(select(.labels.__name__ == "process_cpu")) | group_by(.labels.experiment)
        | map([.[0].labels.experiment, total("process_cpu"; 0), total("process_cpu"; 1) / 1e9])')" \
        '[["A",1,750],["A,B",5,10]]'
    same "$(shown '[total("wall"; 0), total("wall"; 1) / 1e9, (map(.labels.container) | unique)]')" '[9,766,["c1"]]'
    same "$(shown 'map(select(.labels.__name__ == "memory") | [.labels.pid, .stacks["main;work"]])')" \
        '[["1",[2,100]],["1",[2,100]],["2",[1,7]]]'
    cp requests.json before.json
    drain
    cmp requests.json before.json
}

@test "CPU time is the kernel's where a sample has it, and wall time is not" {
    fill '{processes: [process(1; {}; capture(0; [0, 0, [], 2, 0.5], [1, 0, [], 0, 0.25], [1, 4, [], 1]))]}'
    start_pyroscope
    drain
    payloads_are_sound
    same "$(shown '[total("process_cpu", "wall"; 1) / 1e9]')" '[0.75,6]'
}

@test "outages and lost answers lose nothing, double nothing, and repeat the same bytes" {
    fill '{processes: [process(1; {}; capture(0, 1, 20, 40; [0, 0, [], 1], [1, 1, [], 2]))]}'
    local api
    for api in push ingest; do
        start_pyroscope -faults outage,page,busy,ok,ok,ok,mute
        : >requests.json
        sql collector.db 'DELETE FROM uploads'
        run -0 drain --pyroscope-api $api
        [[ $output == *"is unavailable"*"the server's address"*"cannot reach"* ]]
        payloads_are_sound
        same "$(shown '[total("wall"; 0), total("process_cpu"; 0), length]')" '[12,4,6]'
        # Only the profile whose answer was lost came again.
        same "$(grep -c '"stored":true' requests.json)" 7
    done
}

@test "a throttled service holds back no other, and nothing that was accepted comes again" {
    fill '{processes: [process(1; {service: "greedy"}; capture(0, 1, 20; [0, 0, [], 1], [1, 1, ["A"], 2])),
        process(2; {}; capture(2, 21, 40; [0, 0, [], 10]))]}'
    start_pyroscope -throttled greedy
    start "$(target service.c)" 4
    local service=$pid
    background daemon pmprof-daemon "${brisk[@]}" --pid "$service" --db collector.db \
        --upload-interval 100ms --pyroscope "$pyroscope"
    eventually grep -q 'service greedy must wait.*429.*usage group' daemon.log
    same "$(shown 'map(select(.labels.service_name == "app")) | [total("wall", "process_cpu"; 0)]')" '[30,30]'
    # What is captured from now on arrives too.
    eventually jq -se "any(.stored and .labels.service_name == \"service\" and .ms > $((${EPOCHREALTIME/./} / 1000)))" requests.json
    finish "$pid"
    same "$(sql collector.db 'SELECT count(*) FROM v_set_aside')" 0

    start_pyroscope
    drain
    same "$(shown 'map(select(.labels.service_name == "greedy")) | [total("wall", "process_cpu"; 0)]')" '[9,3]'
    same "$(jq -s 'map(select(.stored and .labels.service_name != "service")) | length' requests.json)" 12
    same "$(sql collector.db 'SELECT count(*) FROM parcels UNION ALL SELECT count(*) FROM set_aside' | xargs)" "0 0"
}

@test "of captures that grow too old while they wait, only what was not accepted is counted" {
    fill '{processes: [process(1; {}; capture(-1800; [0, 1, [], 1], [0, 1, ["A"], 20]))]}'
    start_pyroscope -faults ok,outage,outage,outage,outage
    run -1 drain
    drain --pyroscope-max-age 10m
    same "$(shown 'total("wall"; 0)') $(counter too_old_samples) $(wc -l <requests.json)" "1 20 5"
}

@test "a server that is slow to answer gets many profiles at once, and each once" {
    fill '{processes: [range(1; 33) | process(.; {container: "c\(.)"}; capture(0; [0, 0, [], 1]))]}'
    start_pyroscope -delay 500ms
    drain
    same "$(shown '[length, total("wall", "process_cpu"; 0)]') $(wc -l <requests.json)" '[64,32,32] 64'
    same "$(shown 'map(.in_flight) | max | . > 4 and . <= 16')" true
}

@test "wide profiles are split and deep stacks are marked, also for a server with lower limits" {
    fill '{frames: [range(1500) | "f\(.)" | frame],
        stacks: [(range(17000) | [. % 150, (. / 150 | floor)]), [range(1500)] | stack],
        processes: [process(1; {}; capture(0; range(17001) | [., 1, [], 1]))]}'
    local limits
    while read -r -a limits; do
        start_pyroscope "${limits[@]:2:2}"
        : >requests.json
        sql collector.db 'DELETE FROM uploads'
        drain --pyroscope-api "${limits[1]}" "${limits[@]:4}"
        payloads_are_sound
        same "$(shown '[length, total("wall"; 0), (map(.stacks) | add | length)]')" "[${limits[0]},17001,17001]"
        same "$(shown 'map(.stacks | keys[] | select(length > 99) | split(";") | [length, first, last])')" \
            '[[1000,"[incomplete]","f0"]]'
    done <<'END'
2 push
4 ingest -max-samples 5000
4 push -max-size 100000
4 push -burst 100000 --pyroscope-max-size 96K
END
}

@test "awkward labels, and as many as there can be, pass either API" {
    fill '{processes: [process(1, 2; {service: "g++ é", container: "c", container_name: "n", pod: "p",
            namespace: "n", container_pid: "1", "a.b": " x,y}=&z\"", "__name__": "n"}
            + ([range(20) | {"k\(.)": "v"}] | add);
        capture(0; [0, 1, ["A", "B"], 1], [0, 1, [range(32) | "\(.)" + "x" * 190], 2]))]}'
    start_pyroscope
    run -0 drain
    [[ $output == *"does not get the label k9"* ]]
    same "$(shown 'map(.labels | select(.experiment == "A,B") | [.service_name, .a_b, .pod])')" \
        '[["g++ é"," x,y}=&z\"","p"]]'
    sql collector.db 'DELETE FROM uploads'
    drain --pyroscope-api ingest
    same "$(shown 'map(.labels | select(.experiment == "A%2CB") | [.service_name, .a_b, .pod])')" \
        '[["g_____","%20x%2Cy%7D=&z\"","p"]]'
    same "$(shown 'total("wall"; 0)')" 12
    payloads_are_sound
}

@test "what is too old, for pmprof or for the server, is counted once" {
    fill '{processes: [process(1; {}; capture(-7200; [0, 0, [], 1], [1, 1, [], 2]),
        capture(-1800; [0, 0, [], 10], [1, 1, ["A"], 20]), capture(0; [0, 0, [], 100]))]}'
    start_pyroscope -max-age 20m -faults ok,ok,ok,outage
    run -0 drain
    [[ $output == *"is unavailable"* ]]
    same "$(counter too_old_captures) $(counter too_old_samples) $(shown 'total("wall"; 0)')" "2 33 100"
    sql collector.db 'DELETE FROM uploads'
    run -0 drain
    [[ $output == *"too old for Pyroscope: 2 captures with 33 samples"* ]]

    start_pyroscope -max-age 3h
    sql collector.db 'DELETE FROM uploads'
    drain --pyroscope-max-age 3h
    same "$(counter too_old_captures) $(shown 'total("wall"; 0)')" "4 133"
    payloads_are_sound
}

@test "a refused profile holds up no other, and a server's slow clock loses none" {
    fill '{processes: [process(1; {a: "1", b: "2"}; capture(0; [0, 1, [], 1])),
        process(2; {a: "1"}; capture(1; [0, 1, [], 10], [0, 1, ["A"], 20])),
        process(3; {}; capture(2; [0, 1, [], 100]), capture(3; [0, 1, [], 1000]))]}'
    sql collector.db 'UPDATE captures SET time_us = time_us + 86400000000 WHERE id = 4'
    start_pyroscope -skew -30m
    run -1 drain --pyroscope-api ingest
    [[ $output == *"check the clocks"* ]]
    start_pyroscope -max-labels 6
    run -1 drain --pyroscope-api ingest
    same "$(shown 'total("wall"; 0)') $(counter refused_samples) $(counter too_old_samples)" "110 20 0"
    run -0 sql collector.db 'SELECT pid, reason FROM v_set_aside'
    [[ ${#lines[@]} == 2 && $output == "1|"*"7 label names"*"3|"*"outside of ingestion window"* ]]
    start_pyroscope
    run -1 drain --pyroscope-api ingest --retry-set-aside
    same "$(shown 'total("wall"; 0)')" 111
    payloads_are_sound
}

@test "the tenant and the password go over verified TLS, and the collector's token never goes" {
    fill '{processes: [process(1; {}; capture(0; [0, 1, [], 1]))]}'
    start_pyroscope -tls -tenant team -basic 'me:open: sesame'
    local access=(--pyroscope-ca-file ca.pem --pyroscope-tenant team)
    echo collectors-token >token
    printf '\xef\xbb\xbfopen: sesame\r\n\r\n' >password
    run -1 drain --pyroscope-user me --pyroscope-password-file password --ca-file ca.pem
    [[ $output == *certificate* && ! -s requests.json ]]
    PMPROF_TOKEN=collectors-token run -1 drain "${access[@]}" --token-file token
    holds '.authorization == ""' requests.json
    PMPROF_PYROSCOPE_PASSWORD=guess run -1 drain "${access[@]}" --pyroscope-user me
    [[ $output == *"401"*"check --pyroscope-user"* && $output != *guess* ]]
    drain "${access[@]}" --pyroscope-user me --pyroscope-password-file password
    payloads_are_sound
}

@test "wrong Pyroscope options are refused at the start" {
    local expected options
    while IFS='|' read -r expected options; do
        # shellcheck disable=SC2086 # several words
        run ! pmprof-daemon --drain --pyroscope http://127.0.0.1:1 $options
        [[ $output == *"$expected"* && $output != *sesame* ]] || same "$output" "$expected"
    done <<'END'
is not a URL|--pyroscope 127.0.0.1:1
must not hold a user|--pyroscope http://me:sesame@127.0.0.1:1
push, ingest|--pyroscope-api otlp
1 to 150 letters|--pyroscope-tenant a/b
must not hold a colon|--pyroscope-user me:sesame
needs --pyroscope-password-file|--pyroscope-user me
needs --pyroscope-user|--pyroscope-password-file missing
cannot read the file missing|--pyroscope-user me --pyroscope-password-file missing
cannot read the CA file missing|--pyroscope-ca-file missing
at least 64K|--pyroscope-max-size 1K
END
}
