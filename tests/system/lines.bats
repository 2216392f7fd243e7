#!/usr/bin/env bats
# Where the time goes: lines, --focus and --ignore, threads in time's order, and --live.
# shellcheck disable=SC2154 # the helpers set $pid and $stderr
load helpers

# save FILE LINE...
save() {
    printf '%s\n' "${@:2}" >"$1"
}

@test "--lines gives each line's share, and reads source only from the directories" {
    start "$(target lines.c)"
    pmprof-once --pid "$pid" --duration 2 --rate 499 --max-overhead 100 -o run.json
    hot=$(grep -n 'the hot line' "$top/tests/targets/lines.c" | cut -d : -f 1)
    run -0 pmprof-report run.json --lines handle_req --format json
    holds '.function == "handle_request" and (.files | length) == 1 and .files[0].source_file == null'
    holds ".samples as \$n | .files[0].lines | map(select(.total > 0.05)) | map(.line) == [$hot, $hot + 1] and
        (.[0].total - 0.75 | fabs) < 0.03 + 2 / (\$n | sqrt)"
    # Nothing says that this is the version that ran.
    cp "$top/tests/targets/lines.c" .
    run -0 pmprof-report run.json --lines handle_request
    [[ $output == *"For its source, give --source-dir."* && $output != *"hot line"* ]]
    run -0 pmprof-report run.json --lines handle_request --source-dir "$top/tests"
    [[ $output == *"%     $hot      spin(300000); /* the hot line */"* ]]
    run -0 pmprof-report run.json --format html
    [[ $output != *"hot line"* ]]
    pmprof-report run.json --source-dir . -o lines.html
    run -1 pmprof-report run.json --lines no_such_function
    run -2 pmprof-report run.json --lines spin --source-dir missing
    in_browser lines
}

@test "a target's path leads to no file outside the directory" {
    mkdir -p source/.git
    yes 'the secret' | head -n 50 | tee secret.c >source/.git/config
    ln -s ../secret.c source/link.c
    for path in ../secret.c "$PWD/secret.c" link.c .git/config; do
        jq -n --arg path "$path" '{version: 2, id: "0123456789abcdef", frames: [["f", $path, 2, "/app", 0]],
            stacks: [{complete: true, frames: [0]}], processes: [{id: "0123456789abcdef", pid: 1, program: "/app", labels: {},
            captures: [{time_us: 1790000000e6, engine: "native", pause_us: 0, period_us: 1, weight: 1, heap: {}, samples: [[0, 0, "t", [], 1]]}]}]}' >batch.json
        rm -f collector.db*
        background collector pmprof-collector --listen 127.0.0.1:0 --db collector.db --source-dir source
        eventually grep -q listening collector.log
        url=$(grep -o 'http://[0-9.:]*' collector.log)
        curl -fsS --data-binary @batch.json "$url/v1/batches"
        run -0 curl -fsS "$url/v1/view/profile"
        holds '.picture.lines[0] | .source_file == null and .lines == [{line: 2, total: 1, self: 1, source: null}]'
        run -0 pmprof-report --server "$url" --lines f --source-dir source
        [[ $output != *"the secret"* ]]
        finish "$pid"
    done
}

@test "--ignore leaves an idle pool out of a wall profile, and out of a diff" {
    for side in 2 20; do
        start "$(target lines.c)" "$side"
        record 1
        mv recording.json "$side.json"
        kill "$pid"
    done
    run -0 pmprof-report 20.json --ignore await_work
    [[ $output == "20.json, without await_work (4.8% of the time)"* && $output != *pause* ]]
    run -0 --separate-stderr pmprof-diff 2.json 20.json --format json
    holds 'any(.functions[]; .name == "handle_request" and .significant)'
    run -0 --separate-stderr pmprof-diff 2.json 20.json --ignore await_work --fail-above 20 --format json
    holds 'all(.functions[]; .name != "await_work") and any(.functions[]; .name == "handle_request" and .a > 0.9 and .b > 0.9)'
    run -1 pmprof-diff 2.json 20.json --ignore await_work --ignore main
    run -1 pmprof-diff 2.json 20.json --ignore no_such_function
}

@test "--focus in a diff judges only that function, which one side may lack" {
    save a.folded 'main;parse;read 4000' 'main;render 4000' 'main;log 2000'
    save b.folded 'main;parse;read 4000' 'main;render 4000' 'main;log 2000' 'main;verify;hash 3000'
    run -3 pmprof-diff a.folded b.folded --fail-above 5
    run -0 pmprof-diff a.folded b.folded --focus parse --fail-above 5
    [[ $output == *"Only stacks within parse are compared"* && $output != *hash* && $output != *render* ]]
    run -3 --separate-stderr pmprof-diff a.folded b.folded --focus verify --fail-above 5 --format json
    holds '[.functions[].name] | sort == ["hash", "verify"]'
    for format in svg html; do
        run -0 pmprof-diff a.folded b.folded --focus verify --format "$format"
        [[ $output == *hash* && $output != *'"parse"'* ]]
    done
}

@test "a recording's speedscope file has a profile for each thread, in time's order" {
    cat >phases.c <<'END'
#include <pthread.h>
#include <unistd.h>
__attribute__((noinline)) void zeta(void) { usleep(400000); __asm__(""); }
__attribute__((noinline)) void alpha(void) { usleep(400000); __asm__(""); }
void *idle(void *unused) { pause(); return unused; }
int main(void) { pthread_t thread; pthread_create(&thread, 0, idle, 0); zeta(); alpha(); zeta(); return 0; }
END
    cc -O1 -g -pthread -o phases phases.c
    pmprof-once --type wall --max-overhead 100 -o out.speedscope.json -- ./phases
    holds '.shared.frames as $frames | [.profiles[] | [.samples[][] | $frames[.].name | select(IN("zeta", "alpha", "idle"))]
        | reduce .[] as $name ([]; if last == $name then . else . + [$name] end) | select(. != [])]
        | sort == [["idle"], ["zeta", "alpha", "zeta"]]' out.speedscope.json
    holds 'all(.profiles[]; .unit == "seconds" and ((.weights | add) - .endValue | fabs) < 1e-6)' out.speedscope.json
}

in_tmux() {
    tmux -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

screen_has() {
    in_tmux capture-pane -p >screen.log && grep -qE "$1" screen.log
}

clean_up() {
    [[ ! -S $BATS_TEST_TMPDIR/tmux ]] || in_tmux kill-server || true
}

@test "--live shows the hottest functions in tmux, follows keys and the size, and restores the terminal" {
    start "$(target lines.c)" 1
    in_tmux -f /dev/null new-session -d -x 100 -y 20 \
        "stty -g >before; pmprof-once --pid $pid --live -o live.folded; echo status \$?; stty -g >after; exec sleep 600"
    eventually screen_has "^lines \($pid\): [0-9.]+ cores"
    eventually screen_has '^ +(9[0-9]|100)\.[0-9]% .* spin$'
    in_tmux send-keys t
    eventually screen_has '\*total'
    in_tmux send-keys f
    eventually screen_has '^ +100\.0% +100\.0% .* lines$'
    in_tmux send-keys f
    in_tmux resize-window -x 60 -y 6
    eventually screen_has ' function$'
    eventually screen_has '^lines '
    in_tmux resize-window -x 100 -y 20
    in_tmux send-keys q
    eventually screen_has '^status 0'
    run ! screen_has 'q quit'
    eventually cmp -s before after
    grep -q 'handle_request;spin' live.folded
    is_left_alone "$pid"
    run -2 pmprof-once --pid "$pid" --live
    [[ $output == *"needs a terminal"* ]]
}
