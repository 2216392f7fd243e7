-- A row for each service: how many processes it has, a bound on its sampled ones' IDs, its hosts, the
-- most heap figures in a capture, and whether a capture also has samples that are not wanted.
SELECT [service, toInt64(length(ids)),
        if(length(ids) >= {sampled}, arraySort(ids)[{sampled}], toInt64(9223372036854775807)),
        toInt64(hosts), toInt64(most_figures), toInt64(has_mixed)],
       emptyArrayFloat64(), emptyArrayString()
FROM (SELECT service, groupUniqArray(process) AS ids, uniqExact(host) AS hosts,
             max(figure_count) AS most_figures, max(is_mixed) AS has_mixed
      FROM ({captures}) GROUP BY service)
