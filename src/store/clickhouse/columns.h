/* The columns of each table, in the order in which rows are written: those of version 1, and all.
 */
#pragma once

#define PM_CH_FRAME_COLUMNS_1 "week, id, function, file, module, line, flags"
#define PM_CH_FRAME_COLUMNS PM_CH_FRAME_COLUMNS_1 ", build_id, address, runtime"

#define PM_CH_STACK_COLUMNS "week, id, complete, frames"

#define PM_CH_CAPTURE_COLUMNS_1                                                                    \
    "day, time_us, process, host, service, pid, program, labels, engine, pause_us, period_us, "    \
    "weight, "                                                                                     \
    "seconds, slot, allocator, figure_count, figures, `sets.experiments`, `sets.running`, "        \
    "`sets.waiting`, "                                                                             \
    "`running.stack`, `running.count`, `running.thread`, `running.experiments`, `running.state`, " \
    "`waiting.stack`, `waiting.count`, `waiting.thread`, `waiting.experiments`, `waiting.state`, " \
    "sample_bytes, dump_experiments, `live.stack`, `live.objects`, `live.bytes`"
#define PM_CH_CAPTURE_COLUMNS                                                                      \
    PM_CH_CAPTURE_COLUMNS_1                                                                        \
    ", instants, running_outline, running_cpu, usage_experiments, usage_span_seconds, "            \
    "usage_queued_seconds, usage_throttled_seconds, usage_cpu_seconds, "                           \
    "usage_sampled_seconds, "                                                                      \
    "usage_request_cpu_seconds, usage_requests, usage_run_cpu_seconds, usage_runs, "               \
    "has_waits, wait_stack, wait_holder_stack, wait_count, wait_thread, wait_experiments, "        \
    "wait_kind, wait_deadlocked, cpu_experiments, cpu_seconds, stored_us"
