/* pmprof-once --live: the hottest functions of the last seconds, on the whole terminal. */
#pragma once

#include "profile/profile.h"

typedef struct PmLiveView PmLiveView;

/* Fails unless standard input and output are a terminal. Closing gives it back as it was. */
PmLiveView *pm_live_view_open(PmType type, PmPool *pool, GError **error);
void pm_live_view_close(PmLiveView *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmLiveView, pm_live_view_close)

/* The capture's stacks are of that pool. */
void pm_live_view_add(PmLiveView *view, const PmCapture *capture);

/* Reads the keys, and draws when that is due. Returns FALSE once the user quits. */
gboolean pm_live_view_update(PmLiveView *view);
