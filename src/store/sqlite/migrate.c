#include "store/sqlite/migrate.h"

#include "base/error.h"

enum { APPLICATION_ID = 0x706d7066 /* "pmpf" */ };

/* Returns the store's version, which is 0 for an empty file. */
static gint64 read_version(PmStore *store, gint64 latest)
{
    gint64 application = pm_db_run(store, "PRAGMA application_id", "");
    gint64 version = pm_db_run(store, "PRAGMA user_version", "");
    gboolean is_empty = application == 0 && version == 0 &&
                        pm_db_run(store, "SELECT count(*) FROM sqlite_master", "") == 0;
    if (store->failure || is_empty)
        return 0;
    if (application != APPLICATION_ID || version < 1)
        pm_fail(&store->failure, PM_ERROR_INVALID,
                "%s is not a pmprof store, but another program's SQLite database", store->path);
    else if (version > latest)
        pm_fail(&store->failure, PM_ERROR_INVALID,
                "%s is from a newer pmprof: it has version %d, and this one knows up to %d.\n"
                "Fix: upgrade pmprof, or give another file with --db.",
                store->path, (int)version, (int)latest);
    return version;
}

gboolean pm_store_read_version(PmStore *store, gint64 latest, gint64 *version, GError **error)
{
    pm_db_begin(store, FALSE);
    *version = read_version(store, latest);
    return pm_db_end(store, error);
}

gboolean pm_store_migrate(PmStore *store, const char *const *scripts, GError **error)
{
    gint64 version = 0, latest = g_strv_length((char **)scripts);
    if (!pm_store_read_version(store, latest, &version, error))
        return FALSE;
    if (version == latest)
        return TRUE;
    if (version == 0)
        pm_db_script(store, "PRAGMA auto_vacuum = INCREMENTAL");

    /* Another process may have got there first. */
    pm_db_begin(store, TRUE);
    for (version = read_version(store, latest); !store->failure && version < latest; version++)
        pm_db_script(store, scripts[version]);
    g_autofree char *stamp = g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                             APPLICATION_ID, (int)latest);
    pm_db_script(store, stamp);
    return pm_db_end(store, error);
}
