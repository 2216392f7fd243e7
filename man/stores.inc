.It Fl -db Ar file
The store.
The default is as for
.Xr pmprof-daemon 8 .
.It Fl -clickhouse Ar url
Use this ClickHouse server, by its HTTP port, instead of SQLite.
Repeat the option for each shard.
Every collector must be given the same shards, in the same order.
.It Fl -clickhouse-database Ar name
The database on each shard, which is created if need be.
The default is pmprof.
.It Fl -clickhouse-user Ar name
The user there.
The default is
.Ql default .
.It Fl -clickhouse-password-file Ar file
Holds that user's password.
The default is the value of
.Ev PMPROF_CLICKHOUSE_PASSWORD .
.It Fl -clickhouse-ca-file Ar file
Trust these certificate authorities for ClickHouse's https, and not the system's.
