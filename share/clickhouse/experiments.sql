-- A row for each experiment. A dump counts as one more set, with no samples.
SELECT [sum(samples), toInt64(uniqExactIf(host, host != {no_host})), min(time_us), max(time_us),
        toInt64(sum(is_dump))],
       emptyArrayFloat64(), [id]
FROM (
    SELECT host, time_us, running_count + waiting_count AS samples, samples = 0 AS is_dump,
           splitByChar(',', tags) AS ids
    FROM (
        SELECT host, time_us, process, arrayPushBack(`sets.experiments`, dump_experiments) AS tag_list,
               arrayPushBack(`sets.running`, 0) AS running_list,
               arrayPushBack(`sets.waiting`, 0) AS waiting_list
        FROM captures
        WHERE {selected}
        {once}
    )
    ARRAY JOIN tag_list AS tags, running_list AS running_count, waiting_list AS waiting_count
    WHERE tags != ''
)
ARRAY JOIN ids AS id
GROUP BY id
