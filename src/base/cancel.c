#include "base/cancel.h"

static _Thread_local struct {
    PmCancelCheck check;
    gpointer data;
    gboolean cancelled;
} current;

void pm_cancel_arm(PmCancelCheck check, gpointer data)
{
    current.check = check;
    current.data = data;
    current.cancelled = FALSE;
}

void pm_cancel_disarm(void)
{
    pm_cancel_arm(NULL, NULL);
}

gboolean pm_is_cancelled(void)
{
    if (current.check && !current.cancelled)
        current.cancelled = current.check(current.data);
    return current.cancelled;
}

typedef struct {
    GThreadFunc run;
    gpointer data;
    PmCancelCheck check;
    gpointer check_data;
} Start;

static gpointer run_armed(gpointer data)
{
    g_autofree Start *start = data;
    pm_cancel_arm(start->check, start->check_data);
    return start->run(start->data);
}

GThread *pm_cancel_thread_new(const char *name, GThreadFunc run, gpointer data, GError **error)
{
    Start *start = g_new(Start, 1);
    *start = (Start){run, data, current.check, current.data};
    GThread *thread = g_thread_try_new(name, run_armed, start, error);
    if (!thread)
        g_free(start);
    return thread;
}
