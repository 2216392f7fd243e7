#include "collector/quota.h"

#include "base/cancel.h"
#include "base/clock.h"

#define CANCEL_CHECK_US (50 * G_TIME_SPAN_MILLISECOND)

void pm_quota_init(PmQuota *quota, gsize limit)
{
    *quota = (PmQuota){limit};
    g_mutex_init(&quota->lock);
    g_cond_init(&quota->has_room);
}

void pm_quota_deinit(PmQuota *quota)
{
    g_cond_clear(&quota->has_room);
    g_mutex_clear(&quota->lock);
}

static gboolean can_take(const PmQuota *quota, const GList *place, gsize amount)
{
    return quota->line.head == place && (quota->used == 0 || quota->used + amount <= quota->limit);
}

gboolean pm_quota_take(PmQuota *quota, gsize amount, gint64 patience)
{
    gint64 deadline_us = g_get_monotonic_time() + patience / PM_MICROSECOND;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&quota->lock);
    GList place = {0};
    g_queue_push_tail_link(&quota->line, &place);
    while (!can_take(quota, &place, amount) && g_get_monotonic_time() < deadline_us &&
           !pm_is_cancelled())
        g_cond_wait_until(&quota->has_room, &quota->lock,
                          MIN(deadline_us, g_get_monotonic_time() + CANCEL_CHECK_US));
    gboolean is_taken = can_take(quota, &place, amount);
    quota->used += is_taken ? amount : 0;
    g_queue_unlink(&quota->line, &place);
    g_cond_broadcast(&quota->has_room);
    return is_taken;
}

void pm_quota_give_back(PmQuota *quota, gsize amount)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&quota->lock);
    quota->used -= amount;
    g_cond_broadcast(&quota->has_room);
}

gsize pm_quota_used(PmQuota *quota)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&quota->lock);
    return quota->used;
}
