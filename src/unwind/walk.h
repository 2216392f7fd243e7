/* The native unwinder: from a thread's registers and stack copy to the addresses of its frames. */
#pragma once

#include "unwind/walked_stack.h"

void pm_walk_deinit(PmWalk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmWalk, pm_walk_deinit)

/* `walk` must be zeroed or hold an earlier walk, which is replaced. */
void pm_walk_stack(PmSpace *space, const PmMemory *stack, const PmRegisters *registers,
                   PmWalk *walk);

/* Likewise for a copied thread, whose callers may be on its goroutine's stack. */
void pm_walk_thread(PmSpace *space, const PmThread *thread, PmWalk *walk);

/* Empties `walk` for a new stack. */
void pm_walk_reset(PmWalk *walk);
