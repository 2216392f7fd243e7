# shellcheck shell=bash
# shellcheck disable=SC2154 # measure.sh sets $pid, $wall, $cpu and $peak
# What a capture costs the target and the machine.

gdb_batch=(gdb -nx -batch -ex 'thread apply all bt' -p)

# pause_of LABEL COUNT COMMAND...: the PID is appended. Leaves the median stop in $stop.
pause_of() {
    start service
    repeat "$2" "${@:3}" "$pid"
    finish
    stop=$(jq .median_us report.json)
    row "$1" "$stop" "us; $(jq -r '"\(.sleeper_wakes) wakes of sleepers, \(.eintrs) EINTRs"' report.json)"
}

bench_pause() {
    local gdb eu_stack engine
    pause_of "gdb -batch" 9 "${gdb_batch[@]}"
    gdb=$stop
    pause_of pt-pmp 5 pt-pmp --pid
    pause_of "eu-stack -i" 41 eu-stack -i -p
    eu_stack=$stop
    ! perf_works || pause_of "perf record" 1 "${perf_record[@]}" 3
    pause_of "pmprof, attach" 9 pmprof-once --engine attach --pid
    for engine in gdb native; do
        pause_of "pmprof, $engine" 41 pmprof-once --engine "$engine" --pid
        verdict "  gdb -batch's stop over this" "$(calc "$gdb / $stop")" ">= 5000"
        verdict "  this over eu-stack's" "$(calc "$stop / $eu_stack")" "<= 0.5"
        verdict "  wakes and EINTRs" "$(jq '.sleeper_wakes + .eintrs' report.json)" "== 0"
    done
    pause_of "pmprof, recording" 1 pmprof-once --duration 5 --pid
    grep -o 'pause median.*' errors | sed 's/^/  it reported: /'
    pause_among_rivals
    start protections
    pmprof-once --pid "$pid" --duration 10 --max-overhead 100 >/dev/null 2>&1
    finish
    verdict "beside mprotect: stops over 5 ms, of $(jq .stops report.json)" "$(jq .long_stops report.json)" "== 0"
}

# With twice as many busy processes as CPUs.
pause_among_rivals() {
    local rivals=()
    while ((${#rivals[@]} < 2 * $(nproc))); do
        yes >/dev/null &
        rivals+=($!)
    done
    pause_of "eu-stack -i, on busy CPUs" 15 eu-stack -i -p
    pause_of "pmprof, recording, on busy CPUs" 1 pmprof-once --duration 5 --pid
    grep -o 'pause median.*' errors | sed 's/^/  it reported: /'
    kill "${rivals[@]}"
    wait "${rivals[@]}" || true
}

captures_taken() {
    sed -n 's/^pmprof-once: \([0-9]*\) captures\? in.*/\1/p' errors
}

# perf samples only the running thread, and unwinds it in a second step.
# perf_beside SECONDS: those of a warm capture.
perf_beside() {
    local recording samples
    perf_works || return 0
    repeat 1 "${perf_record[@]}" 10 "$pid"
    recording=$cpu
    repeat 1 perf script -i perf.data -F comm,ip,sym
    samples=$(grep -c '^service' output)
    row "perf record and perf script, CPU for a sample" "$(calc "1000 * ($recording + $cpu) / $samples")" ms
    verdict "  a warm capture over this" "$(calc "$1 * $samples / ($recording + $cpu)")" "<= 1"
    row "  whole stacks" "$(grep -c start_thread output || true)" "of $samples"
}

bench_cost() {
    local peer_wall peer_cpu peer_peak each
    start service
    repeat 9 eu-stack -i -p "$pid"
    peer_cpu=$cpu
    row "eu-stack -i, CPU" "$cpu" s
    repeat 1 pmprof-once --pid "$pid" --duration 10 --max-overhead 100
    each=$(calc "$cpu / $(captures_taken)")
    row "a capture in a 10 s recording, CPU" "$(calc "$each * 1000")" ms
    verdict "  eu-stack's over this" "$(calc "$peer_cpu / $each")" ">= 200"

    repeat 9 eu-stack -i -s -p "$pid"
    peer_wall=$wall
    row "eu-stack -i -s, wall" "$wall" s
    repeat 9 pmprof-once --engine native --pid "$pid"
    row "a cold native capture, wall" "$wall" "s; CPU $cpu s"
    verdict "  this over eu-stack's" "$(calc "$wall / $peer_wall")" "< 1"

    repeat 9 "${gdb_batch[@]}" "$pid"
    peer_wall=$wall peer_peak=$peak
    row "gdb -batch, wall" "$wall" "s; CPU $cpu s; peak $((peak / 1024)) MiB"
    repeat 5 pt-pmp --pid "$pid"
    row "pt-pmp, wall" "$wall" "s; CPU $cpu s"
    # The peak is that of the largest process, so pmprof's own is added to GDB's.
    repeat 9 pmprof-once --engine native --pid "$pid"
    local own=$peak
    repeat 9 pmprof-once --engine gdb --pid "$pid"
    row "a gdb capture, wall" "$wall" "s; CPU $cpu s; peak $(((peak + own) / 1024)) MiB with its GDB"
    verdict "  wall over gdb -batch's" "$(calc "$wall / $peer_wall")" "<= 1.1"
    verdict "  memory over gdb -batch's" "$(calc "($peak + $own) / $peer_peak")" "<= 1.1"
    perf_beside "$each"
    finish
}

bench_shares() {
    local round name worst
    for round in 1000 20; do
        start shares "$round"
        pmprof-once --pid "$pid" --duration 20 --rate 500 --max-overhead 100 -o out.folded 2>errors
        finish
        worst=$(for name in sixty thirty ten; do
            awk -v name="$name" -v truth="$(jq ".$name" report.json)" '{ all += $NF }
                $0 ~ ";" name "[; ]" { some += $NF } END { print 100 * (some / all - truth) }' out.folded
        done | jq -s 'map(fabs) | max')
        verdict "rounds of $round us: worst error in points" "$worst" "<= 2"
    done
}

redis_rate() {
    redis-benchmark -s redis.sock --csv "$@" | tail -n 1 | rev | cut -d '"' -f 14 | rev
}

# redis_under LABEL LOAD...: short runs alternate, since the machine drifts by more than the effect.
redis_under() {
    local label=$1 plain recorded
    shift
    for _ in {1..80}; do
        recorded=$(redis_rate "$@")
        kill -TSTP "$recorder"
        plain=$(redis_rate "$@")
        kill -CONT "$recorder"
        calc "100 * ($recorded / $plain | log)"
    done >ratios
    verdict "$label: throughput in % of unprofiled" "$(jq -s '100 * (add / length / 100 | exp)' ratios)" ">= 98"
    row "  95% interval, over 80 pairs: plus or minus" \
        "$(jq -s '(add / length) as $m | 2 * (map(pow(. - $m; 2)) | add / length / (length - 1) | sqrt)' ratios)" points
}

bench_redis() {
    local server recorder
    ln -sf "$(command -v redis-check-rdb)" redis-server
    ./redis-server --port 0 --unixsocket redis.sock --save '' >/dev/null &
    server=$!
    until [[ -S redis.sock ]]; do sleep 0.05; done
    set -m # without job control, the recorder would ignore SIGTSTP
    pmprof-once --pid "$server" --rate 99 -o out.folded 2>errors &
    recorder=$!
    set +m
    sleep 1
    redis_under "a light client" -c 4 -P 4 -n 2400 eval "for i = 1, 200 do redis.call('incr', 'n') end" 0
    redis_under "a client that fills a core" -P 16 -n 300000 -t set
    kill "$recorder" "$server"
    wait "$recorder" "$server"
}

bench_scale() {
    local threads engine short
    declare -A took
    for threads in 640 6400; do
        start service "$threads"
        for engine in native gdb; do
            repeat 3 pmprof-once --engine "$engine" --pid "$pid"
            took[$engine$threads]=$wall
            row "$threads threads, $engine, wall" "$wall" s
        done
        finish
    done
    for engine in native gdb; do
        verdict "  $engine: ten times the threads, times the time" \
            "$(calc "${took[${engine}6400]} / ${took[${engine}640]}")" "<= 12"
    done
    start service
    repeat 1 pmprof-once --pid "$pid" --duration 3
    short=$peak
    repeat 1 pmprof-once --pid "$pid" --duration 30
    row "a 30 s recording, peak" "$((peak / 1024))" MiB
    verdict "  over that of a 3 s one" "$(calc "$peak / $short")" "<= 1.1"
    finish
}
