-- The wanted dumps, in the columns that a profile's queries read. Each counts for its part of its
-- lineage's dumps, and so `seconds` is one over their number.
SELECT process, host, service, time_us, pid, program, figure_count, figures, gap, group_label, stack_list,
       arrayMap(bytes -> bytes / lineage_dumps, byte_list) AS amount_list, object_list,
       arrayMap(stack -> stack, stack_list) AS key_list,
       '' AS engine,
       1 / lineage_dumps AS seconds,
       toUInt64(intDiv((ordinal - 1) * least(dumps, {dump_slots}), dumps)) AS place,
       0 AS is_timed,
       [dump_tags] AS wanted_sets,
       0 AS is_mixed,
       toInt64(length(stack_list)) AS samples,
       toInt64(0) AS left_out,
       arrayMap(stack -> 1, stack_list) AS count_list,
       arrayMap(stack -> '', stack_list) AS thread_list,
       arrayResize(emptyArrayString(), length(stack_list), dump_tags) AS tag_list,
       toFloat64(0) AS sampled, toFloat64(0) AS squares, {no_usage}
FROM (
    SELECT process, host, service, time_us, pid, program, figure_count, figures, sample_bytes AS gap,
           dump_experiments AS dump_tags, `live.stack` AS stack_list, `live.bytes` AS byte_list,
           `live.objects` AS object_list, {group_label} AS group_label
    FROM captures
    WHERE {selected} AND sample_bytes > 0 AND arrayExists(tags -> {wanted}, [dump_experiments])
    {once}
) AS contents
ALL INNER JOIN (
    SELECT process, service, time_us, ordinal, dumps, lineage_dumps
    FROM (
        SELECT process, service, arraySort(groupUniqArray(time_us)) AS times,
               uniqExact(time_us) AS dumps, dumps / {part_of_lineage} AS lineage_dumps
        FROM captures
        WHERE {selected} AND sample_bytes > 0 AND arrayExists(tags -> {wanted}, [dump_experiments])
        GROUP BY process, service
    )
    ARRAY JOIN times AS time_us, arrayEnumerate(times) AS ordinal
) AS ordinals USING (process, service, time_us)
