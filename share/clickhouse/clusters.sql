-- A row for each cluster, with the weight and the engines of its captures.
SELECT [toInt64(2), run, toInt64(cluster), toInt64(count())], [sum(seconds)], groupUniqArray(engine)
FROM (SELECT {run} AS run, seconds, engine, {clusters} AS clusters FROM ({captures}))
ARRAY JOIN clusters AS cluster
GROUP BY run, cluster
