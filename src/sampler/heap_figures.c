#include "sampler/heap_figures.h"

#include "base/log.h"
#include "gdb/arenas.h"
#include "heap/allocator.h"
#include "heap/glibc.h"

void pm_heap_figures_read(const PmSamplerSettings *settings, PmSpace *space, PmHeap *heap)
{
    const PmProcess *process = pm_space_process(space);
    pm_heap_read_kernel_figures(process, heap);
    if (settings->heap_reader == PM_HEAP_READER_OFF)
        return;
    const PmModule *libc = NULL;
    heap->allocator = pm_heap_detect_allocator(space, &libc);
    if (g_strcmp0(heap->allocator, "glibc") != 0)
        return;
    gboolean is_automatic = settings->heap_reader == PM_HEAP_READER_AUTO;
    if (is_automatic &&
        (pm_glibc_read(&process->memory, libc, heap) || settings->engine == PM_ENGINE_NATIVE))
        return;
    g_autoptr(GError) error = NULL;
    if (!pm_gdb_read_arenas(&settings->gdb, space, libc, heap, &error) && !is_automatic)
        pm_log_once("no arena totals for process %d: %s", process->pid, error->message);
}
