/* The names of variables, by address. */
#pragma once

#include "symbols/space.h"

/* The binary whose segments hold `address`, its zeroed data included; or NULL. */
PmModule *pm_data_module(PmSpace *space, guint64 address);

/* The variable that holds `address`, and how far into it that is; or NULL. */
char *pm_data_name(PmSpace *space, guint64 address, guint64 *offset);

/* Likewise for a thread-local of the executable, by its offset in their block. */
char *pm_data_thread_local_name(PmSpace *space, guint64 in_block, guint64 *offset);
