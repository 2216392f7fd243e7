# shellcheck shell=bash
# shellcheck disable=SC2154 # $top and $tools come from scripts/common.sh, and others from measure.sh
# Django under gunicorn, beside py-spy.

python_seconds=${PMPROF_BENCH_SECONDS-20}

# python_serve INTERPRETER: sets $pid to the worker, which curl keeps busy.
python_serve() {
    rm -f gunicorn.sock
    PYTHONPATH=/usr/lib/python3/dist-packages:$top/tests/targets/python PYTHONDONTWRITEBYTECODE=1 \
        "$1" -m gunicorn --bind unix:gunicorn.sock --log-level error catalog &
    local master=$! client=(curl -sf --compressed --unix-socket gunicorn.sock)
    until "${client[@]}" http://localhost/page >/dev/null; do
        kill -0 "$master" || die "gunicorn did not start"
        sleep 0.1
    done
    pid=$(pgrep -P "$master")
    for view in page api; do "${client[@]}" "http://localhost/$view?[1-99999999]" >/dev/null & done
    sleep 1
}

# python_stop COMMAND...: the median time in us for which it stops a thread of $pid. That is from a
# switch in the traced state until the thread is on a CPU again.
python_stop() {
    perf record -q -N -p "$pid" -o stops.data --switch-events -e sched:sched_switch -- "$@" >/dev/null 2>&1
    perf script -i stops.data --ns --show-switch-events -F tid,time,event,trace 2>/dev/null | awk '
        / prev_state=t / { since[$1] = $2 + 0 }
        /SWITCH IN/ && since[$1] { print ($2 - since[$1]) * 1e6; since[$1] = 0 }' | median
}

# Each function's share of the samples in which it is the innermost Python frame. py-spy has bare
# names, so a function is known by that and its file.
python_own_shares() {
    jq '[.captures[].threads[] | select('"$2"') | first(.frames[] | select(.runtime == "python")) |
        "\(.function | sub(".*\\."; "")) \(.file)"] | length as $all |
        group_by(.) | map({(.[0]): (100 * length / $all)}) | add' "$1"
}

python_spy_shares() {
    jq -Rn '[inputs | capture("(^|;)(?<name>[^;]*) \\((?<file>[^;]*)\\) (?<count>[0-9]+)$") |
        {key: "\(.name) \(.file | sub(":[0-9]+$"; ""))", count: (.count | tonumber)}] |
        (map(.count) | add) as $all | group_by(.key) | map({(.[0].key): (100 * (map(.count) | add) / $all)}) | add' "$1"
}

# python_hottest TITLE FILTER SPY_OPTION: compares the threads of own.json that pass the filter.
python_hottest() {
    "${python_spy[@]}" --rate 200 --duration "$python_seconds" "$3" >/dev/null
    jq -s '.[0] as $own | .[1] | to_entries | sort_by(-.value)[:10] | map(.own = ($own[.key] // 0))' \
        <(python_own_shares own.json "$2") <(python_spy_shares spy.txt) >hottest.json
    printf '%-58s %10s %7s\n' "Self, % of $1" pmprof py-spy
    jq -r '.[] | [(.key | sub(" .*-packages/"; " ")), .own, .value] | @tsv' hottest.json |
        awk -F '\t' '{ printf "  %-56.56s %10.1f %7.1f\n", $1, $2, $3 }'
    verdict "Largest difference, points" "$(jq 'map(.own - .value | fabs) | max' hottest.json)" '<= 3'
}

# On a busy machine, the worker queues after each write, for a time that differs from run to run. It
# has released the GIL by then.
python_accuracy() {
    "${python_own[@]}" --rate 200 --duration "$python_seconds" -o own.json 2>/dev/null
    verdict "Whole stacks, %" "$(json_share true <own.json)" '>= 99'
    verdict "Samples with every Python frame named, %" "$(jq '[.captures[].threads[] |
        [.frames[] | select(.runtime == "python")] | length > 0 and all(.file)] |
        100 * (map(select(.)) | length) / length' own.json)" '>= 99'
    python_hottest "all samples" true --idle
    python_hottest "those with the GIL" .holds_gil --gil
}

# CPU for a sample, in us, with the start spread over them. Both tools write folded stacks.
python_own_cost() {
    repeat 1 pmprof-once --pid "$pid" --max-overhead 100 --type wall --rate 100 \
        --duration $((python_seconds / 2)) -o own.folded
    calc "1e6 * $cpu / $(grep -oP '\d+(?= captures in)' errors)"
}

# python_spy_cost OPTION...: likewise.
python_spy_cost() {
    repeat 1 "${python_spy[@]}" --duration $((python_seconds / 2)) --idle "$@"
    calc "1e6 * $cpu / $(awk '{ all += $NF } END { print all }' spy.txt)"
}

python_costs() {
    local own spy with_native
    own=$(python_own_cost)
    spy=$(python_spy_cost)
    with_native=$(python_spy_cost --native)
    python_compare "CPU for a sample" "$own" "$spy" "$with_native"
    python_own_stop=$(python_stop "${python_own[@]}" --rate 100 --duration 3)
    python_compare "Median stop" "$python_own_stop" "$(python_stop "${python_spy[@]}" --duration 3)" \
        "$(python_stop "${python_spy[@]}" --duration 3 --native)"
}

# python_compare WHAT OWN SPY SPY_NATIVE
python_compare() {
    row "$1: pmprof" "$2" us
    row "$1: py-spy record" "$3" us
    row "$1: py-spy record --native" "$4" us
    verdict "$1, over py-spy's" "$(calc "$2 / $3")" '< 1'
    verdict "$1, over that with --native" "$(calc "$2 / $4")" '<= 0.2'
}

# PMPROF_BENCH_PYTHON names another interpreter for Debian's Django.
bench_python() {
    install_packages curl python3-gunicorn python3-django
    [[ -d $tools/py-spy ]] || die "this needs the py-spy that scripts/check --all installs"
    perf_works || return 0
    python_serve "${PMPROF_BENCH_PYTHON-/usr/bin/python3}"
    python_own=(pmprof-once --pid "$pid" --max-overhead 100 --type wall)
    python_spy=("$tools/py-spy/bin/py-spy" record --pid "$pid" --format raw --full-filenames -o spy.txt)
    python_accuracy
    python_costs
    end_jobs
    start service
    local native
    native=$(python_stop pmprof-once --pid "$pid" --max-overhead 100 --rate 100 --duration 3 -o own.json)
    row "CPU for a sample: pmprof, a native service" "$(python_own_cost)" us
    finish
    row "Median stop: pmprof, a native thread" "$native" us
    verdict "Median stop, over a native thread's" "$(calc "$python_own_stop / $native")" '<= 2'
}
