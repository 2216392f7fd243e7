-- From version 1 to version 2. Old servers lack ADD COLUMN IF NOT EXISTS, so a statement that fails
-- counts as done if the table has the last column that it adds.

-- Rows of version 1 have empty arrays.
ALTER TABLE captures
    -- Those at which `running` was taken, with 0 for 1. Its samples stand for that part of `seconds`.
    ADD COLUMN instants UInt32,
    -- For each of `running`: an ID that is the same for stacks that differ only in lines.
    ADD COLUMN running_outline Array(Int64),
    -- For each of `running`: its CPU time by the kernel, or 0.
    ADD COLUMN running_cpu Array(Float64),
    -- What the process used since its last capture that has any, for each set of experiments.
    ADD COLUMN usage_experiments Array(String),
    ADD COLUMN usage_span_seconds Array(Float64),
    ADD COLUMN usage_queued_seconds Array(Float64),
    ADD COLUMN usage_throttled_seconds Array(Float64),
    ADD COLUMN usage_cpu_seconds Array(Float64),
    ADD COLUMN usage_sampled_seconds Array(Float64),
    ADD COLUMN usage_request_cpu_seconds Array(Float64),
    ADD COLUMN usage_requests Array(Float64),
    ADD COLUMN usage_run_cpu_seconds Array(Float64),
    ADD COLUMN usage_runs Array(Float64),
    -- Threads that waited for a lock, with their own stacks and the holders'. has_waits is 0 if nobody looked.
    ADD COLUMN has_waits UInt8,
    ADD COLUMN wait_stack Array(Int64),
    ADD COLUMN wait_holder_stack Array(Int64),
    ADD COLUMN wait_count Array(UInt32),
    ADD COLUMN wait_thread Array(String),
    ADD COLUMN wait_experiments Array(String),
    ADD COLUMN wait_kind Array(UInt8),
    ADD COLUMN wait_deadlocked Array(UInt8),
    -- What the capture adds to the CPU profile of each set.
    ADD COLUMN cpu_experiments Array(String),
    ADD COLUMN cpu_seconds Array(Float64),
    -- By a collector's clock. A query's parts leave out what was stored after it began.
    ADD COLUMN stored_us Int64
;

-- A frame of compiled code is a place in a build. Others have an empty ID.
ALTER TABLE frames
    ADD COLUMN build_id String,
    ADD COLUMN address Int64,
    ADD COLUMN runtime String
;

-- By this a collector knows its store from any other that may answer at the same address.
ALTER TABLE shard
    ADD COLUMN store Int64
;
