/*
 * GKeyFile keeps only the last of a repeated key. inih 55 cuts lines at 199 bytes and quoted values
 * at " ;", keeps " # comments", and takes an indented line for more of the key before it.
 */
#include "cli/config.h"

#include "base/error.h"
#include "base/input.h"
#include "base/text.h"

#include <string.h>

enum { MAX_FILE = 1 << 20 };

static gboolean is_comment(const char *text)
{
    return *text == '#' || *text == ';';
}

/* Takes off the quotes around a value, or else a comment that a space parts from it. */
static char *bare_value(char *value)
{
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (closing) {
        const char *rest = closing + 1 + strspn(closing + 1, " \t");
        if (!*rest || is_comment(rest)) {
            *closing = '\0';
            return value + 1;
        }
    }
    for (char *at = value; *at; at++)
        if (g_ascii_isspace(*at) && is_comment(at + 1))
            at[1] = '\0';
    return g_strchomp(value);
}

static gboolean apply_line(char *text, const PmCommandLine *line, void *settings, GError **error)
{
    if (!*text || is_comment(text) || (*text == '[' && g_str_has_suffix(bare_value(text), "]")))
        return TRUE;
    char *equals = strchr(text, '=');
    if (!equals)
        return pm_fail(error, PM_ERROR_USAGE, "expected NAME = VALUE, or a comment after '#'");
    *equals = '\0';
    g_autofree char *name = g_ascii_strdown(g_strchomp(text) + strspn(text, "-"), -1);
    g_strdelimit(name, "_", '-');
    if (g_str_equal(name, "config"))
        return pm_fail(error, PM_ERROR_USAGE, "one configuration file cannot name another");
    /* Labels and experiments add up; the command line's are applied later, and so win a clash. */
    gboolean adds_up = g_str_equal(name, "label") || g_str_has_prefix(name, "experiment");
    return (!adds_up && pm_command_line_has(line, name)) ||
           pm_option_set(line->command, name, bare_value(g_strchug(equals + 1)), settings, error);
}

gboolean pm_config_apply(const char *path, const PmCommandLine *line, void *settings,
                         GError **error)
{
    g_autoptr(GString) content = pm_input_read("the configuration", path, MAX_FILE, error);
    if (!content)
        return FALSE;
    g_autoptr(GError) problem = NULL;
    char *cursor = pm_text_of_file(content, &problem);
    if (!cursor)
        return pm_fail(error, PM_ERROR_USAGE, "%s: %s", path, problem->message);
    int number = 1;
    for (char *text; (text = pm_text_next_line(&cursor)); number++)
        if (!apply_line(g_strstrip(text), line, settings, &problem))
            return pm_fail(error, PM_ERROR_USAGE, "%s, line %d: %s", path, number,
                           problem->message);
    return TRUE;
}
