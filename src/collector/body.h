/*
 * A request's body, within the limits on one body and on all that are in hand. One that finds no
 * room waits a moment for those that are still arriving, and evicts them if they have stalled.
 */
#pragma once

#include "collector/connections.h"
#include "collector/quota.h"
#include "collector/reply.h"

enum { PM_MAX_BODY = 8 << 20, PM_MAX_UNPACKED = 32 << 20, PM_MAX_BODIES = 48 << 20 };

typedef struct {
    PmQuota bytes;
    GMutex lock;     /* for the next, and for the bodies in it */
    GQueue arriving; /* the bodies that hold room while they wait for their clients */
} PmBodyRoom;

void pm_body_room_init(PmBodyRoom *room);
void pm_body_room_deinit(PmBodyRoom *room);

typedef struct {
    PmBodyRoom *room; /* holds the length of `bytes` */
    PmPeer *peer;
    GString *bytes;
    GList place;      /* among the arriving; its data is NULL while it is not there */
    gint64 stalls_at; /* unless it has grown by then to: */
    gsize due_size;
    gboolean is_evicted; /* and so its peer is overdue. Read it after pm_body_end_arrival */
} PmBody;

void pm_body_init(PmBody *body, PmBodyRoom *room, PmPeer *peer);

/* No more of it will come, so it can no longer be evicted. It may be called again. */
void pm_body_end_arrival(PmBody *body);

/* It may be called again. */
void pm_body_deinit(PmBody *body);

gboolean pm_body_has_room(const PmBody *body, guint64 size);

/* Whether a body of this size could be taken now. It takes no room, since it may never come. */
gboolean pm_body_expect(PmBody *body, guint64 size, PmRefusal *refusal);

gboolean pm_body_append(PmBody *body, const char *data, gsize size, PmRefusal *refusal);
gboolean pm_body_gunzip(PmBody *body, PmRefusal *refusal);
