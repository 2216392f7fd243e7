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
