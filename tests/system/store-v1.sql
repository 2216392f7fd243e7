-- A store as pmprof 0.1.0 wrote it, from the .dump of sqlite3. It never changes.
PRAGMA auto_vacuum = 2;
PRAGMA application_id = 1886220390;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE processes (
    id      INTEGER PRIMARY KEY,
    hash    INTEGER NOT NULL UNIQUE,
    pid     INTEGER NOT NULL,
    program TEXT NOT NULL,
    labels  TEXT NOT NULL -- a JSON object
);
INSERT INTO processes VALUES(1,7,7,'/bin/shop','{"host":"web1","service":"shop"}');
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
INSERT INTO captures VALUES(1,1,1767225600000000,'gdb',80,300000000,1.0,300.0);
INSERT INTO captures VALUES(2,1,1767225900000000,'gdb',80,300000000,1.0,300.0);
INSERT INTO captures VALUES(3,1,1767226200000000,'gdb',80,300000000,1.0,300.0);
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
INSERT INTO heaps VALUES(1,'glibc',8192000,4096000,0,2,3000000,200000,2000000,1000000);
INSERT INTO heaps VALUES(2,'glibc',8196096,4096000,0,2,3000000,200000,2000000,1000000);
INSERT INTO heaps VALUES(3,'glibc',8200192,4096000,0,2,3000000,200000,2000000,1000000);
CREATE TABLE frames (
    id       INTEGER PRIMARY KEY,
    hash     INTEGER NOT NULL UNIQUE,
    function TEXT NOT NULL,
    file     TEXT,
    line     INTEGER NOT NULL, -- 0 if unknown
    module   TEXT,
    flags    INTEGER NOT NULL  -- 1 inlined, 2 inferred, 4 kernel
);
INSERT INTO frames VALUES(1,-5527401409489670279,'serve',NULL,0,NULL,0);
INSERT INTO frames VALUES(2,-3585300203293311303,'main','main.c',3,'/bin/shop',0);
CREATE TABLE stacks (
    id       INTEGER PRIMARY KEY,
    hash     INTEGER NOT NULL UNIQUE,
    complete INTEGER NOT NULL,
    frames   TEXT NOT NULL -- a JSON array of frame IDs, leaf first
);
INSERT INTO stacks VALUES(1,873227722487776820,1,'[1,2]');
INSERT INTO stacks VALUES(2,6806384488508473916,1,'[2]');
CREATE TABLE thread_names (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO thread_names VALUES(1,'worker');
INSERT INTO thread_names VALUES(2,'shop');
CREATE TABLE experiment_sets (
    id          INTEGER PRIMARY KEY,
    experiments TEXT NOT NULL UNIQUE -- a sorted JSON array
);
INSERT INTO experiment_sets VALUES(1,'["A"]');
CREATE TABLE samples (
    capture        INTEGER NOT NULL REFERENCES captures,
    stack          INTEGER NOT NULL REFERENCES stacks,
    state          INTEGER NOT NULL, -- 0 running, 1 sleeping, 2 blocked, 3 stopped
    thread_name    INTEGER NOT NULL REFERENCES thread_names,
    experiment_set INTEGER NOT NULL REFERENCES experiment_sets,
    count          INTEGER NOT NULL,
    PRIMARY KEY (capture, stack, state, thread_name, experiment_set)
) WITHOUT ROWID;
INSERT INTO samples VALUES(1,1,0,1,1,2);
INSERT INTO samples VALUES(1,2,1,2,1,1);
INSERT INTO samples VALUES(2,1,0,1,1,2);
INSERT INTO samples VALUES(2,2,1,2,1,1);
INSERT INTO samples VALUES(3,1,0,1,1,2);
INSERT INTO samples VALUES(3,2,1,2,1,1);
CREATE TABLE dumps (
    capture        INTEGER PRIMARY KEY REFERENCES captures,
    experiment_set INTEGER NOT NULL REFERENCES experiment_sets,
    sample_bytes   INTEGER NOT NULL -- the mean gap between sampled bytes
);
INSERT INTO dumps VALUES(3,1,4096);
CREATE TABLE allocations (
    capture INTEGER NOT NULL REFERENCES dumps,
    stack   INTEGER NOT NULL REFERENCES stacks,
    objects INTEGER NOT NULL,
    bytes   INTEGER NOT NULL,
    PRIMARY KEY (capture, stack)
) WITHOUT ROWID;
INSERT INTO allocations VALUES(3,1,10,65536);
CREATE TABLE uploads (
    destination TEXT PRIMARY KEY,
    sent        INTEGER NOT NULL,
    sealed      INTEGER NOT NULL
);
CREATE TABLE counters (
    name  TEXT PRIMARY KEY,
    value INTEGER NOT NULL
);
INSERT INTO counters VALUES('dropped_unsent_captures',0);
INSERT INTO counters VALUES('dropped_unsent_samples',0);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('captures',3);
CREATE INDEX captures_by_time ON captures (time_us);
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
COMMIT;
PRAGMA journal_mode = WAL;
