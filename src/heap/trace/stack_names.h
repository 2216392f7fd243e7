/* Names the stacks of traced processes, which may have gone, from the files of their modules. */
#pragma once

#include "profile/stack.h"
#include "symbols/binary.h"

typedef struct PmStackNames PmStackNames;

/* Both arguments must outlive it. */
PmStackNames *pm_stack_names_create(PmBinaries *binaries, PmPool *pool);
void pm_stack_names_destroy(PmStackNames *names);

typedef struct {
    guint64 start, end, bias;
    const char *path;     /* as the process has it */
    const char *build_id; /* NULL if it has none */
} PmLoadedModule;

/* An empty list of a process's modules. */
GArray *pm_stack_names_new_modules(void);

/* It replaces those that it overlaps. `pid` is 0 if it is not known. */
void pm_stack_names_load(PmStackNames *names, GArray *modules, const PmLoadedModule *module,
                         int pid);

/* Without the allocator's frames. Stacks that read alike give the same one. */
const PmStack *pm_stack_names_name(PmStackNames *names, const GArray *modules,
                                   const guint64 *addresses, guint depth, gboolean is_complete);
