/* Folded stacks: a line for each, with the functions root first, parted by ';', then a count. */
#pragma once

#include "profile/profile.h"

/* Lines are sorted. If samples have unequal weights, counts are scaled to show the weights. */
void pm_folded_write(GString *out, const PmProfile *profile, gboolean inverted);

/* What pt-pmp prints: a count, then the functions leaf first, with the highest count first. */
void pm_pt_pmp_write(GString *out, const PmProfile *profile);

gboolean pm_folded_is_comment(const char *line);

/* `text` is changed. Fails with PM_ERROR_NOT_FOUND if no line of it is a folded stack. */
PmProfile *pm_folded_read(char *text, PmType type, PmPool *pool, GError **error);
