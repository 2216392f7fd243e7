/* A request's body, within the limits on one body and on all that are in hand. */
#pragma once

#include "collector/quota.h"
#include "collector/reply.h"

enum { PM_MAX_BODY = 8 << 20, PM_MAX_UNPACKED = 32 << 20, PM_MAX_BODIES = 48 << 20 };

typedef struct {
    PmQuota *room; /* holds the length of `bytes` */
    GString *bytes;
} PmBody;

void pm_body_init(PmBody *body, PmQuota *room);

/* It may be called again. */
void pm_body_deinit(PmBody *body);

gboolean pm_body_has_room(const PmBody *body, guint64 size);

/* Whether a body of this size could be taken now. It takes no room, since it may never come. */
gboolean pm_body_expect(const PmBody *body, guint64 size, PmRefusal *refusal);

gboolean pm_body_append(PmBody *body, const char *data, gsize size, PmRefusal *refusal);
gboolean pm_body_gunzip(PmBody *body, PmRefusal *refusal);
