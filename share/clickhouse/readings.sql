-- The wanted captures that have heap figures, of one page of processes. A repeat is there twice.
SELECT process, pid, program, labels, time_us, allocator, figure_count, figures
FROM captures
WHERE {selected} AND toUInt64(process) % {pages} = {page}
  AND (allocator != '' OR arrayExists(figure -> figure >= 0, figures))
  AND ({any_set} OR arrayExists(tags -> {wanted}, arrayPushBack(`sets.experiments`, dump_experiments)))
