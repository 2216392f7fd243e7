#include "gdb/offline.h"

#include "formats/gdb_output.h"
#include "gdb/core.h"

#include <string.h>

enum { MAX_DEPTH = 500, MAX_THREADS = 1024, MAX_BYTES = 256 << 20 };

struct PmGdbBatch {
    PmSpace *space;
    PmGdbSession *session;
    PmCore *core;
    guint threads;
    gsize bytes;
    const PmElfFile *last_file; /* that was loaded for the current thread */
    guint64 last_bias;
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

static gboolean load_binary_at(PmGdbBatch *batch, guint64 address)
{
    const PmModule *module = pm_space_module(batch->space, address);
    if (!module || !module->binary)
        return FALSE;
    const PmElfFile *file = pm_binary_file(module->binary);
    if (file == batch->last_file && module->bias == batch->last_bias)
        return TRUE;
    if (!pm_gdb_can_load(file))
        return FALSE;
    pm_gdb_session_load(batch->session, file, module->bias);
    batch->last_file = file;
    batch->last_bias = module->bias;
    return TRUE;
}

/* The callers that the native walk did not reach can be in any binary that the copy points into. */
static void load_possible_callers(PmGdbBatch *batch, const PmThread *thread)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const PmMaps *maps = pm_space_maps(batch->space);
    for (int i = 0; i < PM_MAX_REGISTERS; i++)
        load_binary_at(batch, thread->registers.value[i] & pm_arch.code_address_mask);
    for (int i = 0; i < PM_THREAD_REGIONS; i++) {
        const PmRegion *region = &thread->regions[i];
        guint64 word;
        for (gsize at = -region->start % sizeof word; at + sizeof word <= region->size;
             at += sizeof word) {
            memcpy(&word, region->bytes + at, sizeof word);
            const PmMapping *mapping = pm_maps_find(maps, word & pm_arch.code_address_mask);
            if (mapping && mapping->executable && g_hash_table_add(seen, (void *)mapping))
                load_binary_at(batch, mapping->start);
        }
    }
}

/* GDB's time grows with the square of the depth, and of the number of threads. */
static gboolean has_room(const PmGdbBatch *batch, const PmWalk *walk)
{
    if (walk->complete)
        return walk->sites->len <= MAX_DEPTH && batch->threads < MAX_THREADS &&
               batch->bytes <= MAX_BYTES;
    return walk->sites->len <= MAX_DEPTH && batch->threads < MAX_THREADS + MAX_THREADS / 4 &&
           batch->bytes <= MAX_BYTES + MAX_BYTES / 4;
}

gboolean pm_gdb_batch_add(PmGdbBatch *batch, const PmThread *thread, const PmWalk *walk)
{
    /* Across code without tables, GDB cannot better a whole stack. */
    if ((walk->complete && !walk->by_tables) || walk->by_runtime || !has_room(batch, walk))
        return FALSE;
    batch->last_file = NULL;
    for (guint i = 0; i < walk->sites->len; i++)
        if (!load_binary_at(batch, g_array_index(walk->sites, PmSite, i).address) && walk->complete)
            return FALSE;
    if (!walk->complete)
        load_possible_callers(batch, thread);
    batch->threads++;
    batch->bytes += pm_thread_copy_size(thread);
    pm_core_add_thread(batch->core, thread->tid, &walk->registers);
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
