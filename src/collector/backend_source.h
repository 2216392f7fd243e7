/* A selection in the collector's store, as a source of profiles by range. */
#pragma once

#include "changes/range_source.h"
#include "naming/namer.h"
#include "store/backend.h"

typedef struct {
    PmBackend *backend;
    PmNamer *namer;
    const PmSelector *selector;
    void (*pace)(void *data); /* called before each query, unless it is NULL */
    void *data;
} PmBackendSource;

PmRangeSource pm_backend_source(PmBackendSource *selection);
