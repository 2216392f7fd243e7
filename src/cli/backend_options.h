/* Which store a collector uses. */
#pragma once

#include "cli/options.h"
#include "store/clickhouse/backend.h"

typedef struct {
    char *db;
    PmClickHouseSettings clickhouse;
} PmBackendChoice;

extern const PmOption pm_backend_options[]; /* for a PmBackendChoice */

PmBackend *pm_backend_choice_open(const PmBackendChoice *choice, GError **error);
void pm_backend_choice_deinit(PmBackendChoice *choice);
