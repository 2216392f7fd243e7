/* Profiles for a terminal. */
#pragma once

#include "profile/profile.h"

enum { PM_USUAL_TOP = 40 };

/* The `top` functions with the most time, as a table. */
void pm_profile_write_text(GString *out, const PmProfile *profile, guint top);

/* The call tree, the heaviest branch first, without the smallest branches. */
void pm_profile_write_tree(GString *out, const PmProfile *profile, gboolean inverted);

/* `summaries` holds PmExperimentSummary. */
void pm_summaries_write_text(GString *out, const GArray *summaries);

/* A line for each of the `top` largest groups. */
void pm_profile_write_groups(GString *out, const PmProfile *profile, PmGrouping grouping,
                             guint top);
