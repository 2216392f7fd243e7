#include "profile/filter.h"

#include "base/error.h"
#include "profile/functions.h"
#include "profile/names.h"
#include "profile/restack.h"

#include <math.h>

/* A whole name on one side goes before a part of one on the other. */
static const char *find_in_any(PmProfile *const *profiles, guint count, const char *name,
                               GError **error)
{
    g_autoptr(GError) failure = NULL;
    const char *found = NULL;
    for (guint i = 0; i < count; i++) {
        g_autoptr(GError) problem = NULL;
        const char *own = pm_profile_find_function(profiles[i], name, &problem);
        if (g_strcmp0(own, name) == 0)
            return own;
        if (own && found && !g_str_equal(own, found))
            pm_fail(&problem, PM_ERROR_FAILED, "both %s and %s hold '%s'; give one", found, own,
                    name);
        found = found ?: own;
        if (problem && (!failure || pm_error_is(failure, PM_ERROR_NOT_FOUND))) {
            g_clear_error(&failure);
            failure = g_steal_pointer(&problem);
        }
    }
    if (found && (!failure || pm_error_is(failure, PM_ERROR_NOT_FOUND)))
        return found;
    g_propagate_error(error, g_steal_pointer(&failure));
    return NULL;
}

gboolean pm_filter_init(PmFilter *filter, PmProfile *const *profiles, guint count,
                        const char *focus, char *const *ignored, GError **error)
{
    *filter =
        (PmFilter){focus ? find_in_any(profiles, count, focus, error) : NULL, g_ptr_array_new()};
    if (focus && !filter->focus)
        return FALSE;
    for (; ignored && *ignored; ignored++) {
        const char *found = find_in_any(profiles, count, *ignored, error);
        if (!found)
            return FALSE;
        g_ptr_array_add(filter->ignored, (void *)found);
    }
    return TRUE;
}

void pm_filter_deinit(PmFilter *filter)
{
    g_clear_pointer(&filter->ignored, g_ptr_array_unref);
}

char *pm_filter_describe(const PmFilter *filter)
{
    GString *text = g_string_new(NULL);
    if (filter->focus)
        g_string_printf(text, "within %s", filter->focus);
    for (guint i = 0; i < filter->ignored->len; i++)
        g_string_append_printf(text, "%s%s",
                               i > 0           ? " or "
                               : filter->focus ? ", without "
                                               : "without ",
                               (const char *)filter->ignored->pdata[i]);
    return g_string_free(text, FALSE);
}

/* How deep the stack is up to its outermost call of the function; 0 if it has none. */
static guint depth_of(const PmStack *stack, const char *function)
{
    gboolean has_offset = pm_name_unnamed_offset(function) != NULL;
    for (guint depth = stack->depth; depth > 0; depth--) {
        const PmFrame *frame = stack->frames[depth - 1];
        g_autofree char *tagged =
            has_offset ? pm_name_with_build(frame->function, frame->build_id) : NULL;
        if (g_str_equal(frame->function, function) || g_strcmp0(tagged, function) == 0)
            return depth;
    }
    return 0;
}

typedef struct {
    const PmFilter *filter;
    PmPool *pool;
} Hiding;

static const PmStack *keep_part(const PmStack *stack, void *data)
{
    const Hiding *hiding = data;
    const PmFilter *filter = hiding->filter;
    for (guint i = 0; i < filter->ignored->len; i++)
        if (depth_of(stack, filter->ignored->pdata[i]) > 0)
            return pm_pool_stack(hiding->pool, NULL, TRUE);
    if (!filter->focus)
        return stack;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0, depth = depth_of(stack, filter->focus); i < depth; i++)
        g_ptr_array_add(frames, (void *)stack->frames[i]);
    return pm_pool_stack(hiding->pool, frames, TRUE);
}

void pm_filter_hide(const PmFilter *filter, PmProfile *profile, PmPool *pool)
{
    pm_profile_restack(profile, keep_part, &(Hiding){filter, pool});
    profile->caption = NULL;
}

void pm_filter_apply(const PmFilter *filter, PmProfile *profile, PmPool *pool)
{
    pm_filter_hide(filter, profile, pool);
    double all = profile->value;
    g_autoptr(GPtrArray) before = profile->entries;
    g_autofree guint *new_index = g_new(guint, before->len + 1);
    profile->entries = g_ptr_array_new_with_free_func(g_free);
    pm_profile_reindex(profile);
    profile->samples = profile->incomplete = 0;
    profile->value = profile->objects = 0;
    profile->usage = (PmUsage){0};
    for (guint i = 0; i < before->len; i++)
        new_index[i] = pm_entry_is_hidden(before->pdata[i])
                           ? G_MAXUINT
                           : pm_profile_add(profile, before->pdata[i])->index;
    PmSampleClusters *clusters = profile->sample_clusters;
    pm_sample_clusters_renumber(clusters, new_index, FALSE);
    /* The rest is taken to be spread over the captures as the whole was. */
    double part = all > 0 ? profile->value / all : 0;
    if (clusters) {
        clusters->sample_squares *= part;
        clusters->capture_squares =
            fmax(clusters->capture_squares * part * part, clusters->sample_squares);
    }
}
