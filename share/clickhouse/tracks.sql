-- A row for each process, with its readings in time's order: a time, and then the figures.
SELECT arrayConcat([process, its_pid], arrayReduce('groupArrayArray', arraySort(readings))),
       emptyArrayFloat64(), arrayConcat([its_program, its_allocator], its_labels)
FROM (
    SELECT process, any(pid) AS its_pid, any(program) AS its_program, any(labels) AS its_labels,
           argMax(allocator, if(allocator = '', -1, time_us)) AS its_allocator,
           groupArray(reading) AS readings
    FROM (
        SELECT process, pid, program, labels, time_us, allocator,
               arrayConcat([time_us], figures) AS reading
        FROM ({readings})
        LIMIT 1 BY process, time_us
    )
    GROUP BY process
)
