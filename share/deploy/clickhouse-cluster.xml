<!--
    Two shards of two replicas, for pmprof-collector's option clickhouse-cluster=profiles.
    It goes in /etc/clickhouse-server/config.d on every server. Only the macros differ among them.
-->
<yandex>
    <macros>
        <shard>1</shard>
        <replica>ch1a</replica>
    </macros>
    <remote_servers>
        <profiles>
            <!-- Each replica also takes <user> and <password>: those of the collectors' user. -->
            <shard>
                <internal_replication>true</internal_replication>
                <replica><host>ch1a.example</host><port>9000</port></replica>
                <replica><host>ch1b.example</host><port>9000</port></replica>
            </shard>
            <shard>
                <internal_replication>true</internal_replication>
                <replica><host>ch2a.example</host><port>9000</port></replica>
                <replica><host>ch2b.example</host><port>9000</port></replica>
            </shard>
        </profiles>
    </remote_servers>
    <zookeeper>
        <node><host>zk1.example</host><port>2181</port></node>
        <node><host>zk2.example</host><port>2181</port></node>
        <node><host>zk3.example</host><port>2181</port></node>
    </zookeeper>
    <distributed_ddl>
        <path>/clickhouse/task_queue/ddl</path>
    </distributed_ddl>
</yandex>
