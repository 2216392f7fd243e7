# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # tests read what is set here, and helpers.bash sets the rest

eager=("${brisk[@]}" --upload-interval 20ms)

# Every sample of the stores, with all that is known of it.
samples_of() {
    local store
    for store; do
        sql "$store" 'SELECT time_us, labels, engine, pause_us, period_us, weight, rss_bytes, thread, state,
            experiments, complete, count, (SELECT group_concat(function) FROM v_frames f WHERE f.stack = s.stack)
            FROM v_captures JOIN v_samples s USING (capture)'
    done | sort
}

# has_exactly COLLECTOR_STORE STORE...
has_exactly() {
    samples_of "${@:2}" >stored.txt
    [[ -s stored.txt ]]
    samples_of "$1" | diff - stored.txt
}

captures_in() {
    sql "$1" 'SELECT count(*) FROM v_captures'
}

# The ID of the last capture that a store got, whether or not it still has it.
last_capture="(SELECT seq FROM sqlite_sequence WHERE name = 'captures')"

# grows STORE [COUNT]: waits until it has got that many more captures.
grows() {
    local last
    eventually has_rows "$1" "SELECT $last_capture"
    last=$(sql "$1" "SELECT $last_capture")
    eventually has_rows "$1" "SELECT 1 WHERE $last_capture >= $last + ${2-3}"
}

# stock COUNT: the usual store gets that many captures of a new process, $victim.
stock() {
    start "$(target threads.c)" mixed
    victim=$pid
    pmprof-daemon --pid "$victim" "${brisk[@]}" --interval 1ms --count "$1" 2>/dev/null
}

# multiply COPIES: each capture of the usual store gets that many earlier twins.
multiply() {
    sql "$PMPROF_DB" "CREATE TEMP TABLE twins AS
            SELECT c.*, value, id + value * (SELECT max(id) FROM captures) AS twin FROM captures c, generate_series(1, $1);
        INSERT INTO captures SELECT twin, process, time_us - value, engine, pause_us, period_us, weight, seconds, instants, has_waits FROM twins;
        INSERT INTO samples SELECT twin, stack, state, thread_name, experiment_set, count, cpu_seconds
            FROM twins JOIN samples ON capture = id"
}

# revive_collector [STORE]: the first call sets $url. Its loopback address is the test's own, so that
# no other program takes the port while the collector is down.
revive_collector() {
    local pid listen=${url-127.$((SRANDOM % 200 + 1)).$((SRANDOM % 256)).2:0}
    background collector pmprof-collector --listen "${listen#http://}" --db "${1-collector.db}"
    collector=$pid
    [[ -z ${url-} ]] || return 0
    eventually grep -q listening collector.log
    url=$(grep -o 'http://[0-9.:]*' collector.log)
    no_proxy+=,${listen%:*}
}

# start_relay STEP...: sets $relay to the URL of tests/targets/faulty_proxy.c, before the collector at $url.
start_relay() {
    local pid address=${url#http://}
    echo "$*" >plan
    background relay "$(target faulty_proxy.c)" "${address%:*}" "${address#*:}"
    eventually grep -q ready relay.log
    relay=$(grep -o 'http://.*' relay.log)
}

# start_daemon OPTION...: samples $victim, and sets $daemon, and $metrics to the URL of its metrics.
start_daemon() {
    background daemon "${launcher[@]}" pmprof-daemon --pid "$victim" "${eager[@]}" --listen 0 "$@"
    daemon=$pid
    eventually grep -q 'sampling every' daemon.log
    metrics=$(grep -o 'http://.*/metrics' daemon.log)
}

# measures NAME CONDITION: a metric of the daemon meets an awk condition, such as '> 0'.
measures() {
    curl -fs "$metrics" | awk -v name="pmprof_daemon_$1" "\$1 == name && \$2 $2 { found = 1 } END { exit !found }"
}
