#include "runtime/hotspot/reader.h"

#include "base/clock.h"

#include <string.h>

enum { MAX_CACHED_BYTES = 16 << 20 };

static void create_caches(PmHotspotReader *reader)
{
    reader->methods = pm_hotspot_methods_create(&reader->loaders);
    reader->locations = pm_hotspot_locations_create(&reader->code, reader->methods);
}

static void destroy_caches(PmHotspotReader *reader)
{
    pm_hotspot_locations_destroy(reader->locations);
    pm_hotspot_methods_destroy(reader->methods);
}

PmHotspotReader *pm_hotspot_reader_create(const PmHotspotVm *vm)
{
    g_autofree PmHotspotReader *reader = g_new0(PmHotspotReader, 1);
    reader->vm = *vm;
    if (!pm_hotspot_code_cache_init(&reader->code, &reader->vm) ||
        !pm_hotspot_interpreter_init(&reader->interpreter, &reader->vm))
        return NULL;
    pm_hotspot_loaders_init(&reader->loaders, &reader->vm);
    pm_hotspot_continuations_init(&reader->continuations, &reader->code);
    reader->call_stub_return = pm_memory_word(vm->memory, vm->layout.statics.call_stub_return);
    reader->scopes = g_array_new(FALSE, FALSE, sizeof(PmHotspotScope));
    create_caches(reader);
    return g_steal_pointer(&reader);
}

void pm_hotspot_reader_destroy(PmHotspotReader *reader)
{
    destroy_caches(reader);
    pm_hotspot_interpreter_deinit(&reader->interpreter);
    g_array_unref(reader->scopes);
    g_free(reader);
}

void pm_hotspot_reader_refresh(PmHotspotReader *reader)
{
    reader->refreshed_at = pm_now();
    g_array_set_size(reader->scopes, 0);
    if (pm_hotspot_methods_bytes(reader->methods) + pm_hotspot_locations_bytes(reader->locations) >
        MAX_CACHED_BYTES) {
        destroy_caches(reader);
        create_caches(reader);
    }
}

gsize pm_hotspot_reader_stage(const PmHotspotReader *reader, const PmStagedThread *thread,
                              guint8 *buffer, gsize capacity)
{
    PmHotspotStaged staged = {pm_hotspot_instant_take(&reader->loaders)};
    /* A caller's address must be a call site of what is there later, but any would fit a leaf. */
    guint64 pc = thread->registers->pc;
    PmHotspotBlob blob;
    if (!pm_hotspot_interpreter_holds(&reader->interpreter, pc) &&
        pm_hotspot_blob_find(&reader->code, pc, &blob)) {
        staged.leaf_blob = blob.start;
        staged.leaf_compile_id = blob.compile_id;
    }
    memcpy(buffer, &staged, sizeof staged);
    return sizeof staged + pm_hotspot_continuations_stage(&reader->continuations, thread->stack,
                                                          buffer + sizeof staged,
                                                          capacity - sizeof staged);
}
