# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # helpers.bash and clickhouse.bash provide the rest
# A cluster of Debian's ClickHouse and ZooKeeper, on loopback. Its replicas are 1a, 1b, 2a and so on.

declare -gA replica_pid=()

port_of() {
    [[ -f $1.port ]] || free_port >"$1.port"
    cat "$1.port"
}

zookeeper_is_up() (
    exec 9<>"/dev/tcp/127.0.0.1/$(port_of zookeeper)" && echo srvr >&9 && timeout 2 grep -q ^Mode: <&9
) 2>/dev/null

start_zookeeper() {
    need_commands java
    [[ -f /usr/share/java/zookeeper.jar ]] || skip "needs ZooKeeper"
    printf '%s\n' tickTime=500 "dataDir=$PWD/zookeeper" "clientPort=$(port_of zookeeper)" clientPortAddress=127.0.0.1 \
        maxClientCnxns=0 admin.enableServer=false forceSync=no preAllocSize=1024 >zoo.cfg
    background zookeeper java -Xmx128m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp /usr/share/java/zookeeper.jar \
        org.apache.zookeeper.server.ZooKeeperServerMain zoo.cfg
    zookeeper_pid=$pid
    eventually zookeeper_is_up
}

# tell_shards REPLICA COUNT: gives it a cluster of that many shards.
tell_shards() {
    local number letter
    mkdir -p "$1/config.d"
    {
        echo '<yandex><remote_servers><profiles>'
        for ((number = 1; number <= $2; number++)); do
            echo '<shard><internal_replication>true</internal_replication>'
            for letter in a b; do
                echo "<replica><host>127.0.0.1</host><port>$(port_of "$number$letter")</port>
                    <user>pmprof</user><password>$PMPROF_CLICKHOUSE_PASSWORD</password></replica>"
            done
            echo '</shard>'
        done
        echo '</profiles></remote_servers></yandex>'
    } >"$1/shards.new"
    mv "$1/shards.new" "$1/config.d/shards.xml"
    [[ ! -f $1.url ]] || ask_clickhouse "$(<"$1.url")" 'SYSTEM RELOAD CONFIG'
}

# launch_replica REPLICA [NAME]: starts it, or starts it again. NAME is the one that it has in ZooKeeper.
launch_replica() {
    need_tool clickhouse/usr/sbin/clickhouse-server
    [[ -f $1.url ]] || configure_clickhouse "$PWD/$1" >"$1.url"
    cat >"$1/config.d/replica.xml" <<END
<yandex>
    <tcp_port>$(port_of "$1")</tcp_port><interserver_http_port>$(port_of "$1-parts")</interserver_http_port>
    <interserver_http_host>127.0.0.1</interserver_http_host>
    <macros><shard>${1%?}</shard><replica>${2-$1}</replica></macros>
    <zookeeper><node><host>127.0.0.1</host><port>$(port_of zookeeper)</port></node>
        <session_timeout_ms>6000</session_timeout_ms></zookeeper>
    <users><default><password replace="replace"/></default></users>
    <distributed_ddl><path>/clickhouse/ddl</path></distributed_ddl>
</yandex>
END
    background "$1" "$tool" "--config-file=$PWD/$1/config.xml"
    replica_pid[$1]=$pid
}

await_replicas() {
    local name
    for name; do eventually clickhouse_is_up "$(<"$name.url")"; done
}

kill_replica() {
    kill -KILL "${replica_pid[$1]}"
    wait "${replica_pid[$1]}" || true
}

# entry_points REPLICA...: sets $cluster to a collector's options, with a user who has only its database.
entry_points() {
    local name
    cluster=(--clickhouse-cluster profiles --clickhouse-user pmprof)
    for name; do cluster+=(--clickhouse "$(<"$name.url")"); done
}

# Two shards of two replicas.
start_cluster() {
    local name
    start_zookeeper
    for name in {1,2}{a,b}; do
        tell_shards "$name" 2
        launch_replica "$name"
    done
    await_replicas {1,2}{a,b}
    entry_points 1a 2b
}
