#include "protocol/checks.h"

#include "base/error.h"
#include "profile/stack.h"

gboolean pm_document_check_version_up_to(json_t *document, const char *what, int latest,
                                         GError **error)
{
    json_int_t version;
    if (!pm_json_unpack(document, what, error, "{sI}", "version", &version))
        return FALSE;
    return (version >= 1 && version <= latest) ||
           pm_fail(
               error, PM_ERROR_INVALID,
               "the %s has format version %lld, and this pmprof reads up to version %d; upgrade it",
               what, version, latest);
}

gboolean pm_document_check_version(json_t *document, const char *what, GError **error)
{
    return pm_document_check_version_up_to(document, what, 1, error);
}

gboolean pm_check_depth(gsize depth, GError **error)
{
    return depth <= PM_MAX_DEPTH ||
           pm_fail(error, PM_ERROR_LIMIT, "a stack is deeper than the limit of %d frames",
                   PM_MAX_DEPTH);
}

gboolean pm_check_whole(const char *what, json_int_t value, json_int_t least, json_int_t most,
                        GError **error)
{
    return (value >= least && value <= most) ||
           pm_fail(error, PM_ERROR_INVALID, "%s must be from %lld to %lld", what, least, most);
}

gboolean pm_check_real(const char *what, double value, double least, double most, GError **error)
{
    return (value >= least && value <= most) ||
           pm_fail(error, PM_ERROR_INVALID, "%s must be from %.10g to %.10g", what, least, most);
}

gboolean pm_check_tally(const char *what, json_int_t value, GError **error)
{
    return pm_check_whole(what, value, 0, PM_MAX_TALLY, error);
}

gboolean pm_check_time(const char *what, json_int_t value, GError **error)
{
    return pm_check_whole(what, value, 0, PM_MAX_TIME_US, error);
}

gboolean pm_check_build_id(const char *build_id, GError **error)
{
    enum { MOST_DIGITS = 512 };
    gsize digits = build_id ? strspn(build_id, "0123456789abcdef") : 0;
    return !build_id || (digits > 0 && digits <= MOST_DIGITS && build_id[digits] == '\0') ||
           pm_fail(error, PM_ERROR_INVALID,
                   "a build ID must be lower-case hexadecimal, of at most %d digits", MOST_DIGITS);
}
