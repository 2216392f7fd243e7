-- A row for each stack of a run and group: its clusters, and the sums in each. Grouping by one
-- hash is much quicker than by the five columns, and as safe as the IDs that are in it.
SELECT arrayConcat([toInt64(3), run_id, stack_id, pid_of_group], groupArray(cluster_id), groupArray(samples)),
       arrayConcat(groupArray(amount), groupArray(objects)),
       [name_of_group]
FROM (
    SELECT any(run) AS run_id, any(stack) AS stack_id, any(its_pid) AS pid_of_group,
           {any_name} AS name_of_group, toInt64(any(cluster)) AS cluster_id,
           toInt64(sum(its_count)) AS samples, sum(its_amount) AS amount, sum(its_objects) AS objects
    FROM (
        SELECT {run} AS run, {clusters} AS clusters, {its_pid} AS its_pid, {its_name} AS name, stack,
               sipHash64(run, stack, its_pid, name) AS row_key,
               n AS its_count, value * seconds AS its_amount, live * seconds AS its_objects
        FROM ({captures})
        ARRAY JOIN stack_list AS stack, count_list AS n, amount_list AS value, object_list AS live,
                   thread_list AS thread, tag_list AS tags
        WHERE {sample_is_wanted}
    )
    ARRAY JOIN clusters AS cluster
    GROUP BY row_key + cluster
)
GROUP BY run_id, stack_id, pid_of_group, name_of_group
