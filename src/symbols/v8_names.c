#include "symbols/v8_names.h"

#include <stdlib.h>
#include <string.h>

#define KIND "^(?:JS|LazyCompile|Function|Script|Eval|InterpretedFunction):"
/* Optimized code has "o" if it is entered from a loop, and "'" if it is made for one closure. */
#define TIER "(?:o?[*+]'?|[~^])?"
/* Both a name and a path can hold spaces, so the name ends where a path or a URL begins. */
#define NAME "(.*?(?= /| [a-z-]+:\\D)|(?:[gs]et )?\\S*)"
#define PLACE " (.*?)(?::(\\d+))?(?::(\\d+))?$"
#define WASM "(.+)-\\d+-(?:liftoff|turbofan)$"

char *pm_v8_name_anonymous(const char *script, int line, int column)
{
    const char *slash = g_str_has_prefix(script, "node:") ? NULL : strrchr(script, '/');
    const char *base = slash ? slash + 1 : script;
    return g_strdup_printf("(anonymous %s:%d:%d)", *base ? base : "eval", line, column);
}

char *pm_v8_name_file(const char *script)
{
    char *path =
        g_str_has_prefix(script, "file:///") ? g_filename_from_uri(script, NULL, NULL) : NULL;
    return path || !*script ? path : g_strdup(script);
}

static int fetch_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return digits ? (int)CLAMP(strtol(digits, NULL, 10), 0, G_MAXINT) : 0;
}

gboolean pm_v8_name_parse(const char *text, PmPosition *position)
{
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(
            &pattern, g_regex_new(KIND "(?|" WASM "|" TIER NAME PLACE ")", G_REGEX_RAW, 0, NULL));
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return FALSE;
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *script = g_match_info_fetch(match, 2) ?: g_strdup("");
    int line = fetch_number(match, 3);
    *position = (PmPosition){*name ? g_steal_pointer(&name)
                                   : pm_v8_name_anonymous(script, line, fetch_number(match, 4)),
                             pm_v8_name_file(script), line};
    return TRUE;
}
