#pragma once

#include <glib.h>
#include <math.h>
#include <string.h>

/* The value of the last KEY=VALUE argument with that key. */
static inline double setting(char **argv, const char *key, double usual)
{
    g_autofree char *prefix = g_strconcat(key, "=", NULL);
    for (; *argv; argv++)
        if (g_str_has_prefix(*argv, prefix))
            usual = g_ascii_strtod(*argv + strlen(prefix), NULL);
    return usual;
}
