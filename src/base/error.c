#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(pmprof, pm_error)

gboolean pm_fail(GError **error, PmErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(PM_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return FALSE;
}

static PmErrorCode code_of_errno(int number)
{
    switch (number) {
    case EACCES:
    case EPERM:
        return PM_ERROR_DENIED;
    case ENOENT:
        return PM_ERROR_NOT_FOUND;
    case ESRCH:
        return PM_ERROR_GONE;
    default:
        return PM_ERROR_FAILED;
    }
}

gboolean pm_fail_errno(GError **error, const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *context = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return pm_fail(error, code_of_errno(number), "%s: %s", context, g_strerror(number));
}

gboolean pm_error_is(const GError *error, PmErrorCode code)
{
    return g_error_matches(error, PM_ERROR, (int)code);
}
