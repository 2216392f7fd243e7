#include "render/web/picture_data.h"

#include "profile/functions.h"
#include "render/text/verdict.h"
#include "render/web/page.h"
#include "render/web/picture_stacks.h"

#include <math.h>

static json_t *sentences(char *const *texts, guint count)
{
    json_t *array = json_array();
    for (guint i = 0; i < count; i++)
        json_array_append_new(array, pm_page_text(texts[i]));
    return array;
}

static json_t *change_to_json(const PmChange *change)
{
    json_t *array = json_pack("[ff]", change->value[PM_SIDE_A], change->value[PM_SIDE_B]);
    pm_picture_append_test(array, change);
    return array;
}

static json_t *heap_to_json(const PmDiff *diff)
{
    json_t *rows = json_array();
    for (int i = 0; i < PM_HEAP_FIGURE_COUNT && !diff->share_processes; i++)
        if (pm_diff_shows_figure(i) && !isnan(pm_change_delta(&diff->heap[i])))
            json_array_append_new(
                rows, json_pack("[so]", pm_heap_figure_title(i), change_to_json(&diff->heap[i])));
    return rows;
}

static json_t *causes_to_json(const PmDiff *diff, PmNameTable *names)
{
    json_t *causes = json_array();
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        if (function->is_cause)
            json_array_append_new(
                causes, json_pack("[ib]", (int)pm_name_table_number(names, function->name),
                                  pm_change_delta(pm_function_change(function)) > 0));
    }
    return causes;
}

static json_t *comparison_to_json(const PmDiff *diff, PmNameTable *names)
{
    g_autofree char *verdict = pm_diff_verdict(diff);
    g_auto(GStrv) lines = g_strsplit(verdict, "\n", -1);
    return json_pack(
        "{so so so ss so so so}", "sources", sentences((char *const *)diff->source, PM_SIDES),
        "verdict", sentences(lines, g_strv_length(lines)), "causes", causes_to_json(diff, names),
        "legend", pm_diff_legend(diff), "warnings",
        sentences((char **)diff->warnings->pdata, diff->warnings->len), "notes",
        sentences((char **)diff->notes->pdata, diff->notes->len), "heap", heap_to_json(diff));
}

static json_t *function_changes(const PmDiff *diff, PmNameTable *names)
{
    json_t *rows = json_array();
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        json_array_append_new(
            rows, json_pack("[ioo]", (int)pm_name_table_number(names, function->name),
                            change_to_json(&function->total), change_to_json(&function->self)));
    }
    return rows;
}

static json_t *function_shares(const PmProfile *profile, PmNameTable *names)
{
    json_t *rows = json_array();
    g_autoptr(GPtrArray) functions = pm_profile_functions(profile);
    for (guint i = 0; i < functions->len; i++) {
        const PmFunctionShare *function = functions->pdata[i];
        json_array_append_new(rows, json_pack("[i[f][f]]",
                                              (int)pm_name_table_number(names, function->name),
                                              function->total, function->self));
    }
    return rows;
}

json_t *pm_picture_to_json(const PmPicture *picture, gboolean with_functions)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    PmNameTable names = {numbers, json_array()};
    json_t *sides = json_array();
    for (int side = 0; side < (picture->diff ? PM_SIDES : 1); side++) {
        g_autofree char *basis = pm_profile_describe(pm_picture_side(picture, side));
        json_array_append_new(sides, json_string(basis));
    }
    json_t *data = json_pack("{so ss sb ss so so}", "title", pm_page_text(picture->title), "kind",
                             pm_picture_kind(picture), "inverted", picture->inverted, "unit",
                             pm_values_names[pm_picture_values(picture)], "sides", sides, "names",
                             names.texts);
    pm_picture_pack_stacks(picture, &names, data);
    if (picture->diff)
        json_object_set_new(data, "diff", comparison_to_json(picture->diff, &names));
    else if (picture->profile->type == PM_TYPE_HEAP)
        json_object_set_new(data, "bytes", json_real(picture->profile->value));
    if (with_functions)
        json_object_set_new(data, "functions",
                            picture->diff ? function_changes(picture->diff, &names)
                                          : function_shares(picture->profile, &names));
    return data;
}
