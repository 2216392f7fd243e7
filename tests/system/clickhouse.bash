# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # helpers.bash and the benchmarks provide the rest
# Debian's ClickHouse server, on loopback and with a configuration of its own.

export PMPROF_CLICKHOUSE_PASSWORD=open-sesame

free_port() {
    local port claims=$PMPROF_BUILD/test-ports
    mkdir -p "$claims"
    find "$claims" -mindepth 1 -mmin +60 -delete 2>/dev/null || true
    # Below those that the kernel hands out, and claimed, so that neither a client nor another server
    # takes it while its own server is down.
    until port=$((20000 + SRANDOM % 10000)) && [[ -z $(ss -Htan "sport = :$port") ]] &&
        mkdir "$claims/$port" 2>/dev/null; do :; done
    echo "$port"
}

# configure_clickhouse DIRECTORY: prints the URL that the server will have.
configure_clickhouse() {
    local port
    port=$(free_port)
    mkdir -p "$1"
    cat >"$1/config.xml" <<END
<yandex>
    <logger><level>warning</level><console>1</console></logger>
    <listen_host>127.0.0.1</listen_host><http_port>$port</http_port>
    <path>$1/data/</path><tmp_path>$1/tmp/</tmp_path><timezone>UTC</timezone>
    <mark_cache_size>5368709120</mark_cache_size><keep_alive_timeout>1</keep_alive_timeout>
    <max_partition_size_to_drop>${LARGEST_DROP-0}</max_partition_size_to_drop>
    <profiles><default/></profiles><quotas><default/></quotas>
    <users><default>
        <password>$PMPROF_CLICKHOUSE_PASSWORD</password><networks><ip>127.0.0.1</ip></networks>
        <profile>default</profile><quota>default</quota>
    </default><admin>
        <password>$PMPROF_CLICKHOUSE_PASSWORD</password><networks><ip>127.0.0.1</ip></networks>
        <profile>default</profile><quota>default</quota>
    </admin><pmprof>
        <password>$PMPROF_CLICKHOUSE_PASSWORD</password><networks><ip>127.0.0.1</ip></networks>
        <profile>default</profile><quota>default</quota>
        <allow_databases><database>pmprof</database></allow_databases>
    </pmprof></users>
</yandex>
END
    echo "http://127.0.0.1:$port"
}

# ask_clickhouse URL SQL
ask_clickhouse() {
    curl -sS --fail-with-body -u "admin:$PMPROF_CLICKHOUSE_PASSWORD" --data-binary "$2" "$1/"
}

clickhouse_is_up() {
    ask_clickhouse "$1" 'SELECT 1' &>/dev/null
}
