-- The captures that have a wanted set, with each set's CPU time. A row of version 1 has only its samples.
SELECT time_us, process, labels, seconds, stored_us,
       arrayReduce('max', usage_span_seconds) AS span,
       arrayConcat(cpu_experiments, `sets.experiments`) AS tag_list,
       arrayConcat(cpu_seconds, arrayMap(n -> n * seconds * (stored_us = 0), `sets.running`)) AS cpu_list
FROM captures
WHERE {selected} AND period_us > 0 AND arrayExists(tags -> {wanted}, tag_list)
{once}
