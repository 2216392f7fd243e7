#!/usr/bin/env bats
# pmprof-once with --duration or a command.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

# share FUNCTION: its part of the samples in out.folded.
share() {
    awk -v name="$1" '{ all += $NF } $0 ~ ";" name "[; ]" { some += $NF } END { print some / all }' out.folded
}

near() {
    awk -v a="$1" -v b="$2" -v by="$3" 'BEGIN { exit !(a - b < by && b - a < by) }' || same "$1" "$2 +- $3"
}

# share_is FUNCTION TRUTH: within five standard errors, and a point for the truth's own.
share_is() {
    near "$(share "$1")" "$2" "$(awk -v p="$2" '{ n += $NF } END { print 5 * sqrt(p * (1 - p) / n) + 0.01 }' out.folded)"
}

# Records until that many samples are of running threads, however slow the machine is.
record_running() {
    local count=$1 victim=$pid
    background once pmprof-once --pid "$victim" --max-overhead 100 --rate 2000 --db out.db -o out.folded
    TEST_PATIENCE=240 eventually has_rows out.db "SELECT 1 WHERE (SELECT sum(count) FROM samples WHERE state = 0) >= $count"
    finish "$pid"
    pid=$victim
}

# Records until the store has that many captures, however slow the machine is.
record_captures() {
    local count=$1 victim=$pid
    shift
    background once pmprof-once --pid "$victim" --max-overhead 100 --db out.db -o out.folded "$@"
    eventually has_rows out.db "SELECT 1 FROM v_captures WHERE capture >= $count"
    finish "$pid"
    pid=$victim
}

@test "with ten sleepers and a spinner, the profile is the spinner, and the summary says so" {
    start "$(target threads.c)" mixed 10
    run_until_on_cpu pmprof-once --pid "$pid" --duration 1 -o out.folded
    near "$(share crunch)" 1 0.001
    [[ $stderr =~ [0-9]+\ captures\ in\ .*\ missed\;\ 0\ of\ [0-9]+\ stacks\ incomplete\;\ pause\ median\ .*maximum ]]
    [[ $stderr == *"left out"*"--type wall"* && $stderr != *$'\033'* ]]
    run_until_on_cpu pmprof-once --pid "$pid" --duration 0.5
    [[ ${lines[1]} == *"self"*"total"* && $output == *"100.0%  crunch"* ]]
}

@test "shares match a known workload, even when it makes short system calls" {
    start "$(target shares.c)" 20
    record_running 2500
    finish "$pid"
    for name in sixty thirty ten; do
        share_is "$name" "$(tail -n 1 target.log | jq ".$name")"
    done
}

@test "the stage that follows a wait gets no more than its share" {
    start "$(target paced.c -lm)" 250
    record_running 1500
    grep -E ';(first|second|third|fourth) ' out.folded >stages.folded
    mv stages.folded out.folded
    for name in first second third fourth; do
        share_is "$name" 0.25
    done
}

@test "a thread that waits for a CPU is queued, and no part of a CPU profile" {
    start taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" "$(target threads.c)" spinners 4
    record 2
    holds '[.captures[1:][] | [.threads[].state]] | all(map(select(. == "queued")) | length >= 2) and
        (flatten | index("running"))' recording.json
}

@test "work for 1 ms in every 10, sampled at 100 Hz, is about a tenth" {
    start "$(target threads.c)" periodic
    record_captures 600 --rate 100
    finish "$pid"
    measured=$(sql out.db "SELECT sum(seconds * (state <> 'sleeping')) / sum(seconds) FROM v_samples")
    truth=$(tail -n 1 target.log | jq .running)
    near "$measured" "$truth" 0.12
}

@test "a thread that has not run keeps its stack, and one that has gets a new one" {
    start "$(target waits.c)" long-write
    victim=$pid
    background once pmprof-once --pid "$victim" --rate 200 --type wall -o out.json
    eventually grep -qs write_long out.json
    kill -USR1 "$victim"
    eventually grep -q report_at_end out.json
    finish "$pid"
    holds '.captures | (first.threads | length == 2) and (last.threads | length == 1)' out.json
}

@test "Ctrl-C keeps what was taken, and so does the target's end" {
    start "$(target threads.c)" mixed
    victim=$pid
    for ending in "-INT sampler" "-KILL victim"; do
        rm -f out.db
        background once pmprof-once --pid "$victim" --duration 1h -o out.svg --db out.db
        sampler=$pid
        eventually has_rows out.db "SELECT 1 FROM v_samples WHERE state = 'running'"
        whom=${ending#* }
        kill "${ending% *}" "${!whom}"
        wait "$sampler"
        xmllint --noout out.svg
        grep -q '<title>crunch ' out.svg
    done
}

@test "progress shows on a terminal" {
    start "$(target threads.c)" mixed
    run -0 script -qec "pmprof-once --pid $pid --duration 1 -o out.folded" /dev/null
    [[ $output == *"Recording: "*"captures"* ]]
    TERM=dumb run -0 script -qec "pmprof-once --pid $pid --duration 1 -o out.folded" /dev/null
    [[ $output == *wrote* && $output != *$'\e'* ]]
}

@test "a command keeps its stdin, stdout and status, and flamegraph.svg is written" {
    need_namespaces
    run -7 --separate-stderr pmprof-once -- sh -c 'cat; echo problem >&2; exit 7' <<<hello
    same "$output" hello
    same "${stderr_lines[0]}" problem
    xmllint --noout flamegraph.svg
    run -137 pmprof-once -- sh -c 'kill -KILL $$'
    run -127 pmprof-once -- ./missing
    [[ $output == *"cannot run ./missing"* ]]
    what_it_inherits='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n; ulimit -c; ls /proc/self/fd'
    same "$(pmprof-once -- sh -c "$what_it_inherits" 2>/dev/null)" "$(sh -c "$what_it_inherits")"
}

@test "a command's threads, children and orphans are followed, and it gets pmprof's signals" {
    need_namespaces
    cp "$(target threads.c)" child
    cp "$(target shares.c)" orphan
    background once pmprof-once -o out.folded --db out.db --group-by process -- bash -c '
        (./orphan & echo $! >orphan.pid); ./child mixed &
        trap "kill $! $(<orphan.pid); exit 42" TERM; wait'
    for name in crunch sixty; do
        eventually has_rows out.db "SELECT 1 FROM v_frames WHERE function = '$name'"
    done
    kill -TERM "$pid"
    wait "$pid" || code=$?
    same "$code" 42
    grep -q '^child (.*;crunch' out.folded
    grep -q '^orphan (.*;sixty' out.folded
}

@test "an ordinary user can record where seccomp denies perf_event_open and bpf" {
    need_root
    make_public "$PMPROF_BUILD/pmprof-once" "$(target deny.c)" "$(target shares.c)"
    cd "$public"
    run -124 as_nobody ./deny perf_event_open,bpf ./pmprof-once -o out.folded --rate 1000 \
        --max-overhead 100 -- timeout 4 ./shares
    share_is sixty 0.6
    [[ $(share main) != 0 ]]
}

@test "over budget, it samples less often, the log says so, and the weights add up to the time" {
    start "$(target threads.c)" mixed
    run -0 --separate-stderr pmprof-once --pid "$pid" --duration 4 --rate 5000 --max-overhead 5 -o out.json
    [[ $stderr == *"sampling less often"*"--max-overhead 5%"* ]]
    holds '.summary.captures < 5000 and any(.captures[]; .period_us > 1000)' out.json
    holds '([.captures[].period_us] | add) / .summary.elapsed_us | . > 0.4 and . < 2' out.json
}
