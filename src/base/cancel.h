/* Dropping work whose result nobody waits for any more. The state is per thread: whoever starts the
 * work arms it, and code at any depth that may take long asks, and fails if told to. */
#pragma once

#include <glib.h>

/* Whether the work is no longer wanted. It must not block, and several threads may call it. */
typedef gboolean (*PmCancelCheck)(gpointer data);

/* From now on, pm_is_cancelled() on this thread asks `check`. */
void pm_cancel_arm(PmCancelCheck check, gpointer data);

/* From now on, pm_is_cancelled() is FALSE on this thread, so that cancelled work can clean up with
 * calls that would otherwise fail. Harmless if the thread is not armed. */
void pm_cancel_disarm(void);

/* Whether this thread's work is no longer wanted. Once TRUE, it stays so until the thread is
 * disarmed or armed again. A call may cost a system call. */
gboolean pm_is_cancelled(void);

/* As g_thread_try_new, for a part of this thread's work: the new thread is armed as this one is.
 * Join it before the check's data goes. */
GThread *pm_cancel_thread_new(const char *name, GThreadFunc run, gpointer data, GError **error);
