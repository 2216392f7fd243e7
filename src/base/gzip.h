#pragma once

#include <glib.h>

GString *pm_gzip(const char *data, gsize size);

/* Fails with PM_ERROR_LIMIT as soon as the result would pass `limit` bytes. */
GString *pm_gunzip(const char *data, gsize size, gsize limit, GError **error);
