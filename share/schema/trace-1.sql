-- A heap trace. The views are for people, and the tables are pmprof's own.
-- Times in tables are nanoseconds from the start of the run.
CREATE TABLE run (command TEXT, started_us INTEGER, min_age INTEGER);
CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE frames (id INTEGER PRIMARY KEY, function, file, line, module, flags, build_id, address);
-- Stacks share their roots: each node is a frame, and the node of its caller or 0.
CREATE TABLE nodes (id INTEGER PRIMARY KEY, caller, frame);
CREATE TABLE traces (
    id INTEGER PRIMARY KEY, pid, parent_pid, program, note, ending, status, began, ended, teardown,
    peak_time, mapped_peak_time, sample_bytes, calls, bytes, unfreed_calls, unfreed_bytes, peak_bytes
);
CREATE TABLE threads (trace, id, tid, name, PRIMARY KEY (trace, id)) WITHOUT ROWID;
CREATE TABLE sites (
    trace, id, node, leaf, complete, is_mapping, class, holds_freed, holds_unfreed, highest, per_hour,
    PRIMARY KEY (trace, id)
) WITHOUT ROWID;
-- Every allocation is counted in one. Its kind is 0 if they were culled, 1 if freed, 2 if not.
-- Each range is its least, and how far above that the most is.
CREATE TABLE cohorts (
    trace, site, id, kind, thread, calls, bytes, held_calls, held_bytes, peak_calls, peak_bytes,
    size, size_spread, lifetime, lifetime_spread, born, born_spread,
    PRIMARY KEY (trace, site, id)
) WITHOUT ROWID;
CREATE TABLE lifetimes (trace, site, thread, address, size, born, lifetime, is_part);
CREATE TABLE moments (trace, id, time_us, bytes, PRIMARY KEY (trace, id)) WITHOUT ROWID;
CREATE TABLE levels (trace, site, moment, calls, bytes, PRIMARY KEY (trace, site, moment)) WITHOUT ROWID;

CREATE VIEW site_stacks AS
WITH RECURSIVE walk (trace, site, caller, stack) AS (
    SELECT trace, id, node, NULL FROM sites
    UNION ALL
    SELECT trace, site, n.caller, t.text || coalesce(';' || stack, '')
    FROM walk JOIN nodes n ON n.id = walk.caller AND n.caller < n.id
    JOIN frames f ON f.id = n.frame JOIN texts t ON t.id = f.function
)
SELECT trace, site, stack FROM walk WHERE caller = 0;

CREATE VIEW site_totals AS
SELECT s.trace, s.id AS site, p.pid, s.is_mapping, s.node, t.text AS leaf, file.text AS file, f.line,
    CASE class WHEN 0 THEN 'leaked' WHEN 1 THEN 'held-to-exit' WHEN 2 THEN 'bounded'
        ELSE 'temporary' END AS class,
    sum(c.calls) AS calls, sum(c.bytes) AS bytes,
    sum((kind < 2) * (c.calls - held_calls)) AS temporary_calls,
    sum((kind < 2) * (c.bytes - held_bytes)) AS temporary_bytes,
    sum(held_calls) AS held_calls, sum(held_bytes) AS held_bytes,
    sum((kind = 2) * (c.calls - held_calls)) AS leaked_calls,
    sum((kind = 2) * (c.bytes - held_bytes)) AS leaked_bytes,
    iif(p.peak_bytes IS NULL, NULL, sum(c.peak_bytes)) AS peak_bytes,
    highest AS highest_bytes, per_hour AS growth_bytes_per_hour, complete
FROM sites s JOIN traces p ON p.id = s.trace JOIN cohorts c ON c.trace = s.trace AND c.site = s.id
LEFT JOIN frames f ON f.id = s.leaf LEFT JOIN texts t ON t.id = f.function
LEFT JOIN texts file ON file.id = f.file
GROUP BY s.trace, s.id;

CREATE VIEW v_sites AS
SELECT trace, site, pid, stack, leaf, file, line, class, calls, bytes, temporary_calls,
    temporary_bytes, held_calls, held_bytes, leaked_calls, leaked_bytes, peak_bytes, highest_bytes,
    growth_bytes_per_hour, complete
FROM site_stacks JOIN site_totals USING (trace, site) WHERE NOT is_mapping;

CREATE VIEW v_mappings AS
SELECT trace, site, pid, stack, leaf, file, line, class, calls, bytes, temporary_calls,
    temporary_bytes, held_calls, held_bytes, leaked_calls, leaked_bytes, peak_bytes, highest_bytes
FROM site_stacks JOIN site_totals USING (trace, site) WHERE is_mapping;

CREATE VIEW v_traces AS
SELECT p.id AS trace, pid, nullif(parent_pid, 0) AS parent_pid, program, p.calls, p.bytes, p.peak_bytes,
    coalesce(leaked.calls, 0) AS leaked_calls, coalesce(leaked.bytes, 0) AS leaked_bytes,
    began / 1000 AS began_us, ended / 1000 AS ended_us,
    iif(p.peak_bytes IS NULL, NULL, peak_time / 1000) AS peak_us, ending, status, sample_bytes, note
FROM traces p LEFT JOIN (
    SELECT trace, sum(leaked_calls) AS calls, sum(leaked_bytes) AS bytes FROM site_totals
    WHERE NOT is_mapping GROUP BY trace
) leaked ON leaked.trace = p.id;

CREATE VIEW v_lifetimes AS
SELECT l.trace, l.site, stack, t.name AS thread, nullif(t.tid, 0) AS tid, address, size,
    born / 1000 AS born_us, (born + lifetime) / 1000 AS freed_us
FROM lifetimes l JOIN site_stacks USING (trace, site)
JOIN sites s ON s.trace = l.trace AND s.id = l.site
JOIN threads t ON t.trace = l.trace AND t.id = l.thread
WHERE NOT is_mapping;

CREATE VIEW v_levels AS SELECT trace, time_us, bytes FROM moments;
