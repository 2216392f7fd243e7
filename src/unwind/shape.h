/* Works out the layout of a stack frame by following the function's instructions. */
#pragma once

#include "arch/arch.h"

#define PM_NOT_SAVED G_MININT64

/* Offsets count from the stack pointer at the address that was asked about. */
typedef struct {
    gint64 size;          /* up to the caller's stack pointer */
    gint64 return_offset; /* PM_NOT_SAVED while the return address is in the link register */
    gint64 fp_offset;     /* PM_NOT_SAVED if the frame pointer is still the caller's */
    gboolean exact;       /* else the frame also grew at run time, and these are lower bounds */
} PmShape;

enum { PM_MAX_SHAPES = 4 };

typedef struct {
    PmShape shapes[PM_MAX_SHAPES];
    guint count;
    gboolean uses_fp;    /* the function keeps its frame in the frame pointer */
    gboolean lost_track; /* a path left through a computed jump, or was too long */
} PmShapes;

/* Follows the code from `entry` to `pc`, through tail calls too. At most one shape results. */
void pm_shapes_from_entry(const PmMemory *code, guint64 entry, guint64 pc, PmShapes *result);

/* Follows it from `pc` to its returns. A path past a call that never returns gives junk. */
void pm_shapes_to_return(const PmMemory *code, guint64 pc, PmShapes *result);
