#include "store/clickhouse/plan.h"

#include "profile/service_aggregate.h"

/* Every service is among the aggregates until all shards have answered. */
static void take_service(const PmChRow *row, void *data)
{
    enum { SERVICE, PROCESSES, LAST_SAMPLED_PROCESS, HOSTS, MOST_FIGURES, HAS_MIXED };
    PmChPlan *plan = data;
    void *service = GSIZE_TO_POINTER(pm_ch_integer(row, SERVICE));
    PmChAggregate *aggregate = g_hash_table_lookup(plan->aggregates, service);
    if (!aggregate) {
        aggregate =
            g_memdup2(&(PmChAggregate){pm_ch_integer(row, SERVICE), G_MAXINT64}, sizeof *aggregate);
        g_hash_table_insert(plan->aggregates, service, aggregate);
    }
    aggregate->processes += pm_ch_integer(row, PROCESSES);
    aggregate->hosts += pm_ch_integer(row, HOSTS);
    aggregate->last_sampled_process =
        MIN(aggregate->last_sampled_process, pm_ch_integer(row, LAST_SAMPLED_PROCESS));
    plan->has_mixed |= pm_ch_integer(row, HAS_MIXED) != 0;
    if (pm_ch_integer(row, MOST_FIGURES) > PM_HEAP_NATIVE_COUNT)
        plan->figures = PM_HEAP_FIGURE_COUNT;
}

static void keep_aggregates(GHashTable *services, PmAggregates aggregates)
{
    guint count = g_hash_table_size(services);
    GHashTableIter next;
    g_hash_table_iter_init(&next, services);
    for (PmChAggregate *aggregate; g_hash_table_iter_next(&next, NULL, (void **)&aggregate);) {
        aggregate->is_lean = pm_aggregates_are_lean(aggregates, count, aggregate->hosts);
        if (!pm_service_is_aggregated(aggregate->processes, aggregate->hosts))
            g_hash_table_iter_remove(&next);
    }
}

gboolean pm_ch_plan(PmChFanOut *fan_out, const PmSelector *selector, const PmQuery *query,
                    PmChPlan *plan, GError **error)
{
    *plan = (PmChPlan){g_hash_table_new_full(NULL, NULL, NULL, g_free), PM_HEAP_NATIVE_COUNT};
    /* Only aggregates are worth a query. Without them, the plan allows for whatever may be there.
     */
    if (!query->with_sample_clusters || query->aggregates == PM_AGGREGATES_NONE) {
        plan->figures = query->with_sample_clusters ? PM_HEAP_FIGURE_COUNT : plan->figures;
        plan->has_mixed = *selector->experiments && query->type != PM_TYPE_HEAP;
        return TRUE;
    }
    g_autoptr(GString) sql = pm_ch_plan_query(selector, query);
    if (!pm_ch_fan_out_ask(fan_out, sql->str, take_service, plan, error))
        return FALSE;
    keep_aggregates(plan->aggregates, query->aggregates);
    return TRUE;
}

void pm_ch_plan_deinit(PmChPlan *plan)
{
    g_clear_pointer(&plan->aggregates, g_hash_table_unref);
}
