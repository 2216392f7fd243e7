#include "diff/narrow.h"

#include "base/error.h"
#include "profile/filter.h"

gboolean pm_diff_narrow(PmDiff *diff, PmProfile *const profiles[PM_SIDES], const char *focus,
                        char *const *ignored, PmPool *pool, GError **error)
{
    g_auto(PmFilter) filter = {0};
    if (!pm_filter_init(&filter, profiles, PM_SIDES, focus, ignored, error))
        return FALSE;
    if (!pm_filter_is_set(&filter))
        return TRUE;
    gboolean is_cpu = profiles[PM_SIDE_A]->type == PM_TYPE_CPU;
    diff->hides_stacks = filter.focus || is_cpu;
    for (int side = 0; side < PM_SIDES; side++) {
        PmProfile *profile = profiles[side];
        if (!is_cpu && ignored)
            pm_filter_apply(&(PmFilter){NULL, filter.ignored}, profile, pool);
        if (profile->samples == 0 && !pm_type_is_of_locks(profile->type))
            return pm_fail(error, PM_ERROR_NOT_FOUND, "no stack of %s is left", diff->source[side]);
        if (diff->hides_stacks)
            pm_filter_hide(&filter, profile, pool);
    }
    g_autofree char *description = pm_filter_describe(&filter);
    diff->filter = pm_pool_text(pool, description);
    return TRUE;
}
