#include "protocol/usage_json.h"

#include "base/error.h"
#include "profile/experiments.h"
#include "protocol/checks.h"

json_t *pm_usage_to_json(const PmUsage *usage, gboolean is_brief)
{
    json_t *object = json_object();
    for (int i = 0; i < PM_USAGE_FIGURE_COUNT; i++)
        if (!is_brief || usage->figure[i] != 0)
            json_object_set_new(object, pm_usage_figure_name(i), json_real(usage->figure[i]));
    return object;
}

static gboolean read_figures(const json_t *encoded, double most, PmUsage *usage, GError **error)
{
    for (int i = 0; i < PM_USAGE_FIGURE_COUNT; i++) {
        const json_t *figure = json_object_get(encoded, pm_usage_figure_name(i));
        usage->figure[i] = !figure || json_is_number(figure) ? json_number_value(figure) : -1;
        if (usage->figure[i] != 0 &&
            !pm_check_real(pm_usage_figure_name(i), usage->figure[i], PM_MIN_VALUE, most, error))
            return FALSE;
    }
    return TRUE;
}

gboolean pm_usage_from_json(const json_t *encoded, PmUsage *usage, GError **error)
{
    return read_figures(encoded, PM_MAX_VALUE, usage, error);
}

json_t *pm_usage_rows_to_json(const PmCapture *capture)
{
    json_t *rows = capture->usage->len > 0 ? json_array() : NULL;
    for (guint i = 0; i < capture->usage->len; i++) {
        const PmUsageRow *row = &g_array_index(capture->usage, PmUsageRow, i);
        json_t *object = pm_usage_to_json(&row->usage, TRUE);
        json_object_set_new(object, "experiments", pm_experiments_to_json(row->experiments));
        json_array_append_new(rows, object);
    }
    return rows;
}

gboolean pm_usage_rows_from_json(const json_t *encoded, PmPool *pool, PmCapture *capture,
                                 GError **error)
{
    if (encoded && (!json_is_array(encoded) || json_array_size(encoded) > PM_MAX_USAGE_ROWS))
        return pm_fail(error, PM_ERROR_INVALID, "'usage' must be a list of at most %d rows",
                       PM_MAX_USAGE_ROWS);
    for (size_t i = 0; i < json_array_size(encoded); i++) {
        const json_t *row = json_array_get(encoded, i);
        g_autofree char *set = pm_experiments_from_json(json_object_get(row, "experiments"), error);
        if (!set || !read_figures(row, PM_MAX_USAGE,
                                  pm_usage_row(capture->usage, pm_pool_text(pool, set)), error))
            return FALSE;
    }
    return TRUE;
}

gboolean pm_sample_check_cpu(const PmSample *sample, GError **error)
{
    if (sample->cpu == 0 && sample->count > 0)
        return TRUE;
    if (sample->state != PM_STATE_RUNNING || sample->cpu == 0)
        return pm_fail(error, PM_ERROR_INVALID,
                       "a sample's count must be at least 1, and only a running one has CPU time");
    return pm_check_real("a sample's CPU time", sample->cpu, PM_MIN_VALUE, PM_MAX_USAGE, error);
}
