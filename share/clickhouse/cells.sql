-- A row for each stack, or outline, of a run and group: its clusters, and the sums in each. Grouping by one
-- hash is much quicker than by the five columns, and as safe as the IDs that are in it. All that
-- a capture decides is worked out before it becomes a row for each sample.
SELECT arrayConcat([toInt64(3), run_id, any(stack_id), pid_of_group], groupArray(cluster_id), groupArray(samples)),
       arrayConcat(groupArray(amount), groupArray(objects)),
       [name_of_group]
FROM (
    SELECT any(run) AS run_id, any(stack) AS stack_id, any(stack_key) AS key_of_group, any(its_pid) AS pid_of_group,
           {any_name} AS name_of_group, toInt64(any(cluster)) AS cluster_id,
           toInt64(sum(n)) AS samples, sum(value) AS amount, sum(live * seconds) AS objects
    FROM (
        SELECT run, cluster, its_pid, sipHash64(run, cluster, its_pid) AS cluster_key, program, group_label, seconds,
               stack_list, key_list, count_list, amount_list, object_list, thread_list, tag_list
        FROM (
            SELECT {run} AS run, {clusters} AS clusters, {its_pid} AS its_pid, program, group_label, seconds,
                   stack_list, key_list, count_list, amount_list, object_list, thread_list, tag_list
            FROM ({captures})
        )
        ARRAY JOIN clusters AS cluster
    )
    ARRAY JOIN stack_list AS stack, key_list AS stack_key, count_list AS n, amount_list AS value, object_list AS live,
               thread_list AS thread, tag_list AS tags
    WHERE value > 0 AND {sample_is_wanted}
    GROUP BY cluster_key + toUInt64(stack_key) + {name_key}
)
GROUP BY run_id, key_of_group, pid_of_group, name_of_group
