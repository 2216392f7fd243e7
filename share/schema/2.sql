-- From version 1 to version 2. A store that is only read is not migrated: whatever queries need of
-- this file also needs a stand-in in src/store/sqlite/store.c.

-- A store of version 1 may have either of these two tables already, with rows.
CREATE TABLE IF NOT EXISTS managed_heaps (
    capture             INTEGER PRIMARY KEY REFERENCES heaps,
    managed_bytes       INTEGER,
    gen0_bytes          INTEGER,
    gen1_bytes          INTEGER,
    gen2_bytes          INTEGER,
    large_object_bytes  INTEGER,
    pinned_object_bytes INTEGER
);
DROP TRIGGER IF EXISTS drop_managed_heap;

-- A row may outlive its capture, whose ID is never used again.
CREATE TABLE IF NOT EXISTS set_aside (
    destination TEXT NOT NULL,
    capture     INTEGER NOT NULL,
    reason      TEXT NOT NULL,
    state       INTEGER NOT NULL, -- 0 set aside, 1 to be tried again, 2 in the open batch, 3 in a parcel
    PRIMARY KEY (destination, capture)
) WITHOUT ROWID;

-- Captures that go to a destination together, and may wait while later ones go.
CREATE TABLE parcels (
    id          INTEGER PRIMARY KEY,
    destination TEXT NOT NULL,
    service     TEXT NOT NULL,
    captures    TEXT NOT NULL,             -- a JSON array of IDs, which may have been pruned
    receipts    TEXT NOT NULL DEFAULT '{}' -- a JSON object: what the destination has answered so far
);

DROP VIEW IF EXISTS v_set_aside;
CREATE VIEW v_set_aside AS
SELECT a.destination, a.capture,
       strftime('%Y-%m-%dT%H:%M:%fZ', c.time_us / 1e6, 'unixepoch') AS time,
       c.time_us, p.pid, p.program, p.labels, a.reason
FROM set_aside a
JOIN captures c ON c.id = a.capture
JOIN processes p ON p.id = c.process
WHERE a.state = 0;

-- A burst's running samples are of this many instants, and so each stands for that part of `seconds`.
ALTER TABLE captures ADD COLUMN instants INTEGER NOT NULL DEFAULT 1;

DROP VIEW v_captures;
CREATE VIEW v_captures AS
SELECT c.id AS capture,
       strftime('%Y-%m-%dT%H:%M:%fZ', c.time_us / 1e6, 'unixepoch') AS time,
       c.time_us,
       json_extract(p.labels, '$.host') AS host,
       json_extract(p.labels, '$.container') AS container,
       json_extract(p.labels, '$.service') AS service,
       p.pid, p.program, p.labels, c.engine, c.pause_us, c.period_us, c.weight,
       h.allocator, h.rss_bytes, h.anonymous_bytes, h.swap_bytes, h.arenas, h.system_bytes,
       h.mmapped_bytes, h.in_use_bytes, h.free_bytes,
       m.managed_bytes, m.gen0_bytes, m.gen1_bytes, m.gen2_bytes, m.large_object_bytes,
       m.pinned_object_bytes, c.instants
FROM captures c
JOIN processes p ON p.id = c.process
LEFT JOIN heaps h ON h.capture = c.id
LEFT JOIN managed_heaps m ON m.capture = c.id
WHERE c.id NOT IN (SELECT capture FROM dumps) OR EXISTS (SELECT 1 FROM samples WHERE capture = c.id);

-- What a process used since its last capture that has such rows. The first three figures are the
-- whole process's, and are the same in each row of a capture.
CREATE TABLE usage (
    capture             INTEGER NOT NULL REFERENCES captures,
    experiment_set      INTEGER NOT NULL REFERENCES experiment_sets,
    span_seconds        REAL NOT NULL,
    queued_seconds      REAL NOT NULL,
    throttled_seconds   REAL NOT NULL,
    cpu_seconds         REAL NOT NULL,
    sampled_seconds     REAL NOT NULL,
    request_cpu_seconds REAL NOT NULL,
    requests            REAL NOT NULL,
    run_cpu_seconds     REAL NOT NULL,
    runs                REAL NOT NULL,
    PRIMARY KEY (capture, experiment_set)
) WITHOUT ROWID;

CREATE VIEW v_usage AS
SELECT u.capture, e.experiments, u.span_seconds, u.queued_seconds, u.throttled_seconds,
       u.cpu_seconds, u.request_cpu_seconds, u.requests, u.run_cpu_seconds, u.runs
FROM usage u
JOIN experiment_sets e ON e.id = u.experiment_set;

-- A process's counters at its last capture, for the daemon's next wake.
CREATE TABLE meters (
    process    INTEGER PRIMARY KEY, -- its hash
    expires_us INTEGER NOT NULL,
    state      TEXT NOT NULL
);
CREATE INDEX meters_by_expiry ON meters (expires_us);

-- A sample may have the state 4, queued. A running one may have its CPU time by the kernel, and a
-- count of 0 is CPU time with no sample.
ALTER TABLE samples ADD COLUMN cpu_seconds REAL;
DROP VIEW v_samples;
CREATE VIEW v_samples AS
SELECT s.capture,
       n.name AS thread,
       CASE s.state WHEN 0 THEN 'running' WHEN 1 THEN 'sleeping' WHEN 2 THEN 'blocked'
                    WHEN 3 THEN 'stopped' WHEN 4 THEN 'queued' END AS state,
       e.experiments, s.stack, k.complete,
       (SELECT function FROM frames WHERE id = json_extract(k.frames, '$[0]')) AS leaf,
       s.count,
       coalesce(s.cpu_seconds,
                s.count * c.seconds / CASE s.state WHEN 0 THEN c.instants ELSE 1 END) AS seconds
FROM samples s
JOIN captures c ON c.id = s.capture
JOIN thread_names n ON n.id = s.thread_name
JOIN experiment_sets e ON e.id = s.experiment_set
JOIN stacks k ON k.id = s.stack;

-- A frame of compiled code is a place in a build. There are many in a function, so they share its
-- texts. A function from version 1 has no hash, and serves the one frame that it came with.
CREATE TABLE functions (
    id       INTEGER PRIMARY KEY,
    hash     INTEGER UNIQUE,
    name     TEXT NOT NULL,
    file     TEXT,
    module   TEXT,
    build_id TEXT,
    runtime  TEXT
);
CREATE TABLE locations (
    id       INTEGER PRIMARY KEY,
    hash     INTEGER NOT NULL UNIQUE,
    function INTEGER NOT NULL REFERENCES functions,
    line     INTEGER NOT NULL, -- 0 if unknown
    flags    INTEGER NOT NULL, -- 1 inlined, 2 inferred, 4 kernel
    address  INTEGER NOT NULL  -- 0 without a build ID
);
INSERT INTO functions (id, name, file, module) SELECT id, function, file, module FROM frames;
INSERT INTO locations SELECT id, hash, id, line, flags, 0 FROM frames;
DROP TABLE frames;
CREATE VIEW frames AS
SELECT l.id, l.hash, f.name AS function, f.file, l.line, f.module, l.flags, f.build_id, l.address,
       f.runtime
FROM locations l
JOIN functions f ON f.id = l.function;

-- Stacks that differ only in where the leaf was stopped share the rest. Such a stack's `frames` are
-- those of that one address, and its callers' follow.
CREATE TABLE callers (
    id     INTEGER PRIMARY KEY,
    hash   INTEGER NOT NULL UNIQUE,
    frames TEXT NOT NULL -- a JSON array of frame IDs, which is not empty
);
ALTER TABLE stacks ADD COLUMN callers INTEGER REFERENCES callers;
CREATE VIEW whole_stacks AS
SELECT k.id, k.complete, k.callers,
       CASE WHEN k.callers IS NULL THEN k.frames
            ELSE rtrim(k.frames, ']') || ',' ||
                 (SELECT substr(frames, 2) FROM callers WHERE id = k.callers) END AS frames
FROM stacks k;

DROP VIEW v_frames;
CREATE VIEW v_frames AS
SELECT k.id AS stack, position.key AS depth, f.function, f.file, nullif(f.line, 0) AS line,
       f.module, f.flags & 1 <> 0 AS inlined, f.flags & 2 <> 0 AS inferred,
       f.flags & 4 <> 0 AS kernel,
       f.build_id, CASE WHEN f.build_id IS NOT NULL THEN f.address END AS address, f.runtime
FROM whole_stacks k, json_each(k.frames) position
JOIN frames f ON f.id = position.value;

DROP VIEW v_allocations;
CREATE VIEW v_allocations AS
SELECT a.capture AS dump, a.stack, k.complete,
       (SELECT function FROM frames WHERE id = json_extract(k.frames, '$[0]')) AS leaf,
       a.objects, a.bytes
FROM allocations a
JOIN stacks k ON k.id = a.stack;

-- Stacks that a diff takes for one have the same hash here. It is NULL in those from version 1.
ALTER TABLE stacks ADD COLUMN outline INTEGER;

-- Threads that waited for a lock at a capture's first instant. The root of both stacks names the lock.
ALTER TABLE captures ADD COLUMN has_waits INTEGER NOT NULL DEFAULT 0; -- 0 if nobody looked
CREATE TABLE waits (
    capture        INTEGER NOT NULL REFERENCES captures,
    stack          INTEGER NOT NULL REFERENCES stacks,
    holder_stack   INTEGER NOT NULL REFERENCES stacks,
    thread_name    INTEGER NOT NULL REFERENCES thread_names,
    experiment_set INTEGER NOT NULL REFERENCES experiment_sets,
    kind           INTEGER NOT NULL,
    deadlocked     INTEGER NOT NULL,
    count          INTEGER NOT NULL,
    PRIMARY KEY (capture, stack, holder_stack, thread_name, experiment_set, kind, deadlocked)
) WITHOUT ROWID;

CREATE VIEW v_waits AS
SELECT w.capture, n.name AS thread, e.experiments,
       CASE w.kind WHEN 0 THEN 'mutex' WHEN 1 THEN 'rwlock' WHEN 2 THEN 'file_lock' WHEN 3 THEN 'gil'
                   WHEN 4 THEN 'monitor' END AS kind,
       (SELECT function FROM frames WHERE id = json_extract(k.frames, '$[#-1]')) AS lock,
       w.stack, w.holder_stack, w.deadlocked, w.count, w.count * c.seconds AS seconds
FROM waits w
JOIN captures c ON c.id = w.capture
JOIN thread_names n ON n.id = w.thread_name
JOIN experiment_sets e ON e.id = w.experiment_set
JOIN whole_stacks k ON k.id = w.stack;

-- The rest are indexes, by which a query finds its captures without reading the others.

-- Each set of experiments that a capture has samples, usage or a dump in.
CREATE TABLE capture_sets (
    time_us        INTEGER NOT NULL,
    capture        INTEGER NOT NULL REFERENCES captures,
    experiment_set INTEGER NOT NULL REFERENCES experiment_sets,
    host           TEXT,
    samples        INTEGER, -- the sum of their counts; NULL if it has no such rows
    dumps          INTEGER NOT NULL,
    service        TEXT,
    cpu_seconds    REAL, -- what it adds to the set's CPU profile; NULL for a dump or a lone capture
    span_seconds   REAL, -- the time before the capture in which that was used
    PRIMARY KEY (time_us, capture, experiment_set)
) WITHOUT ROWID;
CREATE INDEX capture_sets_by_set ON capture_sets (experiment_set, time_us);
-- A capture at a time, since to sort all samples would need a temporary file.
INSERT INTO capture_sets
SELECT c.time_us, c.id, used.value, iif(json_valid(p.labels), json_extract(p.labels, '$.host'), NULL),
       (SELECT sum(count) FROM samples WHERE capture = c.id AND experiment_set = used.value),
       (SELECT count(*) FROM dumps WHERE capture = c.id AND experiment_set = used.value),
       iif(json_valid(p.labels), json_extract(p.labels, '$.service'), NULL),
       (SELECT sum(count * (state = 0)) * c.seconds FROM samples
        WHERE capture = c.id AND experiment_set = used.value AND c.period_us > 0),
       0
FROM captures c
CROSS JOIN processes p ON p.id = c.process
CROSS JOIN json_each((SELECT json_group_array(DISTINCT experiment_set)
                      FROM (SELECT experiment_set FROM samples WHERE capture = c.id
                            UNION ALL
                            SELECT experiment_set FROM dumps WHERE capture = c.id))) used;
CREATE TRIGGER drop_capture_sets AFTER DELETE ON captures BEGIN
    DELETE FROM capture_sets WHERE time_us = old.time_us AND capture = old.id;
END;
CREATE TRIGGER move_capture_sets AFTER UPDATE OF time_us ON captures BEGIN
    UPDATE capture_sets SET time_us = new.time_us WHERE time_us = old.time_us AND capture = old.id;
END;

-- A set that was damaged before it got here is under '', where every query meets it.
CREATE TABLE set_members (
    experiment     TEXT NOT NULL,
    experiment_set INTEGER NOT NULL REFERENCES experiment_sets,
    PRIMARY KEY (experiment, experiment_set)
) WITHOUT ROWID;
INSERT OR IGNORE INTO set_members
SELECT member.value, e.id
FROM experiment_sets e, json_each(iif(json_valid(e.experiments), e.experiments, '[""]')) member;
CREATE TRIGGER add_set_members AFTER INSERT ON experiment_sets BEGIN
    INSERT OR IGNORE INTO set_members SELECT value, new.id FROM json_each(new.experiments);
END;
CREATE TRIGGER drop_set_members AFTER DELETE ON experiment_sets BEGIN
    DELETE FROM set_members WHERE experiment_set = old.id AND experiment IN
        (SELECT value FROM json_each(iif(json_valid(old.experiments), old.experiments, '[""]')));
END;

-- Likewise, damaged labels are under the key ''.
CREATE TABLE process_labels (
    key     TEXT NOT NULL,
    value   TEXT NOT NULL,
    process INTEGER NOT NULL REFERENCES processes,
    PRIMARY KEY (key, value, process)
) WITHOUT ROWID;
INSERT OR IGNORE INTO process_labels
SELECT label.key, label.value, p.id
FROM processes p, json_each(iif(json_valid(p.labels), p.labels, '{"":""}')) label;
CREATE TRIGGER add_process_labels AFTER INSERT ON processes BEGIN
    INSERT OR IGNORE INTO process_labels SELECT key, value, new.id FROM json_each(new.labels);
END;
CREATE TRIGGER drop_process_labels AFTER DELETE ON processes BEGIN
    DELETE FROM process_labels WHERE process = old.id AND (key, value) IN
        (SELECT key, value FROM json_each(iif(json_valid(old.labels), old.labels, '{"":""}')));
END;
