#include "render/text/heap_stats.h"

#include "base/clock.h"
#include "cli/heap.h"
#include "heap/allocator/heap_figures.h"

gboolean pm_heap_stats(PmHeapSettings *settings, GError **error)
{
    settings->sampler.call_patience = 3 * PM_SECOND;
    g_autoptr(PmHeapTarget) target = pm_heap_open_target(settings, error);
    if (!target)
        return FALSE;
    g_auto(PmHeapStats) stats = {0};
    pm_heap_stats_read(&settings->sampler, target->space, &stats);
    PmProcess *process = target->process;
    if (!target->core && !pm_process_check(process, error))
        return FALSE;
    g_autoptr(GString) out = g_string_new(NULL);
    if (settings->output.format == PM_FORMAT_JSON)
        pm_heap_stats_write_json(out, process->pid, process->program, &stats);
    else
        pm_heap_stats_write_text(out, process->pid, process->program, &stats);
    return pm_output_write(&settings->output, out, error);
}
