#include "memory/memory_snapshot.h"

#include "runtime/runtime.h"

#include <sys/mman.h>

void pm_area_unmap(void *data)
{
    const PmArea *area = data;
    if (area->bytes)
        munmap(area->bytes, area->range.end - area->range.start);
}

static gsize read_snapshot(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const PmMemorySnapshot *snapshot = (const PmMemorySnapshot *)memory;
    gsize done = 0;
    for (const PmArea *area; done < size && (area = pm_ranges_find(snapshot->areas, address));) {
        gsize part = MIN(size - done, area->range.end - address);
        memcpy((guint8 *)buffer + done, area->bytes + (address - area->range.start), part);
        done += part;
        address += part;
    }
    return done == 0 && snapshot->rest ? snapshot->rest->read(snapshot->rest, address, buffer, size)
                                       : done;
}

guint pm_threads_unread_registers(const GArray *threads)
{
    guint count = 0;
    for (guint i = 0; i < threads->len; i++)
        for (int number = 0; number < PM_MAX_REGISTERS; number++)
            count +=
                (pm_arch.callee_saved >> number & 1) &&
                !pm_register_known(&g_array_index(threads, PmFrozenThread, i).registers, number);
    return count;
}

PmMemorySnapshot *pm_memory_snapshot_create(const PmMemory *rest)
{
    PmMemorySnapshot *snapshot = g_new(PmMemorySnapshot, 1);
    *snapshot = (PmMemorySnapshot){
        .memory = {read_snapshot},
        .rest = rest,
        .areas = g_array_new(FALSE, FALSE, sizeof(PmArea)),
        .used = g_array_new(FALSE, FALSE, sizeof(PmRange)),
        .threads = g_array_new(FALSE, FALSE, sizeof(PmFrozenThread)),
        .uncopied = g_hash_table_new(NULL, NULL),
    };
    return snapshot;
}

void pm_memory_snapshot_destroy(PmMemorySnapshot *snapshot)
{
    g_clear_pointer(&snapshot->maps, pm_maps_destroy);
    g_array_unref(snapshot->areas);
    g_array_unref(snapshot->used);
    g_array_unref(snapshot->threads);
    g_clear_pointer(&snapshot->kernel_pointers, g_bytes_unref);
    g_hash_table_unref(snapshot->uncopied);
    g_free(snapshot);
}

const guint8 *pm_memory_snapshot_at(const PmMemorySnapshot *snapshot, guint64 address, guint64 size)
{
    const PmArea *area = pm_ranges_find(snapshot->areas, address);
    return area && size <= area->range.end - address ? area->bytes + (address - area->range.start)
                                                     : NULL;
}

const guint8 *pm_memory_snapshot_next_used(const PmMemorySnapshot *snapshot, PmRange *range,
                                           PmRange *part)
{
    const PmRange *used = pm_ranges_at_or_after(snapshot->used, range->start);
    if (!used || used->start >= range->end || range->start >= range->end)
        return NULL;
    *part = (PmRange){MAX(used->start, range->start), MIN(used->end, range->end)};
    range->start = part->end;
    return pm_memory_snapshot_at(snapshot, part->start, part->end - part->start);
}

gboolean pm_mapping_is_data(const PmMaps *maps, const PmMapping *mapping)
{
    const PmMapping *next = pm_maps_find(maps, mapping->end);
    gboolean is_relro = !mapping->executable && !mapping->shared && mapping->inode != 0 && next &&
                        next->writable && next->inode == mapping->inode;
    gboolean is_own = !mapping->shared || pm_runtime_is_own_memory(mapping->path);
    return mapping->readable && is_own && (mapping->writable || is_relro);
}

gboolean pm_mapping_is_shared_memory(const PmMapping *mapping)
{
    static const char *const prefixes[] = {"/dev/zero", "/memfd:",        "/SYSV",
                                           "/dev/shm/", "/anon_hugepage", "[anon_shmem:"};
    if (!mapping->shared || !mapping->readable || !mapping->writable)
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(mapping->path, prefixes[i]))
            return TRUE;
    /* A deleted file in a directory is a program's scratch space. Drivers' objects are in none. */
    return mapping->deleted && *mapping->path && strchr(mapping->path + 1, '/') &&
           !g_str_has_prefix(mapping->path, "/dev/");
}
