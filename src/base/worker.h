#pragma once

#include <glib.h>
#include <sys/types.h>

/*
 * Runs `work` in a fork of this process, which ends when it returns. Returns the PID, or -1.
 * The caller must have no other thread at work, and no store open.
 */
pid_t pm_worker_start(void (*work)(void *data), void *data, GError **error);
