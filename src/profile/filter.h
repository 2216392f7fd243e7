/* --focus and --ignore: keeping a part of a profile's stacks. */
#pragma once

#include "profile/profile.h"

/* The names are whole ones. "module@BUILD+0x1290" is that function of one build. */
typedef struct {
    const char
        *focus; /* only stacks that hold it, each from its outermost call of it on; or NULL */
    GPtrArray *ignored; /* no stack that holds one of these; owned */
} PmFilter;

/* Finds each function as pm_profile_find_function does, in any of the profiles. Both may be NULL.
 */
gboolean pm_filter_init(PmFilter *filter, PmProfile *const *profiles, guint count,
                        const char *focus, char *const *ignored, GError **error);
void pm_filter_deinit(PmFilter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmFilter, pm_filter_deinit)

static inline gboolean pm_filter_is_set(const PmFilter *filter)
{
    return filter->focus || filter->ignored->len > 0;
}

/* As "within parse, without malloc". */
char *pm_filter_describe(const PmFilter *filter);

/* Gives what is not kept a stack without frames, so that no total changes. */
void pm_filter_hide(const PmFilter *filter, PmProfile *profile, PmPool *pool);

static inline gboolean pm_entry_is_hidden(const PmEntry *entry)
{
    return entry->stack->depth == 0 && entry->stack->complete;
}

/* Takes it out, from the sample clusters too. The profile's CPU accounting goes with it. */
void pm_filter_apply(const PmFilter *filter, PmProfile *profile, PmPool *pool);
