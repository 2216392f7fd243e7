#include "profile/lines.h"

#include "base/text.h"

static void function_destroy(void *data)
{
    g_autofree PmFunctionLines *function = data;
    g_ptr_array_unref(function->lines);
}

static guint hash_function(const void *data)
{
    return g_direct_hash(((const PmFunctionLines *)data)->function);
}

static gboolean is_same_function(const void *left, const void *right)
{
    const PmFunctionLines *a = left, *b = right;
    return a->function == b->function && a->file == b->file && a->build_id == b->build_id;
}

/* Where a frame's samples go. */
typedef struct {
    PmFunctionLines *function;
    PmLineShare *line;
} Place;

static Place place_of(const PmFrame *frame, GHashTable *known, GPtrArray *functions)
{
    PmFunctionLines like = {frame->function, frame->file, frame->build_id};
    PmFunctionLines *function = g_hash_table_lookup(known, &like);
    if (!function) {
        like.lines = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(functions, function = g_memdup2(&like, sizeof like));
        g_hash_table_add(known, function);
    }
    GPtrArray *lines = function->lines;
    guint low = 0;
    for (guint high = lines->len; low < high;) {
        guint middle = (low + high) / 2;
        if (((const PmLineShare *)lines->pdata[middle])->line < frame->line)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == lines->len || ((const PmLineShare *)lines->pdata[low])->line != frame->line)
        g_ptr_array_insert(lines, (int)low,
                           g_memdup2(&(PmLineShare){frame->line}, sizeof(PmLineShare)));
    return (Place){function, lines->pdata[low]};
}

static void add_share(const Place *place, const PmEntry *entry, double share, gboolean is_leaf)
{
    place->function->total += place->function->last_seen_in != entry ? share : 0;
    place->line->total += place->line->last_seen_in != entry ? share : 0;
    place->line->self += is_leaf ? share : 0;
    place->function->last_seen_in = place->line->last_seen_in = entry;
}

static int compare_functions(const void *left, const void *right)
{
    const PmFunctionLines *a = *(PmFunctionLines *const *)left,
                          *b = *(PmFunctionLines *const *)right;
    return PM_COMPARE((float)b->total, (float)a->total) ?: g_strcmp0(a->function, b->function) ?: g_strcmp0(a->file, b->file) ?: g_strcmp0(a->build_id, b->build_id);
}

GPtrArray *pm_profile_lines(const PmProfile *profile, const char *function)
{
    GPtrArray *functions = g_ptr_array_new_with_free_func(function_destroy);
    g_autoptr(GHashTable) known = g_hash_table_new(hash_function, is_same_function);
    g_autoptr(GHashTable) places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        for (guint depth = 0; depth < entry->stack->depth; depth++) {
            const PmFrame *frame = entry->stack->frames[depth];
            if (function ? !g_str_equal(frame->function, function) : !frame->file)
                continue;
            Place *place = g_hash_table_lookup(places, frame);
            if (!place) {
                place = g_new(Place, 1);
                *place = place_of(frame, known, functions);
                g_hash_table_insert(places, (void *)frame, place);
            }
            add_share(place, entry, entry->value / profile->value, depth == 0);
        }
    }
    g_ptr_array_sort(functions, compare_functions);
    return functions;
}
