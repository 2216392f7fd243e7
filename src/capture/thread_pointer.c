/*
 * glibc tells the kernel of a list head that lies in the descriptor. musl does not, but its
 * descriptors begin with their own address, as glibc's do on x86-64. A pthread's is above its
 * stack. The first thread's is in memory that was allocated at the start.
 */
#include "capture/thread_pointer.h"

#include "capture/tls.h"

#include <sys/syscall.h>
#include <unistd.h>

enum { CHUNK = 16 << 10, ABOVE_STACK = 8 << 20, MAPPING_TAIL = 64 << 10 };
enum {
    MAX_DESCRIPTOR = 4096,
    MAX_MUSL_DESCRIPTOR = 320,
    MAX_STATIC_TLS = 64 << 20,
    MAX_FAILURES = 3
};

static gboolean is_beside(guint64 pointer, guint64 block)
{
    if (pm_arch.tls.gap != 0)
        return block >= pointer + pm_arch.tls.gap && block - pointer <= MAX_DESCRIPTOR;
    return block != 0 && block < pointer && pointer - block <= MAX_STATIC_TLS;
}

/*
 * A true vector's first block lies beside the thread pointer. But musl has no thread-locals of its
 * own, so there the first block may be that of a library loaded later, and lie anywhere.
 */
static guint64 find_vector(const PmMemory *memory, PmLibc libc, guint64 first, guint64 last)
{
    PmPlace place = {.kind = PM_PLACE_DYNAMIC_TLS, .libc = libc, .module = 1};
    guint64 distant = 0;
    for (guint64 pointer = first; pointer <= last; pointer += sizeof pointer) {
        guint64 block = pm_place_address(&place, memory, pointer);
        if (is_beside(pointer, block))
            return pointer;
        char byte;
        if (libc == PM_LIBC_MUSL && distant == 0 && pm_memory_read(memory, block, &byte, 1))
            distant = pointer;
    }
    return distant;
}

/* In variant I it is at the descriptor's end, which differs between versions of a library. */
static guint64 pointer_of(const PmMemory *memory, PmLibc libc, guint64 start)
{
    if (pm_arch.tls.gap != 0)
        return find_vector(memory, libc, start,
                           start + (libc == PM_LIBC_MUSL ? MAX_MUSL_DESCRIPTOR : MAX_DESCRIPTOR));
    guint64 words[3];
    if (!pm_memory_read(memory, start, words, sizeof words) || words[0] != start)
        return 0;
    /* Some versions of glibc fill the vector only on demand, but all repeat the address. */
    if (libc == PM_LIBC_GLIBC)
        return words[2] == start ? start : 0;
    return find_vector(memory, libc, start, start);
}

static gboolean holds_id(const PmMemory *memory, guint64 address, int id)
{
    int found;
    return pm_memory_read(memory, address, &found, sizeof found) && found == id;
}

static gboolean try_at(const PmMemory *memory, PmLibc libc, guint64 start, guint id_at,
                       PmDescriptor *descriptor)
{
    descriptor->id_address = start + id_at;
    if (holds_id(memory, descriptor->id_address, descriptor->inner_id))
        descriptor->thread_pointer = pointer_of(memory, libc, start);
    return descriptor->thread_pointer != 0;
}

static gboolean try_robust_head(const PmMemory *memory, guint64 head, PmDescriptor *descriptor)
{
    guint id_at = pm_arch.tls.id_at[PM_LIBC_GLIBC];
    return try_at(memory, PM_LIBC_GLIBC, head - PM_ID_TO_ROBUST_HEAD - id_at, id_at, descriptor);
}

static gboolean try_robust_list(const PmMemory *memory, int tid, PmDescriptor *descriptor)
{
    guint64 head, size;
    return syscall(SYS_get_robust_list, tid, &head, &size) == 0 && head != 0 &&
           try_robust_head(memory, head, descriptor);
}

/* `start` holds its own address, as the head of an empty list does too. */
static gboolean try_layouts(const PmMemory *memory, guint64 start, PmDescriptor *descriptor)
{
    const guint *id_at = pm_arch.tls.id_at;
    return try_at(memory, PM_LIBC_MUSL, start, id_at[PM_LIBC_MUSL], descriptor) ||
           try_at(memory, PM_LIBC_MUSL, start, pm_arch.tls.old_musl_id_at, descriptor) ||
           try_at(memory, PM_LIBC_GLIBC, start, id_at[PM_LIBC_GLIBC], descriptor) ||
           try_robust_head(memory, start, descriptor);
}

static gboolean spend(PmDescriptorSearch *search, gsize bytes)
{
    search->budget -= MIN(search->budget, bytes);
    return search->budget > 0;
}

static gboolean scan(PmDescriptorSearch *search, guint64 from, guint64 to, PmDescriptor *descriptor)
{
    const PmMemory *memory = &search->process->memory;
    guint64 words[CHUNK / sizeof(guint64)];
    for (from &= ~(sizeof *words - 1); from < to && spend(search, CHUNK); from += CHUNK) {
        gsize size = memory->read(memory, from, words, MIN(to - from, CHUNK));
        for (gsize i = 0; i < size / sizeof *words; i++)
            if (words[i] == from + i * sizeof *words && spend(search, CHUNK) &&
                try_layouts(memory, words[i], descriptor))
                return TRUE;
        if (size < CHUNK)
            break;
    }
    return FALSE;
}

static gboolean scan_stack(PmDescriptorSearch *search, guint64 sp, PmDescriptor *descriptor)
{
    const PmMapping *stack = pm_maps_find(search->maps, sp);
    if (stack && g_str_equal(stack->path, "[stack]"))
        return FALSE;
    return scan(search, sp, MIN(sp + ABOVE_STACK, stack ? stack->end : G_MAXUINT64), descriptor);
}

/* On AArch64, a binary's segments lie apart, and other mappings can be between them. */
static gboolean is_of_binary(const PmMapping *all, guint index)
{
    enum { MAX_BETWEEN = 4 };
    if (all[index].inode == 0)
        return all[index - 1].inode != 0 && all[index - 1].end == all[index].start;
    for (guint back = 1; back <= MIN(index, MAX_BETWEEN); back++)
        if (all[index - back].inode == all[index].inode)
            return TRUE;
    return FALSE;
}

/*
 * musl's loader allocates from the slack after binaries' data, and then from new mappings. Those
 * grow downward, so the oldest memory is at their ends. So are the descriptors of threads that are
 * on a fiber's stack now.
 */
static gboolean scan_ends(PmDescriptorSearch *search, gboolean of_binaries,
                          PmDescriptor *descriptor)
{
    const PmMapping *all = (const PmMapping *)search->maps->mappings->data;
    for (guint i = search->maps->mappings->len; i-- > 1;) {
        const PmMapping *mapping = &all[i];
        gboolean is_data = is_of_binary(all, i);
        guint64 from = mapping->end - MIN(mapping->end - mapping->start, MAPPING_TAIL);
        if (mapping->writable && (of_binaries ? is_data : !is_data && mapping->inode == 0) &&
            scan(search, from, mapping->end, descriptor))
            return TRUE;
    }
    return FALSE;
}

guint64 pm_descriptor_find(PmDescriptorSearch *search, int tid, guint64 sp,
                           PmDescriptor *descriptor)
{
    const PmMemory *memory = &search->process->memory;
    if (descriptor->thread_pointer != 0 &&
        holds_id(memory, descriptor->id_address, descriptor->inner_id))
        return descriptor->thread_pointer;
    if (descriptor->failures == MAX_FAILURES)
        return 0;
    descriptor->thread_pointer = 0;
    descriptor->inner_id = pm_inner_id(tid);
    gboolean had_budget = search->budget > 0;
    if (!try_robust_list(memory, tid, descriptor) && !scan_stack(search, sp, descriptor) &&
        !scan_ends(search, TRUE, descriptor) && !scan_ends(search, FALSE, descriptor))
        descriptor->failures += had_budget;
    return descriptor->thread_pointer;
}
