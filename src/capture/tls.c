#include "capture/tls.h"

gboolean pm_place_equal(const PmPlace *a, const PmPlace *b)
{
    return a->kind == b->kind && a->offset == b->offset && a->module == b->module &&
           a->generation == b->generation;
}

/* Entries have two words. Entry -1 holds their number, and entry 0 the generation. */
static guint64 glibc_block(const PmPlace *place, const PmMemory *memory, guint64 vector)
{
    guint64 entries[PM_MAX_TLS_MODULE + 2][2];
    if (!pm_memory_read(memory, vector - sizeof *entries, entries,
                        (place->module + 2) * sizeof *entries) ||
        entries[0][0] < place->module || entries[1][0] < place->generation)
        return 0;
    guint64 block = entries[place->module + 1][0];
    return block != G_MAXUINT64 ? block : 0; /* it is allocated at the thread's first use */
}

/* Entry 0 holds their number. musl never unloads a library. */
static guint64 musl_block(const PmPlace *place, const PmMemory *memory, guint64 vector)
{
    guint64 entries[PM_MAX_TLS_MODULE + 1];
    if (!pm_memory_read(memory, vector, entries, (place->module + 1) * sizeof *entries) ||
        entries[0] < place->module || entries[0] > G_MAXUINT16)
        return 0;
    return entries[place->module];
}

guint64 pm_place_address(const PmPlace *place, const PmMemory *memory, guint64 thread_pointer)
{
    if (place->kind == PM_PLACE_GLOBAL)
        return place->offset;
    if (thread_pointer == 0)
        return 0;
    if (place->kind == PM_PLACE_STATIC_TLS)
        return thread_pointer + place->offset;
    guint64 vector;
    if (!pm_memory_read(memory, thread_pointer + (guint64)pm_arch.tls.vector_at[place->libc],
                        &vector, sizeof vector))
        return 0;
    guint64 block = place->libc == PM_LIBC_GLIBC ? glibc_block(place, memory, vector)
                                                 : musl_block(place, memory, vector);
    return block != 0 ? block + place->offset : 0;
}

guint64 pm_tls_executable_offset(guint64 address, guint64 size, guint64 alignment)
{
    guint64 mask = MAX(alignment, 1) - 1, gap = pm_arch.tls.gap;
    return gap != 0 ? gap + ((address - gap) & mask) : -(size + (-(size + address) & mask));
}
