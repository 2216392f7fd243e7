/* Turns the names and stacks of other tools into what a capture would have given. */
#pragma once

#include "profile/profile.h"

#define PM_UNKNOWN_FUNCTION "[unknown]"

/* pmprof itself may write a group and PM_INCOMPLETE above the deepest stack. */
enum { PM_MAX_PATH = PM_MAX_DEPTH + 2 };

/* Respells a linker's symbol, and a name that is evidently from C++, Rust, Go or V8. */
char *pm_imported_name(const char *name);

/* For a name from a debugger, which may be demangled with its return type and parameters. */
char *pm_imported_signature(const char *signature);

/* As pm_pool_frame, and knows a kernel frame by its name. */
const PmFrame *pm_imported_frame(PmPool *pool, PmFrame frame);

/*
 * Adds `amounts` with the stack of `frames`, which is leaf first, may end in PM_INCOMPLETE, and is
 * changed. Too deep a stack is cut, and so incomplete. Fails on too many samples.
 */
gboolean pm_imported_add(PmProfile *profile, GPtrArray *frames, PmEntry amounts, PmPool *pool,
                         GError **error);
