#include "daemon/destination.h"

#include "base/file.h"

#include <fcntl.h>

/* Locks on the store's file lie from here on, far past SQLite's own. */
#define FIRST_LOCK_BYTE (G_GINT64_CONSTANT(1) << 48)

const char *pm_destination_kind(PmDestination destination)
{
    return destination == PM_TO_COLLECTOR ? "collector" : "pyroscope";
}

const char *pm_destination_url(const PmDaemonSettings *settings, PmDestination destination)
{
    return destination == PM_TO_COLLECTOR ? settings->upload : settings->pyroscope.url;
}

char *pm_destination_name(const PmDaemonSettings *settings, PmDestination destination)
{
    return destination == PM_TO_COLLECTOR ? g_strdup(settings->upload)
                                          : pm_pyroscope_destination(&settings->pyroscope);
}

char **pm_destination_names(const PmDaemonSettings *settings)
{
    char **names = g_new0(char *, PM_DESTINATION_COUNT + 1), **next = names;
    for (PmDestination each = 0; each < PM_DESTINATION_COUNT; each++)
        if (pm_destination_url(settings, each))
            *next++ = pm_destination_name(settings, each);
    return names;
}

gboolean pm_destination_send(const PmDaemonSettings *settings, PmDestination destination,
                             gint64 request_limit, PmDelivery *delivery, GError **error)
{
    /* It must be closed after the store: closing a file takes away SQLite's locks on it. */
    pm_autofd int lock = open(settings->db, O_RDWR | O_CLOEXEC);
    g_autofree char *name = pm_destination_name(settings, destination);
    fcntl(lock, F_OFD_SETLKW,
          &(struct flock){
              .l_type = F_WRLCK, .l_start = FIRST_LOCK_BYTE + g_str_hash(name), .l_len = 1});

    delivery->retry_after = 0;
    g_autoptr(PmStore) store = pm_store_open(settings->db, PM_STORE_WRITE, error);
    if (!store)
        return FALSE;
    if (destination == PM_TO_PYROSCOPE)
        return pm_pyroscope_drain(store, &settings->pyroscope, request_limit, delivery, error);
    return pm_upload_drain(store, settings->upload, &settings->access, request_limit, delivery,
                           error);
}
