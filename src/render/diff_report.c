#include "render/diff_report.h"

#include "base/text.h"

#include <math.h>

static void write_side(GString *out, const PmDiff *diff, int side)
{
    g_autofree char *source = pm_text_inert(diff->source[side]);
    g_autofree char *basis = pm_profile_describe(diff->profile[side]);
    g_string_append_printf(out, "%c = %s: %s\n", "AB"[side], source, basis);
}

static void write_change(GString *out, const PmChange *change)
{
    /* Adding zero turns -0.0 into 0.0. */
    double points = round(1000 * pm_change_delta(change)) / 10 + 0.0;
    g_string_append_printf(out, "%6.1f%% %6.1f%% %+7.1f  ", 100 * change->share[PM_SIDE_A],
                           100 * change->share[PM_SIDE_B], points);
}

void pm_diff_write_text(GString *out, const PmDiff *diff, guint top)
{
    write_side(out, diff, PM_SIDE_A);
    write_side(out, diff, PM_SIDE_B);
    g_string_append_printf(out, "\n%7s %7s %7s  %7s %7s %7s  %s\n", "total A", "total B", "change",
                           "self A", "self B", "change", "function");
    for (guint i = 0; i < MIN(diff->functions->len, top); i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        write_change(out, &function->total);
        write_change(out, &function->self);
        pm_text_append_inert(out, function->name);
        g_string_append_c(out, '\n');
    }
    if (diff->functions->len > top)
        g_string_append_printf(out, "and %u more (--top)\n", diff->functions->len - top);
    g_string_append(out, "\nChanges are in percentage points, and are not tested against noise.\n");
}

static json_t *side_to_json(const PmDiff *diff, int side)
{
    const PmProfile *profile = diff->profile[side];
    g_autofree char *source = g_utf8_make_valid(diff->source[side], -1);
    return json_pack("{ss sI sI sI sI sI}", "source", source, "samples",
                     (json_int_t)profile->samples, "captures", (json_int_t)profile->captures,
                     "processes", (json_int_t)profile->processes, "left_out",
                     (json_int_t)profile->left_out, "incomplete", (json_int_t)profile->incomplete);
}

static json_t *change_to_json(const PmChange *change)
{
    return json_pack("{sf sf sf sn sn sn}", "a", change->share[PM_SIDE_A], "b",
                     change->share[PM_SIDE_B], "delta", pm_change_delta(change), "low", "high",
                     "significant");
}

json_t *pm_diff_to_json(const PmDiff *diff)
{
    json_t *functions = json_array();
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        json_t *row = json_pack("{ss}", "name", function->name);
        json_object_update_new(row, change_to_json(&function->total));
        json_object_set_new(row, "self", change_to_json(&function->self));
        json_array_append_new(functions, row);
    }
    return json_pack(
        "{si ss so so so}", "version", 1, "type", pm_type_name(diff->profile[PM_SIDE_A]->type), "a",
        side_to_json(diff, PM_SIDE_A), "b", side_to_json(diff, PM_SIDE_B), "functions", functions);
}
