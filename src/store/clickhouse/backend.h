/*
 * A collector's store on one ClickHouse server, or on a cluster whose replicated tables lie under
 * Distributed ones. An answer is of the whole store, or is an error.
 */
#pragma once

#include "store/backend.h"

/* All but the URLs may be NULL. */
typedef struct {
    char **urls; /* one server, or entry points to the cluster */
    char *cluster, *database, *user, *password_file, *ca_file;
    char **import_urls; /* for pm_ch_import */
    char *import_database;
} PmClickHouseSettings;

#define PM_CH_USUAL_DATABASE "pmprof"

void pm_clickhouse_settings_deinit(PmClickHouseSettings *settings);

/* Creates or migrates the schema. One entry point that is up will do. */
PmBackend *pm_backend_open_clickhouse(const PmClickHouseSettings *settings, GError **error);
