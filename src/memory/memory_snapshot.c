#include "memory/memory_snapshot.h"

#include "runtime/dotnet/detect.h"

static gsize read_replica(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const PmReplica *replica = (const PmReplica *)memory;
    gsize done = 0;
    for (const PmArea *area; done < size && (area = pm_ranges_find(replica->areas, address));) {
        gsize part = MIN(size - done, area->range.end - address);
        memcpy((guint8 *)buffer + done, area->bytes + (address - area->range.start), part);
        done += part;
        address += part;
    }
    return done == 0 && replica->rest ? replica->rest->read(replica->rest, address, buffer, size)
                                      : done;
}

PmReplica *pm_replica_create(const PmMemory *rest)
{
    PmReplica *replica = g_new(PmReplica, 1);
    *replica = (PmReplica){
        .memory = {read_replica},
        .rest = rest,
        .areas = g_array_new(FALSE, FALSE, sizeof(PmArea)),
        .used = g_array_new(FALSE, FALSE, sizeof(PmRange)),
        .threads = g_array_new(FALSE, FALSE, sizeof(PmReplicaThread)),
    };
    return replica;
}

void pm_replica_destroy(PmReplica *replica)
{
    g_clear_pointer(&replica->maps, pm_maps_destroy);
    g_array_unref(replica->areas);
    g_array_unref(replica->used);
    g_array_unref(replica->threads);
    g_free(replica);
}

const guint8 *pm_replica_at(const PmReplica *replica, guint64 address, guint64 size)
{
    const PmArea *area = pm_ranges_find(replica->areas, address);
    return area && size <= area->range.end - address ? area->bytes + (address - area->range.start)
                                                     : NULL;
}

const guint8 *pm_replica_next_used(const PmReplica *replica, PmRange *range, PmRange *part)
{
    const PmRange *used = pm_ranges_at_or_after(replica->used, range->start);
    if (!used || used->start >= range->end || range->start >= range->end)
        return NULL;
    *part = (PmRange){MAX(used->start, range->start), MIN(used->end, range->end)};
    range->start = part->end;
    return pm_replica_at(replica, part->start, part->end - part->start);
}

gboolean pm_mapping_is_data(const PmMaps *maps, const PmMapping *mapping)
{
    const PmMapping *next = pm_maps_find(maps, mapping->end);
    gboolean is_relro = !mapping->executable && !mapping->shared && mapping->inode != 0 && next &&
                        next->writable && next->inode == mapping->inode;
    gboolean is_own = !mapping->shared || pm_dotnet_is_own_memory(mapping);
    return mapping->readable && is_own && (mapping->writable || is_relro);
}
