#include "render/diff_json.h"

#include "render/text/verdict.h"

#include <math.h>

/* A file of bare counts does not tell how many captures or processes they are from. */
static json_t *count_or_null(gint64 count)
{
    return count > 0 ? json_integer(count) : json_null();
}

/* To ten digits, past which the order of summing shows. */
static json_t *number(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return isfinite(value)
               ? json_real(g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.10g", value), NULL))
               : json_null();
}

static json_t *usage_to_json(const PmUsage *usage)
{
    json_t *object = pm_usage_is_empty(usage) ? json_null() : json_object();
    for (int i = 0; json_is_object(object) && i < PM_USAGE_FIGURE_COUNT; i++)
        json_object_set_new(object, pm_usage_figure_name(i), number(usage->figure[i]));
    return object;
}

static json_t *side_to_json(const PmDiff *diff, int side)
{
    const PmProfile *profile = diff->profile[side];
    g_autofree char *source = g_utf8_make_valid(diff->source[side], -1);
    return json_pack("{ss sI so so sI sI so}", "source", source, "samples",
                     (json_int_t)profile->samples, "captures", count_or_null(profile->captures),
                     "processes", count_or_null(profile->processes), "left_out",
                     (json_int_t)profile->left_out, "incomplete", (json_int_t)profile->incomplete,
                     "usage", usage_to_json(&profile->usage));
}

json_t *pm_change_to_json(const PmChange *change)
{
    double delta = pm_change_delta(change), margin = pm_change_margin(change);
    return json_pack("{so so so so so so}", "a", number(change->value[PM_SIDE_A]), "b",
                     number(change->value[PM_SIDE_B]), "delta", number(delta), "low",
                     number(delta - margin), "high", number(delta + margin), "significant",
                     isnan(margin) ? json_null() : json_boolean(change->significant));
}

static json_t *texts_to_json(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(array, json_string(texts->pdata[i]));
    return array;
}

static json_t *cost_to_json(const PmDiff *diff)
{
    if (!pm_diff_has_cost(diff))
        return json_null();
    json_t *cost = pm_change_to_json(&diff->cost.change);
    json_object_set_new(cost, "unit",
                        json_string(pm_values_names[pm_values_of_cost(diff->cost_basis)]));
    return cost;
}

json_t *pm_diff_to_json(const PmDiff *diff)
{
    json_t *functions = json_array(), *heap = json_object();
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        json_t *row = json_pack("{ss}", "name", function->name);
        json_object_update_new(row, pm_change_to_json(&function->total));
        json_object_update_new(row, json_pack("{sb so}", "cause", function->is_cause, "self",
                                              pm_change_to_json(&function->self)));
        json_array_append_new(functions, row);
    }
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT; i++)
        if (i < PM_HEAP_NATIVE_COUNT || !isnan(diff->heap[i].value[PM_SIDE_A]) ||
            !isnan(diff->heap[i].value[PM_SIDE_B]))
            json_object_set_new(heap, pm_heap_figure_name(i), pm_change_to_json(&diff->heap[i]));
    g_autofree char *verdict = pm_diff_verdict(diff);
    return json_pack("{si ss? ss ss ss so so so so so so so so so so}", "version", 1, "type",
                     pm_type_name(diff->profile[PM_SIDE_A]->type), "normalize",
                     pm_normalization_names[diff->normalization], "unit",
                     pm_values_names[pm_diff_values(diff)], "verdict", verdict, "total",
                     pm_change_to_json(&diff->total), "cost", cost_to_json(diff), "cores",
                     pm_change_to_json(&diff->cores.change), "detectable", number(diff->detectable),
                     "warnings", texts_to_json(diff->warnings), "notes", texts_to_json(diff->notes),
                     "a", side_to_json(diff, PM_SIDE_A), "b", side_to_json(diff, PM_SIDE_B), "heap",
                     heap, "functions", functions);
}
