/* Gives the same code the same name on both sides of a diff. */
#pragma once

#include "diff/result.h"

/*
 * Where it must, this replaces the diff's profiles with copies that the diff owns. Those have
 * today's spellings (spellings.h), and no more of a module than can be compared (modules.h).
 */
void pm_common_names_apply(PmDiff *diff);
