/* The native unwinder: from a thread's registers and stack copy to the addresses of its frames. */
#pragma once

#include "capture/thread.h"
#include "runtime/frames.h"

typedef struct {
    GArray *sites; /* PmSite, leaf first */
    gboolean complete;
    gboolean by_tables;  /* every frame has a DWARF table, so any unwinder should agree */
    gboolean by_runtime; /* its runtime took a step, which no other unwinder could */
    guint64 missed;      /* if the walk ran off the copy, the address that it wanted; else 0 */
    /* The thread's registers, with the frame pointer if it was unknown and has been found. */
    PmRegisters registers;
    guint64 go_address; /* of a frame in Go code; 0 if there is none */
} PmWalk;

void pm_walk_deinit(PmWalk *walk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmWalk, pm_walk_deinit)

/* `walk` must be zeroed or hold an earlier walk, which is replaced. */
void pm_walk_stack(PmSpace *space, const PmMemory *stack, const PmRegisters *registers,
                   PmWalk *walk);

/* Likewise for a copied thread, whose callers may be on its goroutine's stack. */
void pm_walk_thread(PmSpace *space, const PmThread *thread, PmWalk *walk);

/* Empties `walk` for a new stack. */
void pm_walk_reset(PmWalk *walk);
