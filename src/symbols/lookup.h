/* Symbols in a process: addresses by raw name, which are 0 if there is none, and the reverse. */
#pragma once

#include "symbols/space.h"

/* Of a type such as STT_FUNC, in the binary or its debug file. `module` may be NULL. */
guint64 pm_lookup_symbol(const PmModule *module, const char *name, int type);

/* Only among those that it exports, which is quicker in a binary with a whole symbol table. */
guint64 pm_lookup_export(const PmModule *module, const char *name);

/* The first of `names` in the library whose name begins so, or without one in the executable. */
guint64 pm_lookup_function(PmSpace *space, const char *library, const char *const *names);

/* The binary whose segments hold `address`, its zeroed data included; or NULL. */
PmModule *pm_data_module(PmSpace *space, guint64 address);

/* The variable that holds `address`, and how far into it that is; or NULL. */
char *pm_data_name(PmSpace *space, guint64 address, guint64 *offset);

/* Likewise for a thread-local of the executable, by its offset in their block. */
char *pm_data_thread_local_name(PmSpace *space, guint64 in_block, guint64 *offset);
