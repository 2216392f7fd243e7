/*
 * From a variable in a binary to its place in the process.
 *
 * The executable's thread-locals are where the ABI says. A library's are where the loader put
 * them, and another binary's definition may have won over its own. The loader writes both answers
 * into the library's offset table (GOT), so pmprof looks where the library's own code looks.
 */
#pragma once

#include "capture/tls.h"
#include "symbols/space.h"
#include "symbols/variables.h"

/* What the binary tells. It holds for as long as that is mapped. */
typedef struct {
    PmPlace place;    /* the answer, if there is no slot */
    guint64 slot;     /* an address in an offset table; or 0 */
    guint relocation; /* how the slot is filled */
    gboolean is_own;  /* the slot tells of the binary's block, not of this variable */
    guint64 offset;   /* from what the slot tells of to the variable */
} PmVariableSite;

/* What is learned of a process's loader when it is first needed. It starts as zeros. */
typedef struct {
    gboolean is_known;
    PmLibc libc;
    guint64 modules;           /* glibc's list of those that have thread-locals; 0 if not found */
    guint64 executable_offset; /* of the executable's block; 0 if it has none */
} PmLoader;

/* `module` defines the variable. FALSE if its code never refers to it. */
gboolean pm_site_find(PmSpace *space, const PmModule *module, const PmVariable *variable,
                      PmVariableSite *site);

/* For a variable that another module defines and exports. */
gboolean pm_site_find_import(const PmModule *module, const PmVariable *variable,
                             PmVariableSite *site);

/* FALSE without an error while the library is being loaded. */
gboolean pm_site_resolve(const PmVariableSite *site, PmSpace *space, PmLoader *loader,
                         PmPlace *place, GError **error);
