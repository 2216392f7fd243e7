/* What a process's samples are filed under: its labels and its experiments. */
#pragma once

#include "profile/capture.h"
#include "settings/sampler_settings.h"

PmOrigin *pm_tags_origin(const PmSamplerSettings *settings, const PmProcess *process);

/* The set from the options and the environment, which holds for the life of a program. */
char *pm_tags_fixed_experiments(const PmSamplerSettings *settings, PmSpace *space);

/* Adds what the experiment files hold now. One that cannot be read is logged and passed over. */
void pm_tags_add_from_files(const PmSamplerSettings *settings, const PmProcess *process,
                            char **set);
