/* Tokens and passwords. They are never arguments, and no message repeats one. */
#pragma once

#include <glib.h>

/*
 * Sets `*secret` to the one line of the file at `path`; with no path, to the environment's
 * `variable`; with neither, to NULL. Space and blank lines around it are dropped.
 */
gboolean pm_secret_load(const char *path, const char *variable, char **secret, GError **error);

/* The file's tokens, at least one. Each has a line; a line may also be blank, or start with '#'. */
char **pm_secret_load_list(const char *path, GError **error);
