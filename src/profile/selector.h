/* Which stored samples a reader wants. */
#pragma once

#include "base/json.h"

/* A sample matches if it is in every one of the experiments and has every one of the labels. */
typedef struct {
    char *experiments; /* a set: see experiments.h */
    json_t *labels;
} PmSelector;

/* Reads an experiment ID, or terms such as `experiment=B,host=web3`. */
PmSelector *pm_selector_parse(const char *text, GError **error);

void pm_selector_destroy(PmSelector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmSelector, pm_selector_destroy)
