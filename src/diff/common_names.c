#include "diff/common_names.h"

#include "diff/modules.h"
#include "diff/spellings.h"

typedef struct {
    PmPool *pool;
    const PmSpellings *spellings;
    const PmModules *modules;
    int side;
} Renaming;

static const PmFrame *respell(const PmFrame *frame, void *data)
{
    const Renaming *renaming = data;
    g_autofree char *name = pm_spellings_function(renaming->spellings, frame);
    PmFrame copy = *frame;
    copy.function = name;
    return pm_pool_frame(renaming->pool, &copy);
}

static const PmFrame *generalize(const PmFrame *frame, void *data)
{
    const Renaming *renaming = data;
    return pm_modules_common_frame(renaming->modules, renaming->side, frame, renaming->pool);
}

/* Builds differ in how many calls they make within a module. */
static gboolean is_whole_module(const PmFrame *frame, void *data G_GNUC_UNUSED)
{
    return frame->function == frame->module;
}

static void replace_sides(PmDiff *diff, PmFrameMap *map, PmFrameTest *merges, Renaming renaming)
{
    renaming.pool = diff->pool = diff->pool ?: pm_pool_create();
    for (int side = 0; side < PM_SIDES; side++) {
        renaming.side = side;
        PmProfile *copy = pm_profile_map(diff->profile[side], diff->pool, map, merges, &renaming);
        g_clear_pointer(&diff->renamed[side], pm_profile_destroy);
        diff->profile[side] = diff->renamed[side] = copy;
    }
}

static gboolean has_old_spelling(const PmSpellings *spellings, const GPtrArray *frames)
{
    for (guint i = 0; i < frames->len; i++) {
        const PmFrame *frame = frames->pdata[i];
        g_autofree char *name = pm_spellings_function(spellings, frame);
        if (!g_str_equal(name, frame->function))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_places(const GPtrArray *frames)
{
    for (guint i = 0; i < frames->len; i++)
        if (((const PmFrame *)frames->pdata[i])->build_id)
            return TRUE;
    return FALSE;
}

static const char *largest_whole_module(const PmDiff *diff)
{
    double most = 0.05;
    const char *largest = NULL;
    g_autoptr(GHashTable) shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int side = 0; side < PM_SIDES; side++) {
        const PmProfile *profile = diff->profile[side];
        for (guint i = 0; i < profile->entries->len; i++) {
            const PmEntry *entry = profile->entries->pdata[i];
            if (entry->stack->depth == 0 || !is_whole_module(entry->stack->frames[0], NULL))
                continue;
            const char *name = entry->stack->frames[0]->function;
            double *share = g_hash_table_lookup(shares, name);
            if (!share)
                g_hash_table_insert(shares, (void *)name, share = g_new0(double, 1));
            *share += entry->value / profile->value / PM_SIDES;
            if (*share > most) {
                most = *share;
                largest = name;
            }
        }
    }
    return largest;
}

void pm_common_names_apply(PmDiff *diff)
{
    g_autoptr(GPtrArray) a = pm_profile_frames(diff->profile[PM_SIDE_A]);
    g_autoptr(GPtrArray) b = pm_profile_frames(diff->profile[PM_SIDE_B]);
    g_autoptr(PmSpellings) spellings = pm_spellings_create((GPtrArray *[]){a, b});
    if (has_old_spelling(spellings, a) || has_old_spelling(spellings, b)) {
        replace_sides(diff, respell, NULL, (Renaming){.spellings = spellings});
        g_ptr_array_unref(a);
        g_ptr_array_unref(b);
        a = pm_profile_frames(diff->profile[PM_SIDE_A]);
        b = pm_profile_frames(diff->profile[PM_SIDE_B]);
    }
    g_autoptr(PmModules) modules = pm_modules_survey(diff->profile, (GPtrArray *[]){a, b});
    pm_modules_explain(modules, diff->notes);
    if (pm_modules_differ(modules) || has_places(a) || has_places(b))
        replace_sides(diff, generalize, is_whole_module, (Renaming){.modules = modules});
    diff->largest_whole_module = largest_whole_module(diff);
}
