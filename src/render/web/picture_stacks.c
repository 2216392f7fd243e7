#include "render/web/picture_stacks.h"

#include "base/text.h"
#include "render/web/page.h"

#include <math.h>

typedef struct {
    const PmEntry *entry;
    int side;
    guint start, length; /* among the frames of all stacks */
} Stack;

guint pm_name_table_number(PmNameTable *table, const char *name)
{
    void *number;
    if (!g_hash_table_lookup_extended(table->numbers, name, NULL, &number)) {
        number = GSIZE_TO_POINTER(json_array_size(table->texts));
        g_hash_table_insert(table->numbers, (void *)name, number);
        json_array_append_new(table->texts, pm_page_text(name));
    }
    return GPOINTER_TO_UINT(number);
}

void pm_picture_append_test(json_t *array, const PmChange *change)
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
        return PM_COMPARE(a->length, b->length);
    return PM_COMPARE(frames[a->start + shared], frames[b->start + shared]);
}

/* Sorted, so that each has as much as can be in common with the one before. */
static GArray *list_stacks(const PmPicture *picture, PmNameTable *names, GArray *frames)
{
    GArray *stacks = g_array_new(FALSE, FALSE, sizeof(Stack));
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    for (int side = 0; side < PM_SIDES; side++) {
        const PmProfile *profile = pm_picture_side(picture, side);
        for (guint i = 0; profile && i < profile->entries->len; i++) {
            const PmEntry *entry = profile->entries->pdata[i];
            pm_entry_path(entry, FALSE, path);
            g_array_append_val(stacks, ((Stack){entry, side, frames->len, path->len}));
            for (guint depth = 0; depth < path->len; depth++) {
                guint number = pm_name_table_number(names, path->pdata[depth]);
                g_array_append_val(frames, number);
            }
        }
    }
    g_array_sort_with_data(stacks, compare_stacks, frames->data);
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
        append_varint(bytes, (guint)stack->side + (stack->entry->group ? 2 : 0));
        append_varint(bytes, stack->length);
        append_varint(bytes, shared);
        for (guint depth = shared; depth < stack->length; depth++)
            append_varint(bytes, frames[stack->start + depth]);
        frame_count += shared < stack->length ? stack->length : 0;
        json_array_append_new(samples, json_integer(stack->entry->samples));
        json_array_append_new(
            values, json_real(stack->entry->value * pm_picture_scale(picture, stack->side)));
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
        json_array_append_new(objects,
                              json_real(stack->entry->objects / (double)MAX(processes, 1)));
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
        const PmNode *node = tree->leaves[stack->side]->pdata[stack->entry->index];
        for (; node && !is_seen[node->index]; node = node->parent) {
            is_seen[node->index] = TRUE;
            const PmChange *change = g_hash_table_lookup(changes, node);
            if (!change)
                continue;
            json_array_append_new(tests, json_integer(i));
            json_array_append_new(tests, json_integer(node->depth));
            pm_picture_append_test(tests, change);
        }
    }
    return tests;
}

void pm_picture_pack_stacks(const PmPicture *picture, PmNameTable *names, json_t *data)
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
