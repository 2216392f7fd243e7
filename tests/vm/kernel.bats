#!/usr/bin/env bats
# What takes a kernel of one's own: it changes settings of the whole machine, so only scripts/check-vm runs it.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"

setup_file() {
    [[ -n ${PMPROF_TEST_GUEST-} ]]
}

set_yama() {
    echo "$1" >/proc/sys/kernel/yama/ptrace_scope
}

# Sets $program to a target that does not agree to be traced, and moves to a directory that anyone can use.
prepare_user() {
    make_public "$(target lines.c)"
    program=$public/lines
    cd "$public" || return
    export PMPROF_DB=$public/default.db XDG_CACHE_HOME=$public/cache
}

start_as_nobody() {
    start setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

@test "a kernel thread is refused" {
    same "$(</proc/2/comm)" kthreadd
    run -1 pmprof-once --pid 2
    [[ $output == *"is a kernel thread"*"Fix: "* ]]
}

@test "AppArmor's denial is named" {
    apparmor_parser --replace --skip-cache <<<'profile no-tracing { file, capability, signal, unix, network, deny ptrace, }'
    start "$(target lines.c)"
    run -1 aa-exec -p no-tracing -- pmprof-once --pid "$pid"
    [[ $output == *AppArmor*"Fix: "* ]]
    is_left_alone "$pid"
}

@test "under Yama's scope 1, a user's own process is refused, unless it agrees" {
    set_yama 1
    prepare_user
    start_as_nobody "$program"
    run -1 as_nobody pmprof-once --pid "$pid"
    [[ $output == *Yama*"Fix: "* ]]
    kill "$pid"
    cp "$(target ../../share/demo/service.c)" .
    start_as_nobody ./service
    for engine in gdb native; do
        run -0 --separate-stderr as_nobody pmprof-once --pid "$pid" --engine "$engine" --format folded
        [[ $output == *";main;"* && $output != *incomplete* ]]
    done
}

@test "under Yama's scope 1, a user records a command with its children, and a daemon samples one" {
    set_yama 1
    prepare_user
    run -124 as_nobody pmprof-once --max-overhead 100 -o out.folded -- timeout 5 "$program"
    grep -q 'handle_request;spin' out.folded
    background daemon setpriv --reuid 65534 --regid 65534 --clear-groups pmprof-daemon "${brisk[@]}" -- "$program"
    has_samples() { as_nobody pmprof-report --type wall --format folded 2>/dev/null | grep 'handle_request;spin'; }
    eventually has_samples
    kill "$pid"
}

@test "under Yama's scope 2, only CAP_SYS_PTRACE will do" {
    set_yama 2
    prepare_user
    start_as_nobody "$program"
    run -1 as_nobody pmprof-once --pid "$pid"
    [[ $output == *Yama*CAP_SYS_PTRACE* ]]
    run -0 as_nobody --inh-caps +sys_ptrace --ambient-caps +sys_ptrace pmprof-once --pid "$pid" --engine native --format folded
    [[ $output == *";main;"* ]]
}

# It cannot be undone, so this comes last.
@test "under Yama's scope 3, root is refused too, and a command still runs" {
    set_yama 3
    start "$(target lines.c)"
    run -1 pmprof-once --pid "$pid"
    [[ $output == *Yama*"Fix: "* ]]
    run pmprof-once -o out.folded -- sh -c 'sleep 1; touch ran'
    [[ -e ran && $output == *Yama* ]]
}
