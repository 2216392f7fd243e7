#include "base/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <unistd.h>

#define GAP (200 * PM_MILLISECOND)
#define ERASE_LINE "\033[K"

static gint64 next_at;
static gboolean is_shown;

void pm_progress_show(const char *format, ...)
{
    if (pm_now() < next_at)
        return;
    gboolean can_erase = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    next_at = can_erase ? pm_now() + GAP : PM_NEVER;
    if (next_at == PM_NEVER)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, ERASE_LINE "%s\r", text);
    is_shown = TRUE;
}

void pm_progress_step(const char *step, guint64 done, guint64 all)
{
    pm_progress_show("%s: %.0f%%", step, 100.0 * (double)done / (double)MAX(all, 1));
}

void pm_progress_clear(void)
{
    if (is_shown)
        fputs(ERASE_LINE, stderr);
    is_shown = FALSE;
}
