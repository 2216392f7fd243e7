-- A row for each service: how many processes it has, a bound on its witnesses' IDs, and its hosts.
SELECT [service, toInt64(length(ids)),
        if(length(ids) >= {witnesses}, arraySort(ids)[{witnesses}], toInt64(9223372036854775807)),
        toInt64(hosts)],
       emptyArrayFloat64(), emptyArrayString()
FROM (SELECT service, groupUniqArray(process) AS ids, uniqExact(host) AS hosts
      FROM ({captures}) GROUP BY service)
