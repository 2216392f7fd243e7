/* Made-up containers that upload what a large C++ service would. */
#pragma once

#include "profile/capture.h"

enum { FLEET_THREADS = 64 };

typedef struct Fleet Fleet;

/*
 * A service's running threads are in `paths` chains of calls, a few of them often and most of them
 * rarely, and likewise at one of 32 addresses in the last function.
 */
Fleet *fleet_create(guint containers, guint services, guint paths, gint64 start_us);
void fleet_destroy(Fleet *fleet);

/* The fleet's capture of that number, which is always the same. Containers take turns. A burst has
 * CPU times. */
PmCapture *fleet_capture(const Fleet *fleet, guint number, guint instants);
