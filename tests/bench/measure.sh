# shellcheck shell=bash
# shellcheck disable=SC2154 # $top comes from scripts/common.sh
# What the benchmarks share.

calc() {
    jq -n "$1"
}

median() {
    jq -s 'sort | .[length / 2 | floor]'
}

# row LABEL VALUE [UNIT]
row() {
    printf '%-58s %10.4g %s\n' "$1" "$2" "${3-}"
}

# verdict LABEL VALUE CONDITION: the condition is a jq test of the value.
verdict() {
    local outcome=MISSED
    [[ $(calc "$2 $3") != true ]] || outcome=met
    row "$1" "$2" "(target $3: $outcome)"
}

# start PROGRAM [ARGUMENT...]: builds and starts one of tests/targets, and sets $pid.
start() {
    [[ -x $1 ]] || cc -O2 -g -pthread -I"$top/include" -o "$1" "$top/tests/targets/$1.c" -lm
    : >target.log
    "./$1" "${@:2}" >target.log &
    pid=$!
    until grep -q ready target.log; do sleep 0.05; done
    sleep 0.2
}

# Ends the target, and leaves its report in report.json.
finish() {
    kill "$pid"
    wait "$pid" || true
    tail -n 1 target.log >report.json
}

# It takes SECONDS and a PID, and writes perf.data with perf's default 8 KiB of stack.
# shellcheck disable=SC2016,SC2034 # they are the inner shell's, and other files use it
perf_record=(sh -c 'exec perf record -q -N -F 99 --call-graph dwarf -o perf.data -p "$1" sleep "$0"')

perf_works() {
    perf record -q -N -o perf.data true >/dev/null 2>&1 || ! echo "perf record does not work here" >&2
}

# timed COMMAND...: appends its wall time, CPU time and peak KiB to times.json. Children count.
timed() {
    local TIMEFORMAT='%3R %3U %3S' wall user system
    { time env time -f %M -o peak "$@" >output 2>errors; } 2>clock
    read -r wall user system <clock
    calc "{wall: $wall, cpu: ($user + $system), peak: $(tail -n 1 peak)}" >>times.json
}

# repeat COUNT COMMAND...: leaves the medians in $wall, $cpu and $peak.
# shellcheck disable=SC2034
repeat() {
    local count=$1
    shift
    rm -f times.json
    for ((; count > 0; count--)); do timed "$@"; done
    wall=$(jq .wall times.json | median)
    cpu=$(jq .cpu times.json | median)
    peak=$(jq .peak times.json | median)
}
