#pragma once

#include <glib.h>

GString *pm_gzip(const char *data, gsize size);
GString *pm_gzip_quickly(const char *data, gsize size);

/* Fails with PM_ERROR_LIMIT as soon as the result would pass `limit` bytes. */
GString *pm_gunzip(const char *data, gsize size, gsize limit, GError **error);

/* The same in two steps, for a caller that must find room between them. The first takes none. */
gboolean pm_gunzip_measure(const char *data, gsize size, gsize limit, gsize *unpacked_size,
                           GError **error);
GString *pm_gunzip_measured(const char *data, gsize size, gsize unpacked_size);
