-- A row for each cluster and group, with the sums of each of its stacks.
SELECT arrayConcat([toInt64(3), run, toInt64(cluster), its_pid], groupArray(stack), groupArray(samples)),
       arrayConcat(groupArray(amount), groupArray(objects)),
       [name]
FROM (
    SELECT run, cluster, its_pid, name, stack, toInt64(sum(its_count)) AS samples,
           sum(its_amount) AS amount, sum(its_objects) AS objects
    FROM (
        SELECT {run} AS run, {clusters} AS clusters, {its_pid} AS its_pid, {its_name} AS name, stack,
               n AS its_count, value * seconds AS its_amount, live * seconds AS its_objects
        FROM ({captures})
        ARRAY JOIN stack_list AS stack, count_list AS n, amount_list AS value, object_list AS live,
                   thread_list AS thread, tag_list AS tags
        WHERE {sample_is_wanted}
    )
    ARRAY JOIN clusters AS cluster
    GROUP BY run, cluster, its_pid, name, stack
)
GROUP BY run, cluster, its_pid, name
