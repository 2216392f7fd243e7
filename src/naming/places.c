#include "naming/places.h"

#include "profile/allocator_frames.h"
#include "profile/names.h"
#include "profile/restack.h"

static gboolean lacks_names(const PmFrame *frame)
{
    return !pm_frame_is_fully_named(frame) && !g_str_has_suffix(frame->function, PM_PLT_SUFFIX);
}

/* Where there are inlined calls, the debug information has been read. */
static gboolean stands_alone(const PmStack *stack, guint i)
{
    return !(stack->frames[i]->flags & PM_FRAME_INLINED) &&
           (i == 0 || !(stack->frames[i - 1]->flags & PM_FRAME_INLINED));
}

static void note_stack(PmPlaces *places, const PmStack *stack)
{
    for (guint i = 0; i < stack->depth; i++) {
        const PmFrame *frame = stack->frames[i];
        if (!frame->build_id || !stands_alone(stack, i) || !lacks_names(frame) ||
            !g_hash_table_insert(places->replacements, (void *)frame, NULL))
            continue;
        GPtrArray *frames = g_hash_table_lookup(places->by_build, frame->build_id);
        if (!frames)
            g_hash_table_insert(places->by_build, (void *)frame->build_id,
                                frames = g_ptr_array_new());
        g_ptr_array_add(frames, (void *)frame);
    }
}

static void free_list(void *list)
{
    if (list)
        g_ptr_array_unref(list);
}

void pm_places_init(PmPlaces *places, PmProfile *const *profiles, guint count, PmPool *pool)
{
    *places = (PmPlaces){g_hash_table_new_full(NULL, NULL, NULL, free_list),
                         g_hash_table_new_full(NULL, NULL, NULL, free_list), .pool = pool};
    for (guint i = 0; i < count; i++)
        for (guint j = 0; j < profiles[i]->entries->len; j++)
            note_stack(places, ((const PmEntry *)profiles[i]->entries->pdata[j])->stack);
}

void pm_places_deinit(PmPlaces *places)
{
    g_hash_table_unref(places->by_build);
    g_hash_table_unref(places->replacements);
}

gboolean pm_places_are_known(const GPtrArray *frames, const PmNameTable *names)
{
    for (guint i = 0; i < frames->len; i++)
        if (!pm_name_table_find(names, ((const PmFrame *)frames->pdata[i])->address))
            return FALSE;
    return TRUE;
}

/* What the host read from the binary itself stands where the debug file is silent, and for Go. */
static PmFrame improve(const PmFrame *stored, const PmCall *call, gboolean is_inlined)
{
    PmFrame frame = *stored;
    if (is_inlined) {
        frame.flags |= PM_FRAME_INLINED;
        frame.function = call->function ?: "[unknown]";
    } else if (call->function && !stored->file) {
        frame.function = call->function;
    }
    if (is_inlined || call->file) {
        frame.file = call->file;
        frame.line = call->line;
    }
    return frame;
}

void pm_places_name(PmPlaces *places, const GPtrArray *frames, const PmNameTable *names)
{
    for (guint i = 0; i < frames->len; i++) {
        const PmFrame *stored = frames->pdata[i];
        const PmCalls *found = pm_name_table_find(names, stored->address);
        GPtrArray *named = g_ptr_array_sized_new(found->count);
        for (guint j = 0; j < found->count; j++) {
            PmFrame frame = improve(stored, &found->calls[j], j + 1 < found->count);
            g_ptr_array_add(named, (void *)pm_pool_frame(places->pool, &frame));
        }
        g_hash_table_insert(places->replacements, (void *)stored, named);
        places->has_replacements = TRUE;
    }
}

typedef struct {
    const PmPlaces *places;
    GPtrArray *frames;
    GHashTable *allocator_verdicts; /* NULL but for a heap */
} Rewrite;

static const PmStack *rewrite_stack(const PmStack *stack, void *data)
{
    const Rewrite *rewrite = data;
    PmPool *pool = rewrite->places->pool;
    g_ptr_array_set_size(rewrite->frames, 0);
    for (guint i = 0; i < stack->depth; i++) {
        GPtrArray *named = g_hash_table_lookup(rewrite->places->replacements, stack->frames[i]);
        if (named && stands_alone(stack, i) &&
            rewrite->frames->len + named->len + (stack->depth - i - 1) <= PM_MAX_DEPTH)
            g_ptr_array_extend(rewrite->frames, named, NULL, NULL);
        else
            g_ptr_array_add(rewrite->frames,
                            named ? named->pdata[named->len - 1] : (void *)stack->frames[i]);
    }
    const PmStack *named = pm_pool_stack(pool, rewrite->frames, stack->complete);
    /* An allocator that is linked into a stripped program shows only now. */
    return named != stack && rewrite->allocator_verdicts
               ? pm_stack_without_allocator(named, rewrite->allocator_verdicts, pool)
               : named;
}

void pm_places_replace(const PmPlaces *places, PmProfile *profile)
{
    if (!places->has_replacements)
        return;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GHashTable) verdicts =
        profile->type == PM_TYPE_HEAP ? g_hash_table_new(NULL, NULL) : NULL;
    pm_profile_restack(profile, rewrite_stack, &(Rewrite){places, frames, verdicts});
}
