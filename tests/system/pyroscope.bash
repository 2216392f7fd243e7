# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # helpers.bash provides the rest
# A stand-in for Pyroscope.

export GOCACHE=$PMPROF_BUILD/test-targets/go-cache GOPROXY=off CGO_ENABLED=0
unset PMPROF_PYROSCOPE_PASSWORD

# start_pyroscope FLAG...: sets $pyroscope. A second one takes the place of the first.
start_pyroscope() {
    need_commands go
    local pid port=0 program=$BATS_FILE_TMPDIR/stand-in
    [[ -x $program ]] || go build -o "$program" "$top"/tests/pyroscope/*.go
    if [[ -n ${stand_in-} ]]; then
        kill "$stand_in"
        wait "$stand_in" || true
        port=${pyroscope##*:}
    fi
    background pyroscope "$program" -port "$port" "$@"
    stand_in=$pid
    eventually grep -q listening pyroscope.log
    pyroscope=$(grep -o 'http.*' pyroscope.log)
    touch requests.json
}
