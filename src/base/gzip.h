#pragma once

#include <glib.h>

GString *pm_gzip(const char *data, gsize size);
GString *pm_gzip_quickly(const char *data, gsize size);

/* Fails with PM_ERROR_LIMIT as soon as the result would pass `limit` bytes. */
GString *pm_gunzip(const char *data, gsize size, gsize limit, GError **error);

/* Checks the data as pm_gunzip does, and takes no room. */
gboolean pm_gunzip_measure(const char *data, gsize size, gsize limit, gsize *unpacked_size,
                           GError **error);

/* What the data's last bytes say that it unpacks to. It may be false. */
gsize pm_gunzip_stated_size(const char *data, gsize size);

/* NULL unless the data is one whole stream that unpacks to that size. */
GString *pm_gunzip_exactly(const char *data, gsize size, gsize unpacked_size);
