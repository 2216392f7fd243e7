/* Questions that the unwinder asks of a process's code. */
#pragma once

#include "runtime/frames.h"
#include "unwind/rule.h"
#include "unwind/shape.h"

/* Describes the frame whose instruction pointer is `pc`: a return address, unless `is_leaf`. */
PmSite pm_code_site(PmSpace *space, guint64 pc, gboolean is_leaf);

/* Whether a frame is the first of its thread or fiber. */
gboolean pm_code_is_root(PmSpace *space, const PmSite *site, guint64 pc, guint64 sp);

/* Whether a function could return to `address`. */
gboolean pm_code_is_return_address(PmSpace *space, guint64 address);

/* Whether a table that leads to `site`, whose instruction pointer is `pc`, can be believed. */
gboolean pm_code_may_return_to(PmSpace *space, const PmSite *site, guint64 pc);

/*
 * The rule for a frame, or NULL. Assembly often has a table that never mentions its pushes. A rule
 * that the instructions contradict in that way counts as none.
 */
const PmRule *pm_code_rule(PmSpace *space, const PmSite *site, guint64 pc);

/* What the code around `pc` says of its frame. */
typedef struct {
    PmShapes from_entry, to_return;
} PmFrameStudy;

const PmFrameStudy *pm_code_study(PmSpace *space, const PmSite *site, guint64 pc);

/* Where a call leads, looking through the PLT and the GOT; 0 if that is decided at run time. */
guint64 pm_code_callee(PmSpace *space, const PmInstruction *call);

typedef enum {
    PM_CALLER_IMPOSSIBLE,
    PM_CALLER_POSSIBLE,
    PM_CALLER_CERTAIN, /* it calls the very function, and the frame has the right size */
} PmCallerFit;

/* Could the frame at `pc` have been called from before `address`, found `offset` above its sp? */
PmCallerFit pm_code_fit_caller(PmSpace *space, const PmSite *site, guint64 pc, guint64 address,
                               gint64 offset);
