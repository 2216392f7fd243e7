-- A row for each process, with its readings in time's order. Each has a word with the time and, in
-- its lowest byte, the number of figures; and then those.
SELECT arrayConcat([process, its_pid], arrayReduce('groupArrayArray', arraySort(readings))),
       emptyArrayFloat64(), arrayConcat([its_program, its_allocator], its_labels)
FROM (
    SELECT process, any(pid) AS its_pid, any(program) AS its_program, any(labels) AS its_labels,
           argMax(allocator, if(allocator = '', -1, time_us)) AS its_allocator,
           groupArray(reading) AS readings
    FROM (
        SELECT process, pid, program, labels, time_us, allocator,
               arrayConcat([time_us * 256 + figure_count], figures) AS reading
        FROM ({readings})
        LIMIT 1 BY process, time_us
    )
    GROUP BY process
)
