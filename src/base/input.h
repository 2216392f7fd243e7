/* Reading a file that the user named, with errors that say which. */
#pragma once

#include <glib.h>

/* Reads a whole file. `role` says what it is for, such as "the CA file". */
GString *pm_input_read(const char *role, const char *path, gsize limit, GError **error);

/* Fails for errno, where EFBIG means that the file called `name` is past `limit`. */
gboolean pm_input_fail(const char *name, gsize limit, GError **error);
