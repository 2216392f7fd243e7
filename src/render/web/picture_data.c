#include "render/web/picture_data.h"

#include "base/text.h"
#include "profile/filter.h"
#include "profile/functions.h"
#include "render/text/lines_report.h"
#include "render/text/verdict.h"
#include "render/web/page.h"

#include <math.h>

/* Numbers names in the order in which they are asked for. */
typedef struct {
    GHashTable *numbers; /* by the name's address in its pool */
    json_t *texts;
} NameTable;

typedef struct {
    PmEntry entry; /* with the amounts of all that have the same names */
    int side;
    guint start, length; /* among the frames of all stacks */
} Stack;

static guint number_of(NameTable *table, const char *name)
{
    void *number;
    if (!g_hash_table_lookup_extended(table->numbers, name, NULL, &number)) {
        number = GSIZE_TO_POINTER(json_array_size(table->texts));
        g_hash_table_insert(table->numbers, (void *)name, number);
        json_array_append_new(table->texts, pm_page_text(name));
    }
    return GPOINTER_TO_UINT(number);
}

/* The error of a change, as the two numbers that end a Change. */
static void append_test(json_t *array, const PmChange *change)
{
    enum { UNTESTED, NOISE, SIGNIFICANT };
    double margin = pm_change_margin(change);
    int outcome = change->is_tested ? NOISE : UNTESTED;
    json_array_append_new(array, isfinite(margin) ? json_real(margin) : json_null());
    json_array_append_new(array, json_integer(change->significant ? SIGNIFICANT : outcome));
}

static guint shared_length(const Stack *a, const Stack *b, const guint *frames)
{
    guint shared = 0;
    while (shared < MIN(a->length, b->length) &&
           frames[a->start + shared] == frames[b->start + shared])
        shared++;
    return shared;
}

static int compare_stacks(const void *left, const void *right, void *numbers)
{
    const Stack *a = left, *b = right;
    const guint *frames = numbers;
    guint shared = shared_length(a, b, frames);
    if (shared == MIN(a->length, b->length))
        return PM_COMPARE(a->length, b->length) ?: PM_COMPARE(a->side, b->side) ?: PM_COMPARE(!a->entry.group, !b->entry.group);
    return PM_COMPARE(frames[a->start + shared], frames[b->start + shared]);
}

/* A picture shows neither lines nor addresses. */
static void merge_alike(GArray *stacks, guint *frames)
{
    Stack *all = (Stack *)stacks->data;
    guint kept = 0;
    for (guint i = 0; i < stacks->len; i++) {
        if (kept == 0 || compare_stacks(&all[kept - 1], &all[i], frames) != 0) {
            all[kept++] = all[i];
            continue;
        }
        all[kept - 1].entry.samples += all[i].entry.samples;
        all[kept - 1].entry.value += all[i].entry.value;
        all[kept - 1].entry.objects += all[i].entry.objects;
    }
    g_array_set_size(stacks, kept);
}

/* Sorted, so that each has as much as can be in common with the one before. */
static GArray *list_stacks(const PmPicture *picture, NameTable *names, GArray *frames)
{
    GArray *stacks = g_array_new(FALSE, FALSE, sizeof(Stack));
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (int side = 0; side < PM_SIDES; side++) {
        const PmProfile *profile = pm_picture_side(picture, side);
        for (guint i = 0; profile && i < profile->entries->len; i++) {
            const PmEntry *entry = profile->entries->pdata[i];
            if (picture->diff && picture->diff->hides_stacks && pm_entry_is_hidden(entry))
                continue;
            pm_entry_path(entry, FALSE, path);
            g_array_append_val(stacks, ((Stack){*entry, side, frames->len, path->len}));
            for (guint depth = 0; depth < path->len; depth++) {
                guint number = number_of(names, path->pdata[depth]);
                g_array_append_val(frames, number);
            }
        }
    }
    g_array_sort_with_data(stacks, compare_stacks, frames->data);
    merge_alike(stacks, (guint *)frames->data);
    return stacks;
}

static void append_varint(GString *out, guint number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(out, (char)(number | 0x80));
    g_string_append_c(out, (char)number);
}

static json_t *pack(const PmPicture *picture, const GArray *stacks, const guint *frames)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    json_t *samples = json_array(), *values = json_array();
    json_int_t frame_count = 0;
    for (guint i = 0; i < stacks->len; i++) {
        const Stack *stack = &g_array_index(stacks, Stack, i);
        guint shared = i > 0 ? shared_length(stack - 1, stack, frames) : 0;
        append_varint(bytes, (guint)stack->side + (stack->entry.group ? 2 : 0));
        append_varint(bytes, stack->length);
        append_varint(bytes, shared);
        for (guint depth = shared; depth < stack->length; depth++)
            append_varint(bytes, frames[stack->start + depth]);
        frame_count += shared < stack->length ? stack->length : 0;
        json_array_append_new(samples, json_integer(stack->entry.samples));
        json_array_append_new(
            values, json_real(stack->entry.value * pm_picture_scale(picture, stack->side)));
    }
    g_autofree char *text = g_base64_encode((const guchar *)bytes->str, bytes->len);
    return json_pack("{ss sI so so}", "packed", text, "frames", frame_count, "samples", samples,
                     "values", values);
}

/* On the scale of the bytes beside them, so a diff's are those of one process. */
static json_t *list_objects(const PmPicture *picture, const GArray *stacks)
{
    json_t *objects = json_array();
    for (guint i = 0; i < stacks->len; i++) {
        const Stack *stack = &g_array_index(stacks, Stack, i);
        gint64 processes = picture->diff ? picture->diff->profile[stack->side]->processes : 1;
        json_array_append_new(objects, json_real(stack->entry.objects / (double)MAX(processes, 1)));
    }
    return objects;
}

static json_t *test_paths(const PmDiff *diff, const GArray *stacks, gboolean inverted)
{
    g_autoptr(PmTree) tree =
        pm_tree_build(diff->profile[PM_SIDE_A], diff->profile[PM_SIDE_B], inverted);
    g_autoptr(GHashTable) changes = pm_diff_paths(diff, tree);
    g_autofree guint8 *is_seen = g_new0(guint8, tree->nodes->len);
    json_t *tests = json_array();
    for (guint i = 0; i < stacks->len; i++) {
        const Stack *stack = &g_array_index(stacks, Stack, i);
        const PmNode *node = tree->leaves[stack->side]->pdata[stack->entry.index];
        for (; node && !is_seen[node->index]; node = node->parent) {
            is_seen[node->index] = TRUE;
            const PmChange *change = g_hash_table_lookup(changes, node);
            if (!change)
                continue;
            json_array_append_new(tests, json_integer(i));
            json_array_append_new(tests, json_integer(node->depth));
            append_test(tests, change);
        }
    }
    return tests;
}

/* The stacks are packed so that a browser takes in a hundred thousand at once. */
static void add_stacks(const PmPicture *picture, NameTable *names, json_t *data)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(GArray) stacks = list_stacks(picture, names, frames);
    json_object_set_new(data, "stacks", pack(picture, stacks, (const guint *)frames->data));
    if (pm_picture_side(picture, PM_SIDE_A)->type == PM_TYPE_HEAP)
        json_object_set_new(data, "objects", list_objects(picture, stacks));
    if (picture->diff)
        json_object_set_new(data, "paths",
                            json_pack("{so so}", "plain", test_paths(picture->diff, stacks, FALSE),
                                      "inverted", test_paths(picture->diff, stacks, TRUE)));
}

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
    append_test(array, change);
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

static json_t *causes_to_json(const PmDiff *diff, NameTable *names)
{
    json_t *causes = json_array();
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        if (function->is_cause)
            json_array_append_new(causes,
                                  json_pack("[ib]", (int)number_of(names, function->name),
                                            pm_change_delta(pm_function_change(function)) > 0));
    }
    return causes;
}

static json_t *comparison_to_json(const PmDiff *diff, NameTable *names)
{
    g_autofree char *verdict = pm_diff_verdict(diff);
    g_auto(GStrv) lines = g_strsplit(verdict, "\n", -1);
    return json_pack(
        "{so so si so ss so so so}", "sources", sentences((char *const *)diff->source, PM_SIDES),
        "verdict", sentences(lines, g_strv_length(lines)), "opening",
        (int)pm_diff_verdict_opening(diff), "causes", causes_to_json(diff, names), "legend",
        pm_diff_legend(diff), "warnings",
        sentences((char **)diff->warnings->pdata, diff->warnings->len), "notes",
        sentences((char **)diff->notes->pdata, diff->notes->len), "heap", heap_to_json(diff));
}

static json_t *function_changes(const PmDiff *diff, NameTable *names)
{
    json_t *rows = json_array();
    for (guint i = 0; i < diff->functions->len; i++) {
        const PmFunctionChange *function = diff->functions->pdata[i];
        json_array_append_new(rows, json_pack("[ioo]", (int)number_of(names, function->name),
                                              change_to_json(&function->total),
                                              change_to_json(&function->self)));
    }
    return rows;
}

static json_t *function_shares(const PmProfile *profile, NameTable *names)
{
    json_t *rows = json_array();
    g_autoptr(GPtrArray) functions = pm_profile_functions(profile);
    for (guint i = 0; i < functions->len; i++) {
        const PmFunctionShare *function = functions->pdata[i];
        json_array_append_new(rows, json_pack("[i[f][f]]", (int)number_of(names, function->name),
                                              function->total, function->self));
    }
    return rows;
}

static json_t *function_lines(const PmPicture *picture, NameTable *names)
{
    enum { MOST_FUNCTIONS = 1000 };
    json_t *rows = json_array();
    g_autoptr(PmSourceFiles) files =
        picture->source_dirs ? pm_source_files_create(picture->source_dirs) : NULL;
    g_autoptr(GPtrArray) parts = pm_profile_lines(picture->profile, NULL);
    for (guint i = 0; i < MIN(parts->len, MOST_FUNCTIONS); i++) {
        const PmFunctionLines *part = parts->pdata[i];
        json_t *row = pm_lines_to_json(part, files);
        json_object_set_new(row, "name", json_integer(number_of(names, part->function)));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *time_unit_to_json(const PmDiff *diff)
{
    PmDiffUnit unit = pm_diff_unit(pm_diff_values(diff), &diff->total);
    return json_pack("[fs]", unit.scale, unit.value);
}

static json_t *encode(const PmPicture *picture, gboolean with_functions)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    NameTable names = {numbers, json_array()};
    json_t *sides = json_array();
    for (int side = 0; side < (picture->diff ? PM_SIDES : 1); side++) {
        g_autofree char *basis = pm_profile_describe(pm_picture_side(picture, side));
        json_array_append_new(sides, json_string(basis));
    }
    json_t *data = json_pack("{so ss sb ss so so}", "title", pm_page_text(picture->title), "kind",
                             pm_picture_kind(picture), "inverted", picture->inverted, "unit",
                             pm_values_names[pm_picture_values(picture)], "sides", sides, "names",
                             names.texts);
    add_stacks(picture, &names, data);
    if (picture->period)
        json_object_set_new(data, "period", json_string(picture->period));
    if (picture->diff && pm_diff_values(picture->diff) > PM_VALUES_BYTES)
        json_object_set_new(data, "time_unit", time_unit_to_json(picture->diff));
    if (picture->diff)
        json_object_set_new(data, "diff", comparison_to_json(picture->diff, &names));
    else if (picture->profile->type == PM_TYPE_HEAP)
        json_object_set_new(data, "bytes", json_real(picture->profile->value));
    if (with_functions)
        json_object_set_new(data, "functions",
                            picture->diff ? function_changes(picture->diff, &names)
                                          : function_shares(picture->profile, &names));
    if (with_functions && !picture->diff)
        json_object_set_new(data, "lines", function_lines(picture, &names));
    return data;
}

json_t *pm_picture_to_json(const PmPicture *picture, gboolean with_functions)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) apart =
        picture->diff ? NULL : pm_profile_with_builds_apart(picture->profile, pool);
    PmPicture shown = *picture;
    shown.profile = apart ?: picture->profile;
    return encode(&shown, with_functions);
}
