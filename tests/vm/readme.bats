#!/usr/bin/env bats
# The README's first two commands, as an ordinary user on a machine like Ubuntu's. Only scripts/check-vm runs this.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/../system/helpers.bash"

# The builds were made in a checkout at that path.
setup_file() {
    [[ -n ${PMPROF_TEST_GUEST-} ]]
    echo 1 >/proc/sys/kernel/yama/ptrace_scope
    checkout=$(<"$top/build/checkout")
    mkdir -p "$checkout"
    cp -a "$top"/* "$checkout"
    chown -R 65534:65534 "$checkout"
    export checkout
}

as_user() {
    cd "$checkout" && as_nobody env -i PATH=/usr/bin HOME="$checkout/build" TEST_SLOWDOWN="$slowdown" "$@" 3>&-
}

@test "scripts/quickstart names the function that got slower" {
    run -0 as_user tests/system/quickstart
}

@test "scripts/check --quick passes" {
    run -0 as_user scripts/check --quick
    [[ ${lines[-1]} =~ ^[1-9][0-9]+\ passed,\ 0\ failed ]]
}
