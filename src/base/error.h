/* The one error convention: a function that can fail returns FALSE or NULL and sets a GError. */
#pragma once

#include <glib.h>

#define PM_ERROR (pm_error_quark())

typedef enum {
    PM_ERROR_FAILED,      /* no caller treats it specially */
    PM_ERROR_USAGE,       /* a wrong option or argument */
    PM_ERROR_INVALID,     /* malformed data: trying again cannot help */
    PM_ERROR_LIMIT,       /* input past a stated limit */
    PM_ERROR_DENIED,      /* a permission is missing */
    PM_ERROR_GONE,        /* the target exited or runs another program */
    PM_ERROR_NOT_FOUND,   /* the thing asked for does not exist */
    PM_ERROR_UNAVAILABLE, /* trying again later may help */
} PmErrorCode;

GQuark pm_error_quark(void);

/* Sets `error` and returns FALSE. */
gboolean pm_fail(GError **error, PmErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* As pm_fail, with the code taken from errno and its text appended. */
gboolean pm_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

gboolean pm_error_is(const GError *error, PmErrorCode code);
