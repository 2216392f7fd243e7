#!/usr/bin/env bats
# CPU time is the kernel's, requests are counted, and a diff says what B costs.
# shellcheck source=tests/system/containers.bash
. "$BATS_TEST_DIRNAME/containers.bash"

service() {
    target requests.c -lm "$@"
}

# around_work SAMPLER...: it samples $pid, which is held, from before its work until after it.
# Leaves the samples in out.db, and the target's own figures in $truth.
around_work() {
    local victim=$pid pid
    background sampler "$@" --pid "$victim" --db out.db
    eventually has_rows out.db "SELECT 1 FROM v_usage LIMIT 1 OFFSET 1"
    kill -USR1 "$victim"
    eventually grep -q cpu target.log
    truth=$(tail -n 1 target.log)
    eventually has_rows out.db "SELECT 1 FROM v_usage JOIN v_captures USING (capture) WHERE time_us > $(date +%s%6N)"
    finish "$pid"
}

# close_to VALUE KEY FRACTION: it is that near to the truth's figure.
close_to() {
    output=$truth holds "($1 / .$2 - 1 | fabs) < $3" || same "$1" "$truth"
}

running_seconds() {
    sql out.db "SELECT sum(seconds) FROM v_samples WHERE state = 'running'"
}

reported() {
    pmprof-report --db out.db --format json "${@:2}" | jq "$1"
}

@test "threads that share one CPU get the kernel's time, and their queue is apart" {
    start taskset -c 0 "$(service)" held=1 threads=6 count=250
    around_work pmprof-once --duration 1h -o out.pb.gz
    close_to "$(running_seconds)" cpu 0.02
    close_to "$(reported '[.entries[][2]] | add')" cpu 0.02
    close_to "$(pmprof-report out.pb.gz --format json | jq '[.entries[][2]] | add')" cpu 0.02
    same "$(reported .usage.requests)" 1500
    [[ $(pmprof-report --db out.db) == *" s of CPU, "*" s queued"* ]]
    same "$(sql out.db 'SELECT count(*) FROM v_samples WHERE count <> CAST(count AS INTEGER)')" 0
}

@test "threads that come and go lose no time and no request" {
    start "$(service)" held=1 brief=1 all=0.1 count=6000
    around_work pmprof-once --duration 1h -o out.json
    close_to "$(running_seconds)" cpu 0.03
    close_to "$(jq '[.captures[] | .threads[], .unsampled[]? | .cpu_seconds] | add' out.json)" cpu 0.03
    same "$(reported .usage.requests)" 6000
}

@test "a daemon's captures add up to the kernel's time too, and to every request" {
    # On a busy machine the work can pass between two wakes, and then there is no CPU profile.
    sample_work() {
        rm -f out.db* target.log
        start "$(service)" held=1 threads=2 rate=300 count=600
        around_work pmprof-daemon "${brisk[@]}"
        has_rows out.db "SELECT 1 FROM v_samples WHERE state = 'running' AND count > 0"
    }
    eventually sample_work
    close_to "$(sql out.db 'SELECT sum(cpu_seconds) FROM v_usage')" cpu 0.02
    close_to "$(reported '[.entries[][2]] | add')" cpu 0.02
    same "$(reported .usage.requests)" 1200
}

@test "a counter that the program has is read, and one that cannot serve says why" {
    start "$(service -DUNCOUNTED)" held=1 count=300
    around_work pmprof-once --duration 1h --request-var requests_served -o out.folded
    same "$(reported .usage.requests)" 300
    for case in "missing:has such a variable" "pmprof_tag_v1:it is thread-local" "pmprof_requests_v1:4 or 8 bytes"; do
        run -0 --separate-stderr pmprof-once --pid "$pid" --duration 0.1 --request-var "${case%:*}"
        [[ $stderr == *"no request counts from ${case%:*}"*"${case#*:}"* ]]
    done
}

@test "requests count under the thread's experiments, whatever built the program" {
    builds=("cc -s" "cc -static" "cc -flto")
    if [[ -z ${PMPROF_TEST_GUEST-} ]]; then
        need_commands clang
        builds+=("clang -flto -fuse-ld=lld -Wl,--gc-sections")
    fi
    for build in "${builds[@]}"; do
        read -ra words <<<"$build"
        rm -f out.db*
        start "$(TARGET_CC=${words[0]} service "${words[@]:1}")" held=1 threads=2 tags=1 count=201 all=0.1
        around_work pmprof-daemon "${brisk[@]}"
        same "$(sql out.db "SELECT experiments, sum(requests) FROM v_usage WHERE requests > 0 GROUP BY 1" | xargs)" \
            '[A]|202.0 [B]|200.0'
    done
}

@test "one process that serves both sides gives each its cost" {
    pmprof-once --db ab.db -o out.folded -- "$(service)" tags=2 count=2500 >target.log
    run -0 pmprof-diff A B --db ab.db --format json
    holds '.unit == "seconds_per_request" and .total.significant and (.total | .b / .a > 1.4 and .b / .a < 2.9)'
}

@test "a command's time includes its children's, however brief" {
    # shellcheck disable=SC2016 # they are the inner shell's
    pmprof-once -o out.json -- bash -c 'for _ in {1..150}; do "$0" count=3 & "$0" count=3; wait; done; times' "$(service)" >times.log
    truth=$(tail -n 2 times.log | jq -Rs '{cpu: [scan("m([0-9.]+)s")[] | tonumber] | add}')
    run -0 pmprof-report out.json --format json
    close_to "$(jq '[.entries[][2]] | add' <<<"$output")" cpu 0.02
    holds '.usage.runs == 1 and any(.functions[]; .name == "[unsampled]")'
}

@test "a job that takes twice the CPU fails the gate under every normalization, and no function is blamed for it all" {
    pmprof-once -o old.json -- "$(service -DUNCOUNTED)" count=700 >target.log
    pmprof-once -o new.json -- "$(service -DUNCOUNTED)" count=700 all=2 >target.log
    for how in auto run stable share capture; do
        run -3 --separate-stderr pmprof-diff old.json new.json --normalize "$how" --fail-above 20
        [[ ${lines[0]} == "B costs "*"% more CPU a run ("* && $stderr == *"the CPU time for a run grew"* ]]
    done
    run -0 pmprof-diff old.json new.json --format json
    holds '.unit == "seconds_per_run" and .total == (.cost | del(.unit)) and .cores.a > 0'
    run -0 pmprof-diff old.json new.json
    [[ $output != *_start* && $output != *start_thread* ]]
    run -0 pmprof-diff new.json old.json --fail-above 1000
    [[ ${lines[0]} == "B costs "*"% less CPU a run ("* ]]
}

@test "the verdict names the function that made a request dearer, and more traffic is no regression" {
    pmprof-once -o a.json -- "$(service)" count=1500 >target.log
    pmprof-once -o b.json -- "$(service)" count=800 lookup=6 >target.log
    pmprof-once -o more.json -- "$(service)" count=3000 >target.log
    run -3 --separate-stderr pmprof-diff a.json b.json --fail-above 20
    [[ ${lines[0]} == "B costs "*"% more CPU a request ("* && ${lines[1]} == "lookup accounts for "* ]]
    run -0 pmprof-diff a.json more.json --fail-above 40
    run -0 pmprof-diff a.json b.json --requests 1500,8000 --format json
    holds '.total.significant and .total.delta < 0'
    pmprof-diff a.json b.json -o diff.svg
    grep -q 'more CPU a request' diff.svg
}

@test "a normalization that a side cannot serve says what it lacks" {
    start "$(service -DUNCOUNTED)"
    run_until_on_cpu pmprof-once --pid "$pid" --duration 0.5 -o a.json
    pmprof-report a.json -o a.folded
    run -1 pmprof-diff a.json a.json --normalize request
    [[ $output == *"a.json has no request counts"* ]]
    run -1 pmprof-diff a.json a.json --normalize run
    [[ $output == *"not of whole runs"* ]]
    run -1 pmprof-diff a.json a.folded --requests 5,5
    [[ $output == *"a.folded has no CPU time"* ]]
    for counts in 5 5,0 5,x 1,2,3; do run -2 pmprof-diff a.json a.json --requests "$counts"; done
    jq 'del(.captures[].usage, .captures[].unsampled, .captures[].threads[].cpu_seconds)' a.json >old.json
    run -0 pmprof-diff old.json a.json
    [[ $output == *"A has no CPU accounting"* ]]
}

@test "--runs repeats a command on the same input, and stops at a failure" {
    echo word >in.txt
    # shellcheck disable=SC2016 # it is the inner shell's
    pmprof-once --runs 3 -o out.json -- bash -c 'cat; exec "$0" count=200 >/dev/null' "$(service)" <in.txt >out.txt
    same "$(xargs <out.txt)" "word word word"
    run -0 pmprof-report out.json --format json
    holds '.usage.runs == 3'
    run -7 pmprof-once --runs 3 -o out.json -- sh -c 'exit 7' </dev/null
    [[ $output == *"run 1 of 3 failed"* ]]
    run -2 pmprof-once --runs 2 -o out.json -- cat <<<word
    [[ $output == *"as a file"* ]]
    run -2 pmprof-once --runs 2 --pid $$
}

@test "a command that is told to end is no whole run" {
    background once pmprof-once -o out.json -- "$(service)"
    eventually grep -qs usage out.json
    finish "$pid"
    run -0 pmprof-report out.json --format json
    holds '.usage.runs == 0 and .usage.cpu_seconds > 0'
}

@test "a throttled container is not given the time that it waited, and the diff says so" {
    root_with root "$(service -static)"
    container A root . threads=2
    pmprof-once --pid "$pid" --duration 2 -o a.json
    runc kill "$id" KILL
    container B root '.linux.resources.cpu = {quota: 20000, period: 100000}' threads=2
    pmprof-once --pid "$pid" --duration 3 -o b.json
    run -0 --separate-stderr pmprof-diff a.json b.json --format json
    holds '.cores.b < 0.22 and .b.usage.throttled_seconds > 0 and (.verdict | test("cgroup was throttled"))'
}

@test "a collector gives the cost that the daemon's own store does" {
    start_collector
    for side in A B; do
        PMPROF_EXPERIMENT=$side start "$(service)" "lookup=$([[ $side == A ]] && echo 1 || echo 5)"
        pmprof-daemon --pid "$pid" "${brisk[@]}" --count 30 --db ab.db --upload "$url"
        finish "$pid"
    done
    run -0 --separate-stderr pmprof-diff A B --server "$url" --format json
    holds '.unit == "seconds_per_request" and .total.b > 1.5 * .total.a'
    same "$(jq -c '.total, .cores, .b' <<<"$output")" "$(pmprof-diff A B --db ab.db --format json | jq -c '.total, .cores, .b')"
}
