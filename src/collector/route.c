#include "collector/route.h"

#include "collector/api.h"
#include "collector/monitor.h"
#include "collector/web.h"

gboolean pm_answer_json(PmAnswer *answer, json_t *document)
{
    g_autoptr(json_t) taken = document;
    if (taken)
        *answer = (PmAnswer){"application/json", pm_json_compact(taken)};
    return taken != NULL;
}

const PmRoute *pm_route_find(const char *path)
{
    const PmRoute *const tables[] = {pm_api_routes, pm_monitor_routes, pm_web_routes};
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const PmRoute *route = tables[i]; route->path; route++)
            if (g_str_equal(path, route->path))
                return route;
    return NULL;
}
