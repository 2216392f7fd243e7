/* --focus and --ignore in a diff. */
#pragma once

#include "diff/result.h"

/*
 * Changes the diff's profiles, which are given again here, before it is computed. The names are as
 * for pm_filter_init. CPU time is kept whole, since it is what requests and cores are counted
 * against. Other profiles lose what is ignored, so that an idle pool's size changes no share.
 */
gboolean pm_diff_narrow(PmDiff *diff, PmProfile *const profiles[PM_SIDES], const char *focus,
                        char *const *ignored, PmPool *pool, GError **error);
