#include "symbols/v8_names.h"

#include <stdlib.h>

#define KIND "^(?:JS|LazyCompile|Function|Script|Eval|InterpretedFunction):"
/* Optimized code has "o" if it is entered from a loop, and "'" if it is made for one closure. */
#define TIER "(?:o?[*+]'?|[~^])?"
/* Both a name and a path can hold spaces, so the name ends where a path or a URL begins. */
#define NAME "(.*?(?= /| [a-z-]+:\\D)|(?:[gs]et )?\\S*)"
#define PLACE " (.*?)(?::(\\d+))?(?::\\d+)?$"
#define WASM "(.+)-\\d+-(?:liftoff|turbofan)$"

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
    g_autofree char *file = g_match_info_fetch(match, 2);
    g_autofree char *line = g_match_info_fetch(match, 3);
    *position = (PmPosition){g_strdup(*name ? name : "(anonymous)"),
                             file && *file ? g_steal_pointer(&file) : NULL,
                             line ? (int)CLAMP(strtol(line, NULL, 10), 0, G_MAXINT) : 0};
    return TRUE;
}
