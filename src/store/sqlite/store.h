/* The SQLite store, which daemons, pmprof-once and the collector share the format of. */
#pragma once

#include <glib.h>
#include <string.h>

/* One thread at a time may use it, and it must not be open across a fork. */
typedef struct PmStore PmStore;

typedef enum {
    PM_STORE_READ,  /* it must exist */
    PM_STORE_WRITE, /* it is created if need be; a commit is on disk when it returns */
} PmStoreMode;

/*
 * An older store is brought up to date for writing, and left as it is for reading. A newer one, or
 * any other file, is refused untouched.
 */
PmStore *pm_store_open(const char *path, PmStoreMode mode, GError **error);

void pm_store_close(PmStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmStore, pm_store_close)

#define PM_STORE_SIGNATURE "SQLite format 3"

/* Whether a file that starts with these bytes may be a store. */
static inline gboolean pm_store_has_signature(const char *bytes, gsize size)
{
    return size >= sizeof PM_STORE_SIGNATURE &&
           memcmp(bytes, PM_STORE_SIGNATURE, sizeof PM_STORE_SIGNATURE) == 0;
}

/* `given` if it is not NULL; else $PMPROF_DB; else the usual place for this user. */
char *pm_store_path(const char *given);
