/* What a walk has found. */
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
