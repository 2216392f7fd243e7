#include "cli/backend_options.h"

#include "cli/values.h"
#include "store/store.h"

#define AT(field) offsetof(PmBackendChoice, field)

const PmOption pm_backend_options[] = {
    {"db", "FILE", pm_parse_text, AT(db),
     "The store (default $PMPROF_DB, or the user's usual one)"},
    {0},
};

PmBackend *pm_backend_choice_open(const PmBackendChoice *choice, GError **error)
{
    g_autofree char *db = pm_store_path(choice->db);
    return pm_backend_open_sqlite(db, error);
}

void pm_backend_choice_deinit(PmBackendChoice *choice)
{
    g_free(choice->db);
}
