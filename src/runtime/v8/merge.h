/* Puts JavaScript's frames in place of V8's in a finished walk. */
#pragma once

#include "runtime/v8/builtins.h"
#include "runtime/v8/code.h"
#include "runtime/v8/staging.h"

typedef struct {
    PmV8Builtins *builtins;
    PmV8Codes *codes;
    PmV8Staging *staging;
    GHashTable *glue;  /* for pm_v8_glue_classify */
    GArray *positions; /* PmPosition, of the last merge */
} PmV8Merger;

/* A merged site stands for `detail` of the merger's positions, from the index `address` on. */
void pm_v8_merge(PmV8Merger *merger, PmMerge *merge);
