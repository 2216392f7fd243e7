#include "cli/backend_options.h"

#include "base/error.h"
#include "cli/values.h"
#include "store/sqlite/store.h"

#define AT(field) offsetof(PmBackendChoice, field)

const PmOption pm_backend_options[] = {
    {"db", "FILE", pm_parse_text, AT(db),
     "The store (default $PMPROF_DB, or the user's usual one)"},
    {"clickhouse", "URL", pm_parse_texts, AT(clickhouse.urls),
     "Use this ClickHouse server instead; repeat it for each shard, always in the same order"},
    {"clickhouse-database", "NAME", pm_parse_text, AT(clickhouse.database),
     "The database on each shard (default pmprof)"},
    {"clickhouse-user", "NAME", pm_parse_text, AT(clickhouse.user),
     "The user there (default 'default')"},
    {"clickhouse-password-file", "FILE", pm_parse_text, AT(clickhouse.password_file),
     "Holds the password (default: the value of $PMPROF_CLICKHOUSE_PASSWORD)"},
    {"clickhouse-ca-file", "FILE", pm_parse_text, AT(clickhouse.ca_file),
     "Trust these certificate authorities for https, and not the system's"},
    {0},
};

PmBackend *pm_backend_choice_open(const PmBackendChoice *choice, GError **error)
{
    const PmClickHouseSettings *clickhouse = &choice->clickhouse;
    if (clickhouse->urls && !choice->db)
        return pm_backend_open_clickhouse(clickhouse, error);
    if (clickhouse->urls || clickhouse->database || clickhouse->user || clickhouse->password_file ||
        clickhouse->ca_file) {
        pm_fail(error, PM_ERROR_USAGE, "%s",
                clickhouse->urls ? "give --db or --clickhouse, not both"
                                 : "the --clickhouse- options need --clickhouse URL");
        return NULL;
    }
    g_autofree char *db = pm_store_path(choice->db);
    return pm_backend_open_sqlite(db, error);
}

void pm_backend_choice_deinit(PmBackendChoice *choice)
{
    g_free(choice->db);
    pm_clickhouse_settings_deinit(&choice->clickhouse);
}
