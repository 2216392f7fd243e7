/*
 * Some files give weights, such as cycles or nanoseconds, and not how many samples they rest on. A
 * diff must know, or their size alone would make every difference significant.
 */
#pragma once

#include "profile/profile.h"

/* Where the values, which were read as counts, are no counts, estimates each entry's samples. */
void pm_samples_check_counts(PmProfile *profile);

/* Estimates them for values in seconds. `period` is what the file states, or 0. */
void pm_samples_infer_from_time(PmProfile *profile, double period);
