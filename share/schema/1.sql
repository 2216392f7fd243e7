-- The store, version 1. Programs outside pmprof should read the views at the end: the tables may
-- change. docs/formats.md describes the views.

-- `hash` columns hold content hashes, which are the same on every host.
CREATE TABLE processes (
    id      INTEGER PRIMARY KEY,
    hash    INTEGER NOT NULL UNIQUE,
    pid     INTEGER NOT NULL,
    program TEXT NOT NULL,
    labels  TEXT NOT NULL -- a JSON object
);

-- IDs never repeat, since uploads keep their place by them. The unique key makes a capture count
-- once, however often and in whichever batch it arrives.
CREATE TABLE captures (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    process   INTEGER NOT NULL REFERENCES processes,
    time_us   INTEGER NOT NULL,
    engine    TEXT NOT NULL,
    pause_us  INTEGER NOT NULL,
    period_us INTEGER NOT NULL, -- the mean gap between captures; 0 for a lone capture
    weight    REAL NOT NULL,    -- how many processes this one stands for
    seconds   REAL NOT NULL,    -- how much of a thread's time one sample stands for
    UNIQUE (process, time_us)
);
CREATE INDEX captures_by_time ON captures (time_us);

CREATE TABLE heaps (
    capture         INTEGER PRIMARY KEY REFERENCES captures,
    allocator       TEXT,
    rss_bytes       INTEGER,
    anonymous_bytes INTEGER,
    swap_bytes      INTEGER,
    arenas          INTEGER,
    system_bytes    INTEGER,
    mmapped_bytes   INTEGER,
    in_use_bytes    INTEGER,
    free_bytes      INTEGER
);

CREATE TABLE frames (
    id       INTEGER PRIMARY KEY,
    hash     INTEGER NOT NULL UNIQUE,
    function TEXT NOT NULL,
    file     TEXT,
    line     INTEGER NOT NULL, -- 0 if unknown
    module   TEXT,
    flags    INTEGER NOT NULL  -- 1 inlined, 2 inferred, 4 kernel
);

CREATE TABLE stacks (
    id       INTEGER PRIMARY KEY,
    hash     INTEGER NOT NULL UNIQUE,
    complete INTEGER NOT NULL,
    frames   TEXT NOT NULL -- a JSON array of frame IDs, leaf first
);

CREATE TABLE thread_names (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

CREATE TABLE experiment_sets (
    id          INTEGER PRIMARY KEY,
    experiments TEXT NOT NULL UNIQUE -- a sorted JSON array
);

-- Threads of one capture that look alike share a row.
CREATE TABLE samples (
    capture        INTEGER NOT NULL REFERENCES captures,
    stack          INTEGER NOT NULL REFERENCES stacks,
    state          INTEGER NOT NULL, -- 0 running, 1 sleeping, 2 blocked, 3 stopped
    thread_name    INTEGER NOT NULL REFERENCES thread_names,
    experiment_set INTEGER NOT NULL REFERENCES experiment_sets,
    count          INTEGER NOT NULL,
    PRIMARY KEY (capture, stack, state, thread_name, experiment_set)
) WITHOUT ROWID;

-- A capture may have a heap dump, with or without samples of threads.
CREATE TABLE dumps (
    capture        INTEGER PRIMARY KEY REFERENCES captures,
    experiment_set INTEGER NOT NULL REFERENCES experiment_sets,
    sample_bytes   INTEGER NOT NULL -- the mean gap between sampled bytes
);

CREATE TABLE allocations (
    capture INTEGER NOT NULL REFERENCES dumps,
    stack   INTEGER NOT NULL REFERENCES stacks,
    objects INTEGER NOT NULL,
    bytes   INTEGER NOT NULL,
    PRIMARY KEY (capture, stack)
) WITHOUT ROWID;

-- Captures up to `sent` are acknowledged. Those after it, up to `sealed`, are the open batch.
CREATE TABLE uploads (
    destination TEXT PRIMARY KEY,
    sent        INTEGER NOT NULL,
    sealed      INTEGER NOT NULL
);

CREATE TABLE counters (
    name  TEXT PRIMARY KEY,
    value INTEGER NOT NULL
);
INSERT INTO counters VALUES ('dropped_unsent_captures', 0), ('dropped_unsent_samples', 0);

CREATE VIEW v_captures AS
SELECT c.id AS capture,
       strftime('%Y-%m-%dT%H:%M:%fZ', c.time_us / 1e6, 'unixepoch') AS time,
       c.time_us,
       json_extract(p.labels, '$.host') AS host,
       json_extract(p.labels, '$.container') AS container,
       json_extract(p.labels, '$.service') AS service,
       p.pid, p.program, p.labels, c.engine, c.pause_us, c.period_us, c.weight,
       h.allocator, h.rss_bytes, h.anonymous_bytes, h.swap_bytes, h.arenas, h.system_bytes,
       h.mmapped_bytes, h.in_use_bytes, h.free_bytes
FROM captures c
JOIN processes p ON p.id = c.process
LEFT JOIN heaps h ON h.capture = c.id
WHERE c.id NOT IN (SELECT capture FROM dumps) OR EXISTS (SELECT 1 FROM samples WHERE capture = c.id);

CREATE VIEW v_dumps AS
SELECT c.id AS dump,
       strftime('%Y-%m-%dT%H:%M:%fZ', c.time_us / 1e6, 'unixepoch') AS time,
       c.time_us,
       json_extract(p.labels, '$.host') AS host,
       json_extract(p.labels, '$.container') AS container,
       json_extract(p.labels, '$.service') AS service,
       p.pid, p.program, p.labels, e.experiments, d.sample_bytes
FROM dumps d
JOIN captures c ON c.id = d.capture
JOIN processes p ON p.id = c.process
JOIN experiment_sets e ON e.id = d.experiment_set;

CREATE VIEW v_allocations AS
SELECT a.capture AS dump, a.stack, k.complete, f.function AS leaf, a.objects, a.bytes
FROM allocations a
JOIN stacks k ON k.id = a.stack
LEFT JOIN frames f ON f.id = json_extract(k.frames, '$[0]');

CREATE VIEW v_samples AS
SELECT s.capture,
       n.name AS thread,
       CASE s.state WHEN 0 THEN 'running' WHEN 1 THEN 'sleeping' WHEN 2 THEN 'blocked'
                    ELSE 'stopped' END AS state,
       e.experiments, s.stack, k.complete, f.function AS leaf,
       s.count, s.count * c.seconds AS seconds
FROM samples s
JOIN captures c ON c.id = s.capture
JOIN thread_names n ON n.id = s.thread_name
JOIN experiment_sets e ON e.id = s.experiment_set
JOIN stacks k ON k.id = s.stack
LEFT JOIN frames f ON f.id = json_extract(k.frames, '$[0]');

CREATE VIEW v_frames AS
SELECT k.id AS stack, position.key AS depth, f.function, f.file, nullif(f.line, 0) AS line,
       f.module, f.flags & 1 <> 0 AS inlined, f.flags & 2 <> 0 AS inferred,
       f.flags & 4 <> 0 AS kernel
FROM stacks k, json_each(k.frames) position
JOIN frames f ON f.id = position.value;

CREATE VIEW v_experiments AS
SELECT member.value AS experiment,
       sum(used.samples) AS samples,
       count(DISTINCT json_extract(p.labels, '$.host')) AS hosts,
       min(used.first_us) AS first_us,
       max(used.last_us) AS last_us,
       sum(used.dumps) AS dumps
FROM (SELECT s.experiment_set, c.process, sum(s.count) AS samples, 0 AS dumps,
             min(c.time_us) AS first_us, max(c.time_us) AS last_us
      FROM samples s JOIN captures c ON c.id = s.capture
      GROUP BY 1, 2
      UNION ALL
      SELECT d.experiment_set, c.process, 0, count(*), min(c.time_us), max(c.time_us)
      FROM dumps d JOIN captures c ON c.id = d.capture
      GROUP BY 1, 2) used
JOIN processes p ON p.id = used.process
JOIN experiment_sets e ON e.id = used.experiment_set, json_each(e.experiments) member
GROUP BY 1;

CREATE VIEW v_counters AS SELECT name, value FROM counters;
