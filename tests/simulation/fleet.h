/* Made-up containers that upload what a large C++ service would. */
#pragma once

#include "profile/capture.h"

enum { FLEET_THREADS = 64 };

typedef struct Fleet Fleet;

/* Its running threads are in `stacks` places, a few of them often and most of them rarely. */
Fleet *fleet_create(guint containers, guint stacks, gint64 start_us);
void fleet_destroy(Fleet *fleet);

/* The fleet's capture of that number, which is always the same. Containers take turns. */
PmCapture *fleet_capture(const Fleet *fleet, guint number, guint instants);
