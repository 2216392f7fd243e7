#include "gdb/offline.h"

#include "formats/gdb_output.h"
#include "gdb/core.h"

enum { MAX_DEPTH = 500, MAX_THREADS = 1024, MAX_BYTES = 256 << 20 };

struct PmGdbBatch {
    PmSpace *space;
    PmGdbSession *session;
    PmCore *core;
    guint threads;
    gsize bytes;
};

PmGdbBatch *pm_gdb_batch_create(const PmGdbSettings *settings, PmSpace *space)
{
    PmGdbBatch *batch = g_new(PmGdbBatch, 1);
    *batch = (PmGdbBatch){space, pm_gdb_session_create(settings, pm_space_process(space)),
                          pm_core_create()};
    return batch;
}

void pm_gdb_batch_destroy(PmGdbBatch *batch)
{
    pm_gdb_session_destroy(batch->session);
    pm_core_destroy(batch->core);
    g_free(batch);
}

gboolean pm_gdb_batch_add(PmGdbBatch *batch, const PmThread *thread, const PmRegisters *registers,
                          const GArray *sites)
{
    /* GDB's time grows with the square of the number of threads, too. */
    if (sites->len > MAX_DEPTH || batch->threads == MAX_THREADS || batch->bytes > MAX_BYTES)
        return FALSE;

    const PmModule *loaded = NULL;
    for (guint i = 0; i < sites->len; i++) {
        const PmModule *module =
            pm_space_module(batch->space, g_array_index(sites, PmSite, i).address);
        if (module == loaded)
            continue;
        if (!module || !module->binary || !pm_gdb_can_load(pm_binary_file(module->binary)))
            return FALSE;
        pm_gdb_session_load(batch->session, pm_binary_file(module->binary), module->bias);
        loaded = module;
    }
    batch->threads++;
    batch->bytes += pm_thread_copy_size(thread);
    pm_core_add_thread(batch->core, thread->tid, registers);
    for (int i = 0; i < PM_THREAD_REGIONS; i++)
        pm_core_add_region(batch->core, &thread->regions[i]);
    return TRUE;
}

GHashTable *pm_gdb_batch_run(PmGdbBatch *batch, GError **error)
{
    if (batch->threads == 0)
        return pm_gdb_output_frames("");
    int core = pm_core_write(batch->core, error);
    if (core < 0)
        return NULL;
    pm_gdb_session_load_core(batch->session, core);
    pm_gdb_session_add_backtrace(batch->session);
    g_autoptr(GString) output = pm_gdb_session_run(batch->session, error);
    return output ? pm_gdb_output_frames(output->str) : NULL;
}
