-- The captures that have a wanted sample or usage, in the columns that a profile's queries read.
SELECT process, host, service, time_us, pid, program, engine, figure_count, figures, seconds,
       {group_label} AS group_label,
       toUInt64(slot) AS place,
       period_us > 0 AS is_timed,
       toInt64(0) AS gap,
       arrayFilter(tags -> {wanted}, `sets.experiments`) AS wanted_sets,
       length(wanted_sets) < length(`sets.experiments`) AS is_mixed,
       toInt64(arraySum(arrayFilter((n, tags) -> {wanted}, {counted}, {counted_sets}))) AS samples,
       arraySum(arrayFilter((n, tags) -> {wanted}, {not_counted}, `sets.experiments`)) AS left_out,
       {stack} AS stack_list,
       {keys} AS key_list,
       {count} AS count_list,
       {amounts} AS amount_list,
       {count} AS object_list,
       {thread} AS thread_list,
       {experiments} AS tag_list,
       arraySum(arrayMap((x, n, tags) -> if(n > 0 AND {wanted}, x, 0), amount_list, count_list, tag_list)) AS sampled,
       arraySum(arrayMap((x, n, tags) -> if(n > 0 AND {wanted}, x * x / n, 0), amount_list, count_list, tag_list)) AS squares,
       {usage_of_capture}
FROM captures
PREWHERE {selected} AND stored_us <= {last_stored_us} AND {can_tell}
     AND (arrayExists(tags -> {wanted}, `sets.experiments`)
       OR arrayExists(tags -> {wanted}, usage_experiments))
{once}
