# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # helpers.bash provides the rest
# Collectors on each kind of store, and their answers in a form that can be compared.

# shellcheck source=tests/system/clickhouse.bash
. "$BATS_TEST_DIRNAME/clickhouse.bash"
# shellcheck source=tests/system/cluster.bash
. "$BATS_TEST_DIRNAME/cluster.bash"

# start_shard NAME: starts the server, or starts it again. Sets $shard to its URL, and $pid.
start_shard() {
    need_tool clickhouse/usr/sbin/clickhouse-server
    [[ -f $1.url ]] || configure_clickhouse "$PWD/$1" >"$1.url"
    shard=$(<"$1.url")
    background "$1" "$tool" "--config-file=$PWD/$1/config.xml"
    eventually clickhouse_is_up "$shard"
}

# start_current: sets $shard to the URL of current ClickHouse.
start_current() {
    need_tool chdb/node_modules
    NODE_PATH=$tool background current node "$top/tests/system/chdb-front.js" current
    eventually grep -q http: current.log
    shard=$(grep http: current.log)
}

# serve NAME OPTION...: starts a collector, and sets $url and $pid.
serve() {
    background "$1" pmprof-collector --listen 127.0.0.1:0 --changes-cpu 0 "${@:2}"
    eventually grep -q listening "$1.log"
    url=$(sed -n 's/.*listening on \([^ ]*\).*/\1/p' "$1.log")
}

# upload URL FILE: prints how many captures were added and repeated.
upload() {
    curl -sS --fail-with-body --data-binary "@$2" "$1/v1/batches" | jq -r '"\(.added) \(.repeated)"'
}

load() {
    "$PMPROF_BUILD/tests/simulation/load" "$@"
}

# answer URL PATH [SELECTOR]: with whatever has no order sorted, and sums rounded to nine digits.
answer() {
    curl -sS --fail-with-body -G ${3:+--data-urlencode "select=$3"} "$1/v1/$2" |
        jq -cS -f "$top/tests/system/canonical.jq"
}

# agree PATH [SELECTOR]: every collector in $urls gives what the first does, which is in $output.
agree() {
    local url
    output=$(answer "${urls[0]}" "$@")
    holds '.version == 1'
    for url in "${urls[@]:1}"; do
        answer "$url" "$@" >other.json
        [[ $(<other.json) == "$output" ]] || {
            echo "$url differs on $*"
            diff <(jq . <<<"$output") <(jq . other.json) | head -n 30
            return 1
        }
    done
}

# status_of CURL-ARGUMENT...: prints the answer's status, and keeps its body in `body`.
status_of() {
    curl -s -o body -w '%{http_code}' "$@"
}

# make_version_1 URL DATABASE NUMBER SHARDS: takes from a database what version 2 added.
make_version_1() {
    local table columns
    for table in captures frames shard; do
        # An old server refuses to drop many files at once.
        sed -n "/^ALTER TABLE $table/,/^;/p" "$top/share/schema/clickhouse-2.sql" | grep -oP '^ +ADD \KCOLUMN \w+' |
            sed 's/^/DROP /' | paste -sd ',,,,,,,\n' >columns.txt
        while read -r columns; do
            ask_clickhouse "$1" "ALTER TABLE $2.$table $columns"
        done <columns.txt
    done
    ask_clickhouse "$1" "TRUNCATE TABLE $2.shard"
    ask_clickhouse "$1" "INSERT INTO $2.shard SELECT 1, $3, $4"
}
