/*
 * A collector's store on one or more ClickHouse servers. Each is a shard that has all the data of
 * some hosts, so sums from the shards add up, and the servers need not know of each other. Nothing
 * is remembered between calls. An answer comes from all shards, or is an error.
 */
#pragma once

#include "store/backend.h"

/* All but the URLs may be NULL. */
typedef struct {
    char **urls; /* their order decides which hosts a shard has */
    char *database, *user, *password_file, *ca_file;
} PmClickHouseSettings;

void pm_clickhouse_settings_deinit(PmClickHouseSettings *settings);

/* Creates or migrates the schema. A shard that is down, unless all are, gets that later. */
PmBackend *pm_backend_open_clickhouse(const PmClickHouseSettings *settings, GError **error);
