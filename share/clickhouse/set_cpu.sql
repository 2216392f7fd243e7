-- The captures that have a wanted set, with each set's CPU time. A row of version 1 has only its samples.
SELECT time_us, process, labels,
       arrayReduce('max', usage_span_seconds) AS span,
       arrayConcat(cpu_experiments, `sets.experiments`) AS tag_list,
       arrayResize(emptyArrayFloat64(), length(`sets.running`), seconds * (stored_us = 0)) AS period_list,
       arrayConcat(cpu_seconds, arrayMap((n, x) -> n * x, `sets.running`, period_list)) AS cpu_list
FROM captures
WHERE {selected} AND period_us > 0 AND arrayExists(tags -> {wanted}, tag_list)
{once}
