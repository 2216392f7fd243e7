#include "net/secret.h"

#include "base/error.h"
#include "base/input.h"
#include "base/text.h"

enum { MAX_SECRET_FILE = 8192, MAX_LIST_FILE = 1 << 20 };

static gboolean take(const char *text, const char *source, char **secret, GError **error)
{
    g_autofree char *line = g_strstrip(g_strdup(text));
    if (!*line)
        return pm_fail(error, PM_ERROR_USAGE, "%s is empty, and should hold a secret", source);
    for (const char *at = line; *at; at++)
        if (g_ascii_iscntrl(*at))
            return pm_fail(error, PM_ERROR_USAGE, "%s should hold only the secret, on one line",
                           source);
    *secret = g_steal_pointer(&line);
    return TRUE;
}

static char *read_text(const char *path, gsize limit, GError **error)
{
    g_autoptr(GString) content = pm_input_read("the file", path, limit, error);
    if (!content)
        return NULL;
    const char *text = pm_text_of_file(content, error);
    if (!text)
        g_prefix_error(error, "%s: ", path);
    return g_strdup(text);
}

gboolean pm_secret_load(const char *path, const char *variable, char **secret, GError **error)
{
    *secret = NULL;
    if (!path) {
        const char *text = g_getenv(variable);
        return !text || !*text || take(text, variable, secret, error);
    }
    g_autofree char *text = read_text(path, MAX_SECRET_FILE, error);
    return text && take(text, path, secret, error);
}

char **pm_secret_load_list(const char *path, GError **error)
{
    g_autofree char *text = read_text(path, MAX_LIST_FILE, error);
    if (!text)
        return NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    guint number = 1;
    for (char *cursor = text, *line; (line = pm_text_next_line(&cursor)); number++) {
        if (!*g_strstrip(line) || *line == '#')
            continue;
        for (const char *at = line; *at; at++) {
            if (!g_ascii_isgraph(*at)) {
                pm_fail(error, PM_ERROR_USAGE,
                        "line %u of %s should hold one token, in ASCII and without spaces", number,
                        path);
                return NULL;
            }
        }
        g_strv_builder_add(builder, line);
    }
    g_auto(GStrv) tokens = g_strv_builder_end(builder);
    if (*tokens)
        return g_steal_pointer(&tokens);
    pm_fail(error, PM_ERROR_USAGE, "%s holds no token; make one with: openssl rand -hex 32", path);
    return NULL;
}
