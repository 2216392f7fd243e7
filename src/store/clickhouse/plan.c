#include "store/clickhouse/plan.h"

#include "profile/service_aggregate.h"
#include "store/clickhouse/profile_sql.h"

/* Every service is among the crowds until all shards have answered. */
static void take_service(const PmChRow *row, void *data)
{
    enum { SERVICE, PROCESSES, LAST_WITNESS, HOSTS, MOST_FIGURES, HAS_MIXED };
    PmChPlan *plan = data;
    void *service = GSIZE_TO_POINTER(pm_ch_integer(row, SERVICE));
    PmCrowdPlan *crowd = g_hash_table_lookup(plan->crowds, service);
    if (!crowd) {
        crowd = g_memdup2(&(PmCrowdPlan){pm_ch_integer(row, SERVICE), G_MAXINT64}, sizeof *crowd);
        g_hash_table_insert(plan->crowds, service, crowd);
    }
    crowd->processes += pm_ch_integer(row, PROCESSES);
    crowd->hosts += pm_ch_integer(row, HOSTS);
    crowd->last_witness = MIN(crowd->last_witness, pm_ch_integer(row, LAST_WITNESS));
    plan->has_mixed |= pm_ch_integer(row, HAS_MIXED) != 0;
    if (pm_ch_integer(row, MOST_FIGURES) > PM_HEAP_NATIVE_COUNT)
        plan->figures = PM_HEAP_FIGURE_COUNT;
}

static void keep_crowds(GHashTable *services, PmCrowds crowds)
{
    guint count = g_hash_table_size(services);
    GHashTableIter next;
    g_hash_table_iter_init(&next, services);
    for (PmCrowdPlan *crowd; g_hash_table_iter_next(&next, NULL, (void **)&crowd);) {
        crowd->is_lean = pm_crowds_are_lean(crowds, count, crowd->hosts);
        if (!pm_service_is_crowd(crowd->processes, crowd->hosts))
            g_hash_table_iter_remove(&next);
    }
}

gboolean pm_ch_plan(PmSurvey *survey, const PmSelector *selector, const PmQuery *query,
                    PmChPlan *plan, GError **error)
{
    *plan = (PmChPlan){g_hash_table_new_full(NULL, NULL, NULL, g_free), PM_HEAP_NATIVE_COUNT};
    /* Only crowds are worth a query. Without them, the plan allows for whatever may be there. */
    if (!query->with_spread || query->crowds == PM_CROWDS_NONE) {
        plan->figures = query->with_spread ? PM_HEAP_FIGURE_COUNT : plan->figures;
        plan->has_mixed = *selector->experiments && query->type != PM_TYPE_HEAP;
        return TRUE;
    }
    g_autoptr(GString) sql = pm_ch_plan_query(selector, query);
    if (!pm_survey_ask(survey, sql->str, take_service, plan, error))
        return FALSE;
    keep_crowds(plan->crowds, query->crowds);
    return TRUE;
}

void pm_ch_plan_deinit(PmChPlan *plan)
{
    g_clear_pointer(&plan->crowds, g_hash_table_unref);
}
