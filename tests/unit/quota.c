#include "units.h"

#include "base/clock.h"
#include "collector/quota.h"

static void *take_too_much(void *quota)
{
    return GINT_TO_POINTER(pm_quota_take(quota, 15, PM_NEVER));
}

static gboolean has_line(PmQuota *quota)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&quota->lock);
    return quota->line.length > 0;
}

TEST(an_amount_past_the_limit_is_not_overtaken_and_is_granted_alone)
{
    PmQuota quota;
    pm_quota_init(&quota, 10);
    assert_true(pm_quota_take(&quota, 4, 0));
    assert_false(pm_quota_take(&quota, 7, PM_MILLISECOND));
    assert_true(pm_quota_take(&quota, 1, 0));

    GThread *large = g_thread_new("large", take_too_much, &quota);
    while (!has_line(&quota))
        pm_sleep(PM_MILLISECOND);
    assert_false(pm_quota_take(&quota, 1, 0));
    pm_quota_give_back(&quota, 5);
    assert_non_null(g_thread_join(large));
    assert_int_equal(pm_quota_used(&quota), 15);
    pm_quota_deinit(&quota);
}
