-- A row for each service: how many processes it has, and a bound on the IDs of its witnesses.
SELECT [service, toInt64(length(ids)),
        if(length(ids) >= {witnesses}, arraySort(ids)[{witnesses}], toInt64(9223372036854775807))],
       emptyArrayFloat64(), emptyArrayString()
FROM (SELECT service, groupUniqArray(process) AS ids FROM ({captures}) GROUP BY service)
