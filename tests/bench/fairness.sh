# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $pid
# Whether each of a paced service's four stages gets the share that perf gives it, in the same run.

stages='["first", "second", "third", "fourth"]'

# Reads lines of "COUNT FUNCTION", and prints the stages' counts as JSON.
count_stages() {
    jq -Rsc --argjson stages "$stages" '[split("\n")[] | [splits(" +")] - [""]] as $rows |
        $stages | map(. as $stage | [$rows[] | select(.[1] == $stage) | .[0] | tonumber] | add // 0)'
}

in_recording() {
    "${pinned[@]}" pmprof-once --pid "$pid" --duration "${FAIRNESS_SECONDS-60}" --rate 1000 \
        --max-overhead 100 --format folded
}

in_cold_captures() {
    "${pinned[@]}" "$PMPROF_BUILD/tests/bench/cold_captures" "$pid" "$((4 * ${FAIRNESS_SECONDS-60}))"
}

# fairness_of SAMPLER MICROSECONDS ARRIVALS MACHINE
fairness_of() {
    local pinned=() rivals=() perf ours theirs
    [[ $4 != one-CPU ]] || pinned=(taskset -c 0)
    while [[ $4 == busy ]] && ((${#rivals[@]} < $(nproc))); do
        yes >/dev/null &
        rivals+=($!)
    done
    start paced "$2" "$3"
    [[ $4 != one-CPU ]] || taskset -cp 0 "$pid" >/dev/null
    # For one process, perf's timer would restart at each wake, and have a bias of its own.
    perf record -q -N -a -e cpu-clock -c 1009003 -o perf.data sleep 1d &
    perf=$!
    ours=$("in_$1" 2>errors | sed -E 's/(.*;)?(.*) ([0-9]+)$/\3 \2/' | count_stages)
    kill -INT "$perf"
    kill "$pid" "${rivals[@]}"
    wait 2>/dev/null
    theirs=$(perf report -i perf.data --comm paced --stdio -F sample,sym 2>/dev/null | sed 's/\[.\]//' | count_stages)
    verdict "$1, $2 us, $3, $4, $(calc "$ours | add") samples" \
        "$(calc "[$ours, $theirs | add as \$all | map(100 * . / \$all)] | transpose | map(.[0] - .[1] | fabs) | max")" "<= 2"
}

bench_fairness() {
    local sampler machine arrivals request
    perf_works || return 0
    echo "The largest difference from perf, in points"
    for sampler in ${FAIRNESS_SAMPLERS-recording cold_captures}; do
        for machine in quiet busy one-CPU; do
            for arrivals in paced random; do
                for request in 50 250 5000; do
                    fairness_of "$sampler" "$request" "$arrivals" "$machine"
                done
            done
        done
    done
}
