-- The sizes of .NET heaps, which a store of version 1 gains when it is opened for writing. Like
-- aside.sql, this needs no new version, so a daemon that does not know of it can go on running.

CREATE TABLE managed_heaps (
    capture             INTEGER PRIMARY KEY REFERENCES heaps,
    managed_bytes       INTEGER,
    gen0_bytes          INTEGER,
    gen1_bytes          INTEGER,
    gen2_bytes          INTEGER,
    large_object_bytes  INTEGER,
    pinned_object_bytes INTEGER
);

-- By a trigger, such a daemon prunes these rows too.
CREATE TRIGGER drop_managed_heap AFTER DELETE ON heaps
BEGIN
    DELETE FROM managed_heaps WHERE capture = old.capture;
END;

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
       m.pinned_object_bytes
FROM captures c
JOIN processes p ON p.id = c.process
LEFT JOIN heaps h ON h.capture = c.id
LEFT JOIN managed_heaps m ON m.capture = c.id
WHERE c.id NOT IN (SELECT capture FROM dumps) OR EXISTS (SELECT 1 FROM samples WHERE capture = c.id);
