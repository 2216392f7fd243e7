-- The first values of each label, as KEY=VALUE.
SELECT emptyArrayInt64(), emptyArrayFloat64(), [label]
FROM (
    SELECT label, splitByChar('=', label)[1] AS name
    FROM (SELECT labels FROM captures WHERE {selected})
    ARRAY JOIN labels AS label
    WHERE substring(label, 1, 4) != 'pid='
    GROUP BY label
    ORDER BY label
    LIMIT {most} BY name
)
