-- A row for each process that has a wanted dump, with the fields of a PmLifetime.
SELECT [process, service, its_host, first_us, last_us, toInt64(its_captures), toInt64(is_drawn),
        toInt64(dumps)],
       emptyArrayFloat64(), emptyArrayString()
FROM (
    SELECT process, service, any(host) AS its_host, min(time_us) AS first_us, max(time_us) AS last_us,
           uniqExact(time_us) AS its_captures, max(weight) > 1 AS is_drawn,
           uniqExactIf(time_us, sample_bytes > 0 AND arrayExists(tags -> {wanted}, [dump_experiments])) AS dumps
    FROM captures
    WHERE {selected}
    GROUP BY process, service
)
WHERE dumps > 0
