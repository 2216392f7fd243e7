-- A row for each step and group: its CPU time, and how much of that was used before the step began.
-- Then a row for each step, with its captures.
SELECT [toInt64(0), step], [sum(cpu), sum(cpu * if(span > within, 1 - within / span, 0))], [name]
FROM (
    SELECT toInt64(intDiv(time_us, {step_us})) AS step, (time_us - step * {step_us}) / 1000000 AS within, span,
           {group_label} AS group_label, tag_list, cpu_list
    FROM ({set_cpu})
)
ARRAY JOIN tag_list AS tags, cpu_list AS cpu
WHERE {wanted}
GROUP BY step, {name} AS name
UNION ALL
SELECT [toInt64(1), toInt64(intDiv(time_us, {step_us})) AS step, toInt64(count())], emptyArrayFloat64(), emptyArrayString()
FROM ({set_cpu})
GROUP BY step
