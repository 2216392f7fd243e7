#include "base/secret.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>

enum { MAX_SECRET_FILE = 8192 };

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

gboolean pm_secret_load(const char *path, const char *variable, char **secret, GError **error)
{
    *secret = NULL;
    if (!path) {
        const char *text = g_getenv(variable);
        return !text || !*text || take(text, variable, secret, error);
    }
    g_autoptr(GString) content = pm_read_file_at(AT_FDCWD, path, MAX_SECRET_FILE);
    if (!content)
        return pm_fail_errno(error, "cannot read %s", path);
    const char *text = pm_text_of_file(content, error);
    if (!text)
        g_prefix_error(error, "%s: ", path);
    return text && take(text, path, secret, error);
}
