# shellcheck shell=bash
# shellcheck disable=SC2016,SC2154 # jq's variables; measure.sh sets $pid
# CPU time against the kernel's and perf's, and how often the verdict is right.

# throttle PID MICROSECONDS: gives it so many in each 100 ms, in the new cgroup $quota.
throttle() {
    if [[ -d /sys/fs/cgroup/cpu ]]; then
        quota=$(mktemp -d /sys/fs/cgroup/cpu/pmprof-bench.XXXXXX)
        echo "$2" >"$quota/cpu.cfs_quota_us"
    else
        quota=$(mktemp -d /sys/fs/cgroup/pmprof-bench.XXXXXX)
        echo "$2" >"$quota/cpu.max"
    fi
    echo "$1" >"$quota/cgroup.procs"
}

seconds_in() {
    jq '[.captures[] | .threads[], .unsampled[]? | .cpu_seconds] | add' "$1"
}

# total_of LABEL QUOTA KEY=VALUE...
total_of() {
    local sampler quota=
    start requests held=1 "${@:3}"
    [[ -z $2 ]] || throttle "$pid" "$2"
    pmprof-once --pid "$pid" --duration 1h -o total.json 2>errors &
    sampler=$!
    sleep 1
    kill -USR1 "$pid"
    until grep -q cpu target.log; do sleep 0.1; done
    kill "$sampler"
    wait "$sampler"
    finish
    [[ -z $quota ]] || rmdir "$quota"
    verdict "$1" "$(calc "100 * ($(seconds_in total.json) / $(jq .cpu report.json) - 1) | fabs")" "<= 2"
}

total_of_make() {
    local TIMEFORMAT='%3U + %3S' name
    for name in "$top"/src/base/*.c; do cp "$name" .; done
    name=$(basename -a "$top"/src/base/*.c | sed 's/\.c$/.o/')
    # shellcheck disable=SC2086 # it is a list
    pmprof-once -o total.json -- bash -c 'TIMEFORMAT="%3U + %3S"; { time make -s -j "$@" 2>/dev/null; } 2>clock' - \
        CFLAGS="-O2 -w -D_GNU_SOURCE -I$top/src $(pkg-config --cflags glib-2.0)" -k $name 2>errors || true
    verdict "make -j" "$(calc "100 * ($(seconds_in total.json) / ($(<clock)) - 1) | fabs")" "<= 2"
}

bench_totals() {
    echo "The samples' CPU time, in percent off the kernel's"
    total_of quiet '' rate=400 count=2000
    total_of "oversubscribed fourfold" '' threads=$((4 * $(nproc))) count=1000
    total_of "throttled to 0.3 cores" 30000 threads=2 count=800
    total_of "short-lived threads" '' brief=1 all=0.5 count=8000
    total_of_make
}

# hottest_of LABEL: both sample $pid. Kernel time counts for the function that entered the kernel.
hottest_of() {
    perf record -q -N -a -e cpu-clock -c 1009003 --call-graph fp --user-callchains -o perf.data sleep 20 &
    pmprof-once --pid "$pid" --duration 20 -o hot.json 2>errors
    wait $!
    perf script -i perf.data --pid "$pid" -F ip,sym,dso --max-stack 1 --no-demangle 2>/dev/null | awk NF | c++filt -p |
        jq -Rs '[split("\n")[] | capture("^\\s*\\S+ (?<name>.*) \\((?<module>.*)\\)$")] |
            map(if .name == "[unknown]" then .module | sub(".*/"; "") else .name end)' >theirs.json
    # perf does not see inlined calls, and gives one name to a module's code without symbols.
    jq '[.captures[].threads[] | {value: .cpu_seconds, name: (.frames | map(select(.inlined | not))[0].function |
        sub("\\+0x.*"; ""))}]' hot.json >ours.json
    jq -n --slurpfile ours ours.json --slurpfile theirs theirs.json '
        def shares: (map(.value) | add) as $all | group_by(.name | sub("^_*(GI_)?_*(libc_)?"; "") | sub("(64)?(@.*|\\..*)?$"; "")) |
            map({(.[0].name | sub("^_*(GI_)?_*(libc_)?"; "") | sub("(64)?(@.*|\\..*)?$"; "")): (100 * (map(.value) | add) / $all)}) | add;
        ($ours[0] | shares) as $a | $theirs[0] | map({name: ., value: 1}) | shares | to_entries | sort_by(-.value)[:10] |
        map(.ours = ($a[.key] // 0))' >hottest.json
    jq -r '.[] | "  \(.key[:50]): \(.ours * 10 | round / 10) against \(.value * 10 | round / 10)"' hottest.json
    verdict "$1" "$(jq 'map(.ours - .value | fabs) | max' hottest.json)" "<= 3"
}

bench_hottest() {
    local client
    perf_works || return 0
    install_packages mariadb-server-core:mariadbd mariadb-client:mariadb-slap
    echo "The ten hottest functions, and the largest difference from perf in points"
    
    ln -sf "$(command -v redis-check-rdb)" redis-server
    ./redis-server --port 0 --unixsocket redis.sock --save '' >/dev/null &
    pid=$!
    until [[ -S redis.sock ]]; do sleep 0.05; done
    redis-benchmark -s redis.sock -q -l -P 8 -r 100000 -t zadd >/dev/null 2>&1 &
    client=$!
    hottest_of Redis
    kill "$client" "$pid"
    mkdir -p maria
    mariadbd --no-defaults --user=root --datadir="$PWD/maria" --socket="$PWD/maria.sock" --skip-networking \
        --skip-grant-tables --innodb-flush-log-at-trx-commit=0 >maria.log 2>&1 &
    pid=$!
    until [[ -S maria.sock ]]; do sleep 0.05; done
    mariadb-slap --no-defaults -S maria.sock --concurrency=32 --number-of-queries=100000000 --auto-generate-sql \
        --auto-generate-sql-add-autoincrement --auto-generate-sql-load-type=key >/dev/null 2>&1 &
    client=$!
    sleep 3
    hottest_of "MariaDB under 32 clients"
    pmprof-once --pid "$pid" --duration 20 --rate 99 -o hot.folded 2>errors
    verdict "  captures a second, of its $(find "/proc/$pid/task" -mindepth 1 -maxdepth 1 | wc -l) threads" "$(calc "$(captures_taken) / 20")" ">= 95"
    kill -KILL "$client" "$pid"
    wait 2>/dev/null
}

# record_side NAME QUOTA KEY=VALUE...: leaves NAME.json, and the service's own figures in NAME.truth.
record_side() {
    local pid quota=
    ./requests "${@:3}" >"$1.log" &
    pid=$!
    [[ -z $2 ]] || throttle "$pid" "$2"
    until grep -qs ready "$1.log"; do sleep 0.05; done
    pmprof-once --pid "$pid" --duration "${VERDICT_SECONDS-20}" -o "$1.json" 2>/dev/null
    kill "$pid"
    wait "$pid"
    [[ -z $quota ]] || rmdir "$quota"
    tail -n 1 "$1.log" >"$1.truth"
    rm "$1.log"
}

# trial A B...: a line of JSON, with the diff, whether it fails the gate, and the true costs.
trial() {
    local status=0
    pmprof-diff "$1.json" "$2.json" --format json --fail-above 0 >diff.json 2>/dev/null || status=$?
    jq -c --argjson fails $((status == 3)) --slurpfile truth <(cat "$1.truth" "$2.truth") \
        '{total, functions, $fails, truth: ($truth | map(.cpu / .requests))}' diff.json
}

# count_trials FILE FILTER
count_trials() {
    jq -s "def holds(\$truth): .low <= \$truth and \$truth <= .high; map(select($2)) | length" "$1"
}

# The sides of a round run side by side, and each is compared with the first of its kind.
bench_verdicts() {
    local round side rounds=${VERDICT_ROUNDS-20} base=(rate=250)
    start requests count=1
    wait "$pid"
    rm -f ./*.trials
    for ((round = 0; round < rounds; round++)); do
        record_side a '' "${base[@]}" &
        record_side paced '' "${base[@]}" &
        record_side uniform '' "${base[@]}" all=1.2 &
        record_side one '' "${base[@]}" lookup=1.3 &
        wait
        for side in paced uniform one; do trial a "$side" >>"$side.trials"; done
        record_side a '' "${base[@]}" random=1 &
        record_side random '' "${base[@]}" random=1 &
        record_side throttled 20000 "${base[@]}" random=1 &
        record_side traffic '' rate=325 random=1 &
        wait
        for side in random throttled traffic; do trial a "$side" >>"$side.trials"; done
    done
    for side in paced random throttled traffic; do
        verdict "A/A, $side: regressions in $rounds" "$(count_trials "$side.trials" '.fails == 1')" "<= $((rounds / 10))"
    done
    verdict "everything 20% slower: right in $rounds" "$(count_trials uniform.trials \
        '(.truth[1] - .truth[0]) as $delta | .total.significant and (.total | holds($delta)) and all(.functions[]; .cause | not)')" \
        ">= $((rounds - rounds / 20))"
    verdict "one function 30% slower: right in $rounds" "$(count_trials one.trials \
        '(0.09 * .truth[0]) as $delta | (.functions[0] | .name == "lookup" and .cause and holds($delta)) and
         all(.functions[] | select(.name | IN("parse", "render", "compress")); .significant | not)')" \
        ">= $((rounds - rounds / 20))"
    row "  named as the cause" "$(count_trials one.trials '.functions[0] | .name == "lookup" and .cause')"
}

bench_tags() {
    start requests tags=1.05
    pmprof-once --pid "$pid" --duration 60 --db tags.db -o tags.folded 2>errors
    finish
    pmprof-diff A B --db tags.db | head -n 1
    verdict "B costs 5% more in one process: the interval's low end, in %" \
        "$(pmprof-diff A B --db tags.db --format json | jq '100 * .total.low / .total.a')" "> 0"
}

# Four diffs in five should find it, among 1,000 functions. The bound is for independent samples.
bench_power() {
    local captures=800 found=0 bound
    bound=$(calc '(4.0556 + 0.8416) as $z | $z * $z * (0.02 * 0.98 + 0.021 * 0.979) / 1e-6')
    while ((found < 16)); do
        captures=$((captures * 5 / 4))
        found=$(simulate memory 20 hosts=1000 captures=$((captures / 10)) threads=10 share_b=0.021 accounted=1 normalization=3 |
            jq -s 'map(select(.suspect.significant)) | length')
    done
    row "2.0% to 2.1% on 1,000 hosts: samples a side" $((captures * 1000))
    verdict "  over the binomial bound" "$(calc "$captures * 1000 / $bound")" "<= 2"
}
