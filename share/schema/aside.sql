-- What a store gains when it is first used for uploads. Programs that do not know of it can pass
-- over it, so it needs no new version, and they can go on using the store.

-- A row may outlive its capture, whose ID is never used again.
CREATE TABLE IF NOT EXISTS set_aside (
    destination TEXT NOT NULL,
    capture     INTEGER NOT NULL,
    reason      TEXT NOT NULL,
    state       INTEGER NOT NULL, -- 0 set aside, 1 to be tried again, 2 in the open batch
    PRIMARY KEY (destination, capture)
) WITHOUT ROWID;

CREATE VIEW IF NOT EXISTS v_set_aside AS
SELECT a.destination, a.capture,
       strftime('%Y-%m-%dT%H:%M:%fZ', c.time_us / 1e6, 'unixepoch') AS time,
       c.time_us, p.pid, p.program, p.labels, a.reason
FROM set_aside a
JOIN captures c ON c.id = a.capture
JOIN processes p ON p.id = c.process
WHERE a.state = 0;
