#include "collector/backend_source.h"

static PmProfile *fetch(void *data, const PmQuery *query, PmPool *pool, GError **error)
{
    const PmBackendSource *selection = data;
    if (selection->pace)
        selection->pace(selection->data);
    return selection->backend->profile(selection->backend, selection->selector, query, pool, error);
}

static void name(void *data, PmProfile *const *profiles, guint count, PmPool *pool)
{
    pm_namer_name(((const PmBackendSource *)data)->namer, profiles, count, pool);
}

PmRangeSource pm_backend_source(PmBackendSource *selection)
{
    return (PmRangeSource){fetch, name, selection};
}
