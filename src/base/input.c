#include "base/input.h"

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>

GString *pm_input_read(const char *role, const char *path, gsize limit, GError **error)
{
    g_autofree char *name = g_strconcat(role, " ", path, NULL);
    GString *content = pm_read_file_at(AT_FDCWD, path, limit);
    if (!content)
        pm_input_fail(name, limit, error);
    return content;
}

gboolean pm_input_fail(const char *name, gsize limit, GError **error)
{
    if (errno != EFBIG)
        return pm_fail_errno(error, "cannot read %s", name);
    return pm_fail(error, PM_ERROR_LIMIT, "%s is larger than the limit of %s", name,
                   pm_size_text(limit).text);
}
