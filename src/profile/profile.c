#include "profile/profile.h"

#include "base/error.h"
#include "base/units.h"

const char *pm_type_name(PmType type)
{
    return type == PM_TYPE_CPU ? "cpu" : "wall";
}

gboolean pm_type_parse(const char *text, PmType *type, GError **error)
{
    for (*type = PM_TYPE_WALL; *type <= PM_TYPE_CPU; (*type)++)
        if (g_ascii_strcasecmp(text, pm_type_name(*type)) == 0)
            return TRUE;
    return pm_fail(error, PM_ERROR_USAGE, "'%s' is not a type: choose wall or cpu", text);
}

gboolean pm_type_includes(PmType type, PmState state)
{
    return type == PM_TYPE_WALL || state == PM_STATE_RUNNING;
}

static guint entry_hash(const void *key)
{
    const PmEntry *entry = key;
    return g_direct_hash(entry->stack) * 31 + g_direct_hash(entry->group);
}

static gboolean entry_equal(const void *left, const void *right)
{
    const PmEntry *a = left, *b = right;
    return a->stack == b->stack && a->group == b->group;
}

PmProfile *pm_profile_create(PmType type)
{
    PmProfile *profile = g_new0(PmProfile, 1);
    profile->type = type;
    profile->entries = g_ptr_array_new_with_free_func(g_free);
    profile->by_stack = g_hash_table_new(entry_hash, entry_equal);
    return profile;
}

void pm_profile_destroy(PmProfile *profile)
{
    g_hash_table_unref(profile->by_stack);
    g_ptr_array_unref(profile->entries);
    g_free(profile);
}

void pm_profile_add(PmProfile *profile, const PmEntry *addition)
{
    PmEntry *entry = g_hash_table_lookup(profile->by_stack, addition);
    if (!entry) {
        entry = g_new(PmEntry, 1);
        *entry = (PmEntry){.stack = addition->stack, .group = addition->group};
        g_ptr_array_add(profile->entries, entry);
        g_hash_table_add(profile->by_stack, entry);
    }
    entry->samples += addition->samples;
    entry->seconds += addition->seconds;
    profile->samples += addition->samples;
    profile->seconds += addition->seconds;
    if (!addition->stack->complete)
        profile->incomplete += addition->samples;
}

static const char *process_group(const PmOrigin *origin, PmPool *pool)
{
    g_autofree char *program = g_path_get_basename(origin->program);
    g_autofree char *name = g_strdup_printf("%s (%d)", program, origin->pid);
    return pm_pool_text(pool, name);
}

void pm_profile_add_capture(PmProfile *profile, const PmCapture *capture, PmGrouping grouping,
                            PmPool *pool)
{
    double seconds = pm_sample_seconds(capture->period, capture->weight);
    const char *process =
        grouping == PM_GROUP_PROCESS ? process_group(capture->origin, pool) : NULL;
    for (guint i = 0; i < capture->samples->len; i++) {
        const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        PmEntry entry = {sample->stack, grouping == PM_GROUP_THREAD ? sample->name : process,
                         sample->count, sample->count * seconds};
        if (pm_type_includes(profile->type, sample->state))
            pm_profile_add(profile, &entry);
        else
            profile->left_out += sample->count;
    }
    profile->captures++;
}

char *pm_profile_describe(const PmProfile *profile)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%ld %s sample%s from %ld capture%s", profile->samples,
                    pm_type_name(profile->type), pm_plural(profile->samples), profile->captures,
                    pm_plural(profile->captures));
    if (profile->processes > 1)
        g_string_append_printf(text, " of %ld processes", profile->processes);
    if (profile->incomplete > 0)
        g_string_append_printf(text, ", %ld incomplete", profile->incomplete);
    if (profile->left_out > 0)
        g_string_append_printf(text, "; %ld of waiting threads left out", profile->left_out);
    return g_string_free(text, FALSE);
}

void pm_entry_path(const PmEntry *entry, GPtrArray *names)
{
    g_ptr_array_set_size(names, 0);
    if (entry->group)
        g_ptr_array_add(names, (void *)entry->group);
    if (!entry->stack->complete)
        g_ptr_array_add(names, "[incomplete]");
    for (guint i = entry->stack->depth; i-- > 0;)
        g_ptr_array_add(names, (void *)entry->stack->frames[i]->function);
}
