#include "symbols/deferred_names.h"

/* The stand-ins of one binary. */
typedef struct {
    PmBinary *binary;
    PmProcess *process; /* in whose root split DWARF is looked for */
    GPtrArray *frames;
} Pending;

struct PmDeferredNames {
    PmPool *pool;
    GHashTable *pending; /* by the binary */
    GHashTable *frames;  /* lists of frames, by their stand-in */
    GHashTable *stacks;  /* by the stack as it was captured */
};

static void pending_destroy(void *data)
{
    g_autofree Pending *pending = data;
    pm_binary_unref(pending->binary);
    pm_process_close(pending->process);
    g_ptr_array_unref(pending->frames);
}

PmDeferredNames *pm_deferred_names_create(PmPool *pool)
{
    PmDeferredNames *names = g_new(PmDeferredNames, 1);
    *names = (PmDeferredNames){
        pool, g_hash_table_new_full(NULL, NULL, NULL, pending_destroy),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        g_hash_table_new(NULL, NULL)};
    return names;
}

void pm_deferred_names_destroy(PmDeferredNames *names)
{
    g_hash_table_unref(names->pending);
    g_hash_table_unref(names->frames);
    g_hash_table_unref(names->stacks);
    g_free(names);
}

gboolean pm_deferred_names_admit(PmDeferredNames *names, PmBinary *binary, const PmProcess *process)
{
    if (!names || !pm_debug_info_is_large(pm_binary_debug_info(binary)))
        return FALSE;
    if (g_hash_table_contains(names->pending, binary))
        return TRUE;
    PmProcess *own = pm_process_open(process->pid, NULL);
    if (!own)
        return FALSE;
    Pending *pending = g_new(Pending, 1);
    *pending = (Pending){pm_binary_ref(binary), own, g_ptr_array_new()};
    return g_hash_table_insert(names->pending, binary, pending);
}

void pm_deferred_names_add(PmDeferredNames *names, PmBinary *binary, const PmFrame *frame)
{
    const Pending *pending = g_hash_table_lookup(names->pending, binary);
    if (!g_hash_table_contains(names->frames, frame))
        g_ptr_array_add(pending->frames, (void *)frame);
}

gboolean pm_deferred_names_are_pending(const PmDeferredNames *names)
{
    return g_hash_table_size(names->pending) > 0;
}

static GPtrArray *describe(PmPool *pool, const Pending *pending, const PmFrame *stand_in)
{
    g_autoptr(GArray) positions =
        pm_binary_describe(pending->binary, pending->process, stand_in->module, stand_in->address);
    PmPosition *outermost = &g_array_index(positions, PmPosition, positions->len - 1);
    outermost->function = outermost->function ?: g_strdup(stand_in->function);
    GPtrArray *frames = g_ptr_array_sized_new(positions->len);
    pm_position_list_to_frames(positions, *stand_in, pool, frames);
    return frames;
}

static gboolean resolve(void *binary G_GNUC_UNUSED, void *value, void *data)
{
    PmDeferredNames *names = data;
    const Pending *pending = value;
    /* A file that was written over has other code now, and may have shrunk under its mapping. */
    for (guint i = 0; i < pending->frames->len && pm_binary_is_intact(pending->binary); i++)
        g_hash_table_insert(names->frames, pending->frames->pdata[i],
                            describe(names->pool, pending, pending->frames->pdata[i]));
    return TRUE;
}

static const PmStack *complete(PmDeferredNames *names, const PmStack *stack)
{
    const PmStack *known = g_hash_table_lookup(names->stacks, stack);
    if (known)
        return known;
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(2 * stack->depth);
    for (guint i = 0; i < stack->depth; i++) {
        GPtrArray *full = g_hash_table_lookup(names->frames, stack->frames[i]);
        if (full)
            g_ptr_array_extend(frames, full, NULL, NULL);
        else
            g_ptr_array_add(frames, (void *)stack->frames[i]);
    }
    known = pm_pool_stack(names->pool, frames, stack->complete);
    g_hash_table_insert(names->stacks, (void *)stack, (void *)known);
    return known;
}

void pm_deferred_names_apply(PmDeferredNames *names, PmCapture *capture)
{
    g_hash_table_foreach_remove(names->pending, resolve, names);
    for (guint i = 0; g_hash_table_size(names->frames) > 0 && i < capture->samples->len; i++) {
        PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        sample->stack = complete(names, sample->stack);
    }
    if (g_hash_table_size(names->frames) == 0)
        return;
    for (guint i = 0; capture->waits && i < capture->waits->len; i++) {
        PmWait *wait = &g_array_index(capture->waits, PmWait, i);
        wait->holder_stack = wait->holder_stack ? complete(names, wait->holder_stack) : NULL;
    }
    for (guint i = 0; capture->lock_samples && i < capture->lock_samples->len; i++) {
        PmLockSample *sample = &g_array_index(capture->lock_samples, PmLockSample, i);
        sample->waiter = complete(names, sample->waiter);
        sample->holder = complete(names, sample->holder);
    }
}
