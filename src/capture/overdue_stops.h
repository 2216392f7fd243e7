#pragma once

#include <glib.h>

/*
 * For threads that were asked to stop, and have not. The job must then return FALSE. If one may
 * yet need a repair, the tracer stays behind for that, and this does not return.
 */
void pm_overdue_stops_give_up(const int *tids, guint count);
