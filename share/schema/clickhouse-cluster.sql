-- The store on a cluster, with the columns of version 2, which the other scripts explain. Every statement
-- can be run again. {shard} and {replica} are each server's macros.
CREATE DATABASE IF NOT EXISTS `{db}` ON CLUSTER `{cluster_name}`
;

CREATE TABLE IF NOT EXISTS `{db}`.shard_local ON CLUSTER `{cluster_name}` (
    version UInt32, number UInt32, shards UInt32, store Int64, slot UInt32
) ENGINE = ReplicatedReplacingMergeTree('/clickhouse/pmprof/{db}/{shard}/shard', '{replica}')
ORDER BY (shards, number, version, store)
;

CREATE TABLE IF NOT EXISTS `{db}`.shard ON CLUSTER `{cluster_name}` AS `{db}`.shard_local
ENGINE = Distributed('{cluster_name}', '{db}', shard_local, slot)
;

-- Each key is a function of the row, so a repeat meets its twin, unless a shard was added in between.
-- Queries therefore drop repeats themselves.
CREATE TABLE IF NOT EXISTS `{db}`.captures_local ON CLUSTER `{cluster_name}` (
    day UInt32, time_us Int64, process Int64, host Int64, service Int64, pid Int64, program String,
    labels Array(String), engine String, pause_us Int64, period_us Int64, weight Float64,
    seconds Float64, slot UInt8, allocator String, figure_count UInt8, figures Array(Int64),
    sets Nested(experiments String, running Int64, waiting Int64),
    running Nested(stack Int64, count UInt32, thread String, experiments String, state UInt8),
    waiting Nested(stack Int64, count UInt32, thread String, experiments String, state UInt8),
    sample_bytes Int64, dump_experiments String, live Nested(stack Int64, objects Int64, bytes Int64),
    instants UInt32, running_outline Array(Int64), running_cpu Array(Float64),
    usage_experiments Array(String), usage_span_seconds Array(Float64),
    usage_queued_seconds Array(Float64), usage_throttled_seconds Array(Float64),
    usage_cpu_seconds Array(Float64), usage_sampled_seconds Array(Float64),
    usage_request_cpu_seconds Array(Float64), usage_requests Array(Float64),
    usage_run_cpu_seconds Array(Float64), usage_runs Array(Float64),
    has_waits UInt8, wait_stack Array(Int64), wait_holder_stack Array(Int64), wait_count Array(UInt32),
    wait_thread Array(String), wait_experiments Array(String), wait_kind Array(UInt8),
    wait_deadlocked Array(UInt8), cpu_experiments Array(String), cpu_seconds Array(Float64), stored_us Int64
) ENGINE = ReplicatedReplacingMergeTree('/clickhouse/pmprof/{db}/{shard}/captures', '{replica}')
PARTITION BY day ORDER BY (time_us, process) SETTINGS index_granularity = 1024
;

CREATE TABLE IF NOT EXISTS `{db}`.captures ON CLUSTER `{cluster_name}` AS `{db}`.captures_local
ENGINE = Distributed('{cluster_name}', '{db}', captures_local, intHash64(process))
;

CREATE TABLE IF NOT EXISTS `{db}`.stacks_local ON CLUSTER `{cluster_name}` (
    week UInt32, id Int64, complete UInt8, frames Array(Int64)
) ENGINE = ReplicatedReplacingMergeTree('/clickhouse/pmprof/{db}/{shard}/stacks', '{replica}')
PARTITION BY week ORDER BY id SETTINGS index_granularity = 1024
;

CREATE TABLE IF NOT EXISTS `{db}`.stacks ON CLUSTER `{cluster_name}` AS `{db}`.stacks_local
ENGINE = Distributed('{cluster_name}', '{db}', stacks_local, intHash64(id))
;

CREATE TABLE IF NOT EXISTS `{db}`.frames_local ON CLUSTER `{cluster_name}` (
    week UInt32, id Int64, function String, file String, module String, line UInt32, flags UInt8,
    build_id String, address Int64, runtime String
) ENGINE = ReplicatedReplacingMergeTree('/clickhouse/pmprof/{db}/{shard}/frames', '{replica}')
PARTITION BY week ORDER BY id SETTINGS index_granularity = 1024
;

CREATE TABLE IF NOT EXISTS `{db}`.frames ON CLUSTER `{cluster_name}` AS `{db}`.frames_local
ENGINE = Distributed('{cluster_name}', '{db}', frames_local, intHash64(id))
;
