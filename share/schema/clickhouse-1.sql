-- The store on each ClickHouse shard, version 1. Every statement can be run again, and by several
-- collectors at once. A line that holds only a semicolon ends a statement.

-- One row holds all of a capture, so none can be stored in part. A row that arrives twice has the
-- same key, and FINAL counts it once.
CREATE TABLE IF NOT EXISTS captures (
    day        UInt32, -- since 1970
    time_us    Int64,
    process    Int64,
    host       Int64,  -- the hashes of those two labels
    service    Int64,
    pid        Int64,
    program    String,
    labels     Array(String), -- KEY=VALUE
    engine     String,
    pause_us   Int64,
    period_us  Int64,
    weight     Float64,
    seconds    Float64, -- how much of a thread's time one sample stands for
    slot       UInt8,
    allocator  String,
    -- The heap figures, with -1 for unknown. The managed ones come last, if there are any. A query
    -- can learn that from their count, without reading them.
    figure_count UInt8,
    figures    Array(Int64),
    -- Sums by set of experiments, which spare most queries the samples.
    sets       Nested(experiments String, running Int64, waiting Int64),
    -- Apart, since a CPU profile needs only the few threads that run.
    running    Nested(stack Int64, count UInt32, thread String, experiments String, state UInt8),
    waiting    Nested(stack Int64, count UInt32, thread String, experiments String, state UInt8),
    -- Of the heap dump; sample_bytes is 0 if there is none.
    sample_bytes     Int64,
    dump_experiments String,
    live       Nested(stack Int64, objects Int64, bytes Int64)
) ENGINE = ReplacingMergeTree PARTITION BY day ORDER BY (time_us, process)
SETTINGS index_granularity = 1024
;

-- Each week has its own copy of the stacks and frames that it uses, so that it can be dropped.
CREATE TABLE IF NOT EXISTS stacks (
    week     UInt32, -- the day over 7
    id       Int64,
    complete UInt8,
    frames   Array(Int64) -- leaf first
) ENGINE = ReplacingMergeTree PARTITION BY week ORDER BY id
SETTINGS index_granularity = 1024
;

CREATE TABLE IF NOT EXISTS frames (
    week     UInt32,
    id       Int64,
    function String,
    file     String,
    module   String,
    line     UInt32,
    flags    UInt8
) ENGINE = ReplacingMergeTree PARTITION BY week ORDER BY id
SETTINGS index_granularity = 1024
;
