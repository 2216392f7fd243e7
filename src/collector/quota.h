/* Something scarce that threads share. */
#pragma once

#include <glib.h>

typedef struct {
    gsize limit, used;
    GMutex lock;
    GCond has_room;
    GQueue line; /* of those that wait */
} PmQuota;

void pm_quota_init(PmQuota *quota, gsize limit);
void pm_quota_deinit(PmQuota *quota);

/*
 * Waits for room for at most `patience`, which may be 0 or PM_NEVER. The first to come is served
 * first, or a large amount might wait for ever. One past the limit is granted alone. The wait ends
 * early if pm_is_cancelled().
 */
gboolean pm_quota_take(PmQuota *quota, gsize amount, gint64 patience);
void pm_quota_give_back(PmQuota *quota, gsize amount);

gsize pm_quota_used(PmQuota *quota);
