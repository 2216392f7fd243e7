/*
 * How much of each module the two sides can be compared by. An offset means something only within
 * one build, and a name only if every build would have shown it.
 */
#pragma once

#include "profile/profile.h"

typedef struct PmModules PmModules;

/* The profiles are of one pool, and must outlive the result. `frames` are their pm_profile_frames.
 */
PmModules *pm_modules_survey(const PmProfile *const profile[PM_SIDES],
                             GPtrArray *const frames[PM_SIDES]);
void pm_modules_destroy(PmModules *modules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmModules, pm_modules_destroy)

/* Whether pm_modules_common_frame changes any name, or leaves out any frame. */
gboolean pm_modules_differ(const PmModules *modules);

/*
 * What a side's frame is compared as: a frame of `pool`, or NULL if it is left out. Code that is
 * compared by module is "[module]", and has that for its `module` too.
 */
const PmFrame *pm_modules_common_frame(const PmModules *modules, int side, const PmFrame *frame,
                                       PmPool *pool);

/* Adds a sentence for each module that is compared by less than its names, and on what would help.
 */
void pm_modules_explain(const PmModules *modules, GPtrArray *sentences);
