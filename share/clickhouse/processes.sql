-- A row for each process, or for an aggregate's sampled processes.
SELECT [toInt64(1), process, its_host, service, first_us, last_us, toInt64(its_captures)],
       [{figure_list}], its_sets
FROM (
    SELECT process, service, any(host) AS its_host, min(time_us) AS first_us,
           max(time_us) AS last_us, count() AS its_captures,
           groupUniqArrayArray(wanted_sets) AS its_sets, {figure_sums}
    FROM ({captures})
    WHERE process <= arrayElement({last_sampled}, indexOf({services}, service) + 1)
    GROUP BY process, service
)
