-- A row for each service: how many processes it has, a bound on its witnesses' IDs, its hosts, and
-- the most heap figures in a capture.
SELECT [service, toInt64(length(ids)),
        if(length(ids) >= {witnesses}, arraySort(ids)[{witnesses}], toInt64(9223372036854775807)),
        toInt64(hosts), toInt64(most_figures)],
       emptyArrayFloat64(), emptyArrayString()
FROM (SELECT service, groupUniqArray(process) AS ids, uniqExact(host) AS hosts,
             max(figure_count) AS most_figures
      FROM ({captures}) GROUP BY service)
