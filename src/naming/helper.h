/* A running pmprof-symbolizer. It must be stopped by the thread that started it. */
#pragma once

#include "naming/channel.h"

/* So many may parse at once. They share the headroom. */
enum { PM_MOST_PARSERS = 2 };

typedef struct {
    PmChannel channel;
    GPid pid; /* 0 unless it runs */
    gint64 time_limit;
} PmHelper;

/*
 * Starts a confined one, which may map files of `file_bytes` beside its own memory. `cancel` is as
 * in PmChannel. `helper` must be zeroed, or stopped.
 */
gboolean pm_helper_start(PmHelper *helper, guint64 file_bytes, gint64 time_limit, int cancel,
                         GError **error);
void pm_helper_stop(PmHelper *helper);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmHelper, pm_helper_stop)

/*
 * Takes `message`, sends it with `fd` or -1, and returns the next one. If there is none, the helper
 * is stopped, and the error is PM_ERROR_INVALID; or PM_ERROR_GONE if that is by cancellation.
 */
json_t *pm_helper_exchange(PmHelper *helper, json_t *message, int fd, GError **error);

/* Has one fetch a file from debuginfod. Returns a descriptor, or -1; with no error if none has it.
 */
int pm_helper_fetch(const char *build_id, int cancel, GError **error);
