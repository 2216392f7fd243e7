/*
 * Of a sleeper's registers, /proc shows no link register. If its function has not saved that, the
 * stack has no word of the caller, but does have the caller's own return address. The call before
 * that names the function in which to look for calls of the sleeper's.
 */
#pragma once

#include "symbols/space.h"

enum { PM_MAX_LEAF_CALLS = 16 };

typedef struct {
    guint64 leaf; /* what was asked for */
    guint count, direct;
    guint64 returns[PM_MAX_LEAF_CALLS]; /* of direct calls, and then of calls through pointers */
} PmLeafCalls;

/*
 * The calls that may lead to `pc` with the link register unsaved, in `function` and in those that
 * it jumps to. Never NULL.
 */
const PmLeafCalls *pm_link_register_find_calls(PmSpace *space, guint64 function, guint64 pc);
