/* What every wrapper of an allocator's function does around the call. */
#pragma once

#include "preload/objects.h"
#include "preload/sampling.h"

#define PM_EXPORT __attribute__((visibility("default")))

/* The loader's state: it frees a library's records while it unloads that. */
extern __attribute__((visibility("hidden"))) const struct r_debug *pm_loader;

/* Each file of wrappers finds the functions that they pass their calls on to. */
void pm_malloc_bind(PmObject *allocator);
void pm_mmap_bind(const PmObject *allocator);
void pm_thread_names_bind(void);
void pm_exec_bind(void);

/* And makes the allocator's own symbols lead to them. */
void pm_malloc_redirect(const PmObject *allocator);
void pm_extensions_redirect(const PmObject *allocator);

bool pm_enter_first(void);

/* If false, the call is only passed on: it comes from within another, or there is no trace. */
static inline bool pm_enter(void)
{
    if (!PM_LIKELY(!pm_thread.is_busy))
        return false;
    pm_thread.is_busy = true;
    return PM_LIKELY(pm_thread.epoch == pm_process->epoch) || pm_enter_first();
}

static inline void pm_leave(void)
{
    pm_thread.is_busy = false;
}

/* `block` is NULL if the call failed. */
__attribute__((always_inline)) static inline void *pm_leave_with(void *block, size_t size,
                                                                 PmCallSite site)
{
    if (block && pm_sample_bytes != 0)
        pm_sampling_allocate(block, size, site);
    else if (block)
        pm_send(PM_SLOT_ALLOCATE, 0, PM_WORDS(~(uintptr_t)block, size, pm_stack_send(site)));
    pm_leave();
    return block;
}

/* Before the allocator has the block back, and can give it to another thread. */
static inline void pm_note_release(const void *block)
{
    if (!PM_LIKELY(pm_loader->r_state != RT_DELETE))
        pm_stacks_forget();
    if (pm_sample_bytes != 0)
        pm_sampling_release(block, pm_shadow_take(block));
    else
        pm_send(PM_SLOT_RELEASE, 0, PM_WORDS(~(uintptr_t)block));
}

/* Likewise for a call that may keep the block. The result is for pm_leave_resized. */
PmShadow pm_note_resizing(const void *block);

/* `after` is NULL if the call failed, or if a size of 0 made it free the block. */
void *pm_leave_resized(const void *before, PmShadow shadow, void *after, size_t size,
                       PmCallSite site);
