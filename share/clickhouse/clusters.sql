-- A row for each cluster, with the weight, the usage and the engines of its captures.
SELECT [toInt64(2), run, toInt64(cluster), toInt64(count())], [sum(seconds), {usage_sums}],
       groupUniqArray(engine)
FROM (SELECT {run} AS run, seconds, engine, {usage}, {clusters} AS clusters FROM ({captures}))
ARRAY JOIN clusters AS cluster
GROUP BY run, cluster
