# shellcheck shell=bash
# What the tests of allocation tracing share.
# shellcheck source=tests/system/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

lives() {
    target tracing/lives.c -ldl "$@"
}

trace() {
    pmprof-heap trace -o run.db "$@" 2>errors || same "$(<errors)" "no error"
}

rows() {
    sql run.db "$1"
}

finds_leak() {
    same "$(rows "SELECT class, leaked_calls, leaked_bytes FROM v_sites WHERE leaf = 'leak'")" 'leaked|50|50000'
}

report() {
    run -0 --separate-stderr pmprof-report run.db --format json "$@"
}
