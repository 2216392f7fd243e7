#include "capture/stack_copier.h"

#include <string.h>

enum { WARM_BYTES = 128 << 10, REACH_GROWTH = 4 };

/* Passes never overlap, so all processes share this. Pages that no stack needed cost nothing. */
static guint8 buffers[PM_COPIED_REGIONS][PM_MAX_STACK_BYTES];

void pm_stack_copier_warm_up(void)
{
    static gboolean warm;
    if (!warm)
        memset(buffers[0], 1, WARM_BYTES);
    warm = TRUE;
}

/*
 * The first thread's stack ends where it began, and a pthread's at its thread pointer. Any other,
 * such as a fiber's, may lie in the middle of the heap, so it gets a window that grows on demand.
 */
static guint64 find_top(const PmStackCopier *copier, guint64 sp, guint64 thread_pointer)
{
    const PmMapping *mapping = pm_maps_at_or_after(copier->maps, sp);
    guint64 window = sp + copier->thread->reach;
    if (!mapping)
        return window;
    guint64 first_stack = copier->process->stat.stack_start;
    if (sp <= first_stack && first_stack < mapping->end &&
        first_stack - sp < PM_MAX_STACK_BYTES / 2)
        return first_stack + sizeof(guint64);
    if (mapping->start > sp)
        return window;
    if (copier->thread->tid != copier->process->pid && sp < thread_pointer &&
        thread_pointer < mapping->end)
        return thread_pointer;
    return MIN(window, mapping->end);
}

gsize pm_stack_copier_size(const PmStackCopier *copier, guint64 sp, guint64 thread_pointer)
{
    gsize other = copier->thread->other_stack != 0 ? copier->thread->reach : 0;
    return MIN(find_top(copier, sp, thread_pointer) - sp, PM_MAX_STACK_BYTES) + other;
}

static void stage_region(PmStackCopier *copier, int index, guint64 sp, guint64 thread_pointer)
{
    const PmMemory *memory = &copier->process->memory;
    guint64 top = find_top(copier, sp, thread_pointer);
    PmRegion *region = &copier->staged[index];
    *region = (PmRegion){.start = sp - pm_arch.red_zone, .bytes = buffers[index]};
    gsize size = MIN(top - region->start, PM_MAX_STACK_BYTES);
    region->size = memory->read(memory, region->start, region->bytes, size);
    if (region->size == 0) { /* the red zone reached into a guard page */
        region->start = sp;
        region->size = memory->read(memory, sp, region->bytes, size - pm_arch.red_zone);
    }
}

void pm_stack_copier_stage(PmStackCopier *copier, guint64 sp, guint64 thread_pointer)
{
    stage_region(copier, PM_REGION_IN_USE, sp, thread_pointer);
    guint64 other = copier->thread->other_stack;
    copier->staged[PM_REGION_OTHER].size = 0;
    if (other != 0 &&
        other - copier->staged[PM_REGION_IN_USE].start >= copier->staged[PM_REGION_IN_USE].size)
        stage_region(copier, PM_REGION_OTHER, other, thread_pointer);
}

void pm_stack_copier_commit(const PmStackCopier *copier)
{
    pm_thread_drop_copy(copier->thread);
    for (int i = 0; i < PM_COPIED_REGIONS; i++) {
        const PmRegion *staged = &copier->staged[i];
        copier->thread->regions[i] =
            (PmRegion){staged->start, staged->size, g_memdup2(staged->bytes, staged->size)};
    }
    copier->thread->copied = TRUE;
}

gboolean pm_stack_copier_extend(const PmMaps *maps, PmThread *thread, guint64 address)
{
    const PmMapping *mapping = pm_maps_find(maps, address);
    if (!mapping || !mapping->writable)
        return FALSE;
    for (int i = 0; i < PM_COPIED_REGIONS; i++) {
        const PmRegion *region = &thread->regions[i];
        guint64 distance = address - region->start;
        if (region->size < thread->reach || distance >= PM_MAX_STACK_BYTES ||
            region->start + pm_arch.red_zone < mapping->start)
            continue;
        gsize before = thread->reach;
        thread->reach = MIN(MAX(before, distance) * REACH_GROWTH, PM_MAX_STACK_BYTES);
        return thread->reach > before;
    }
    /* Start lower, so that the next copy serves too if the thread is a little deeper by then. */
    guint64 other = address - MIN(address - mapping->start, thread->reach / 8);
    gboolean is_new = other != thread->other_stack;
    thread->other_stack = other;
    return is_new;
}
