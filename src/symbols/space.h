/* The address space of a process: which binary is where. */
#pragma once

#include "proc/maps.h"
#include "symbols/binary.h"
#include "symbols/deferred_names.h"

/* One executable mapping. */
typedef struct {
    PmMapping mapping;   /* with the binary's path, even if its code was moved to huge pages */
    PmBinary *binary;    /* NULL for generated code */
    guint64 bias;        /* the address in the process less the link-time address */
    GHashTable *frames;  /* for frames.c: lists of frames by address */
    GHashTable *studies; /* for the unwinder, by address; values are freed with g_free */
} PmModule;

/* One frame before it is named. */
typedef struct {
    guint64 address; /* within the instruction that runs, or within the call that is under way */
    gboolean is_signal_frame;
    gboolean is_planted; /* a fiber's bottom: a return address that no call left */
    gboolean inferred;
    guint64 sp; /* where the frame begins; 0 if no unwinder found it */
    /* A runtime added it. `address` and `detail`, such as a bytecode index, are its own affair. */
    gboolean is_merged;
    guint64 detail;
    gboolean follows_call; /* in a binary: there is a call before its return address */
} PmSite;

typedef struct PmSpace PmSpace;

/* Both arguments must outlive the space. */
PmSpace *pm_space_create(PmProcess *process, PmBinaries *binaries);
void pm_space_destroy(PmSpace *space);

/* Reads the map anew. Earlier maps and modules may be gone afterwards. */
gboolean pm_space_refresh(PmSpace *space, GError **error);

/*
 * A refresh that does not read the map, which is slow. It succeeds if the map is recent, and the
 * process has as many pages as then. If not, call the above.
 */
gboolean pm_space_keep_maps(PmSpace *space);

/* Fails if a binary was looked for after the program had gone, and so may be the wrong one. */
gboolean pm_space_confirm(PmSpace *space, GError **error);

/*
 * Whether a binary that was opened since the last call has been written over after that time, and
 * so is not the one that a stack of that time was in.
 */
gboolean pm_space_has_newer_file(PmSpace *space, gint64 time_us);

const PmProcess *pm_space_process(const PmSpace *space);
const PmMaps *pm_space_maps(const PmSpace *space);

/* From now on, frames may be stand-ins. `names` must outlive the space; it is NULL at first. */
void pm_space_defer_names(PmSpace *space, PmDeferredNames *names);
PmDeferredNames *pm_space_deferred_names(const PmSpace *space);

/* NULL unless `address` is in executable memory. */
PmModule *pm_space_module(PmSpace *space, guint64 address);

/* The first library whose file name begins with `prefix`, or NULL. */
PmModule *pm_space_library(PmSpace *space, const char *prefix);

/* The shared C library, glibc or musl; or NULL. */
PmModule *pm_space_libc(PmSpace *space);

/* Whether code that has no binary may only seem generated, because its file is out of reach. */
gboolean pm_space_may_lack_binary(const PmSpace *space, guint64 address);

/* For pm_runtime_of, which clears the flags that a refresh sets. */
typedef struct {
    void *runtime;
    GDestroyNotify destroy;
    gboolean is_refreshed, has_new_maps;
} PmRuntimeSlot;

PmRuntimeSlot *pm_space_runtime_slot(PmSpace *space);

/* Reads code: from the binary where there is one, else from the process. */
const PmMemory *pm_space_code(const PmSpace *space);

/* Where the function that holds `address` starts; 0 if that is not known. */
guint64 pm_space_function_start(PmSpace *space, guint64 address);
