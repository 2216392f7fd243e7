#include "profile/lock_samples.h"

#include <string.h>

/* Code that takes a lock for its caller. */
static gboolean is_locking_code(const PmFrame *frame)
{
    static const char *const modules[] = {"libc.",   "libc-",  "libpthread", "libstdc++",
                                          "libc++.", "libjvm", "ld-musl",    NULL};
    static const char *const functions[] = {
        "std::*",     "<std::*",    "__*",          "pthread_*",   "futex_*",
        "lll_*",      "runtime.*",  "*_lock",       "*::lock",     "*::Lock*",
        "*_rdlock",   "*_wrlock",   "parking_lot*", "lock_api::*", "*::wait_and_lock",
        "*::rd_wait", "*::wr_wait", "syscall",      NULL};
    g_autofree char *file = g_path_get_basename(frame->module ?: "");
    for (const char *const *module = modules; *module; module++)
        if (g_str_has_prefix(file, *module))
            return TRUE;
    for (const char *const *function = functions; *function; function++)
        if (g_pattern_match_simple(*function, frame->function))
            return TRUE;
    return FALSE;
}

/* Compiled code has its inlined calls only with debug information, which a host may lack. */
static const char *call_site_of(const PmStack *stack)
{
    for (guint i = 0; i < stack->depth; i++) {
        const PmFrame *frame = stack->frames[i];
        guint unfit = PM_FRAME_KERNEL | (frame->runtime ? 0 : PM_FRAME_INLINED);
        if (!(frame->flags & unfit) && !is_locking_code(frame))
            return frame->function;
    }
    return NULL;
}

static const PmFrame *root_of(const PmWait *wait, const PmStack *waiter, PmPool *pool)
{
    const char *title = pm_wait_kind_title(wait->kind);
    const char *site = wait->name || wait->kind == PM_WAIT_GIL ? NULL : call_site_of(waiter);
    g_autofree char *name = wait->name ? g_strdup_printf("[%s %s]", title, wait->name)
                            : site     ? g_strdup_printf("[%s in %s]", title, site)
                                       : g_strdup_printf("[%s]", title);
    return pm_pool_frame(pool, &(PmFrame){name});
}

/* The lock must be the root of an incomplete stack too. */
static const PmStack *with_root(const PmStack *stack, const PmFrame *root, PmPool *pool)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(stack->depth + 2);
    guint depth = MIN(stack->depth, PM_MAX_DEPTH - 2);
    for (guint i = 0; i < depth; i++)
        g_ptr_array_add(frames, (void *)stack->frames[i]);
    if (!stack->complete || depth < stack->depth)
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &(PmFrame){PM_INCOMPLETE}));
    g_ptr_array_add(frames, (void *)root);
    return pm_pool_stack(pool, frames, TRUE);
}

/* Many waiters are mostly alike. It has no padding. */
typedef struct {
    struct {
        const PmStack *waiter, *holder;
        const char *name;
        gint32 kind, has_holder_exited;
    } key;
    const PmStack *waiter, *holder;
} Rooted;

static guint hash_rooted(const void *data)
{
    const Rooted *rooted = data;
    return g_direct_hash(rooted->key.waiter) ^ 31 * g_direct_hash(rooted->key.name) ^
           g_direct_hash(rooted->key.holder) >> 3;
}

static gboolean are_rooted_alike(const void *a, const void *b)
{
    return memcmp(&((const Rooted *)a)->key, &((const Rooted *)b)->key, sizeof((Rooted){0}.key)) ==
           0;
}

static const Rooted *add_roots(GHashTable *known, const PmWait *wait, const PmStack *waiter,
                               PmPool *pool)
{
    Rooted rooted = {{waiter, wait->holder_stack, wait->name, wait->kind, wait->has_holder_exited}};
    Rooted *found = g_hash_table_lookup(known, &rooted);
    if (found)
        return found;
    const PmFrame *root = root_of(wait, waiter, pool);
    const PmFrame *stand_in = pm_pool_frame(
        pool, &(PmFrame){wait->has_holder_exited ? PM_EXITED_HOLDER : PM_UNKNOWN_HOLDER});
    rooted.waiter = with_root(waiter, root, pool);
    rooted.holder = with_root(wait->holder_stack ?: &(PmStack){&stand_in, 1, TRUE}, root, pool);
    g_hash_table_add(known, found = g_memdup2(&rooted, sizeof rooted));
    return found;
}

void pm_lock_samples_derive(PmCapture *capture, PmPool *pool)
{
    capture->lock_samples = g_array_new(FALSE, FALSE, sizeof(PmLockSample));
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(hash_rooted, are_rooted_alike, g_free, NULL);
    const PmWait *wait = (const PmWait *)capture->waits->data;
    for (guint i = 0, left = capture->waits->len; i < capture->samples->len && left > 0; i++) {
        const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        if (sample->tid != wait->tid)
            continue;
        if (pm_wait_is_for_lock(wait->kind)) {
            const Rooted *rooted = add_roots(known, wait, sample->stack, pool);
            PmLockSample waiter = {wait->kind,        sample->name,   sample->experiments,
                                   rooted->waiter,    rooted->holder, 1,
                                   wait->deadlock > 0};
            g_array_append_val(capture->lock_samples, waiter);
        }
        wait++;
        left--;
    }
}

GArray *pm_lock_samples_as_threads(const PmCapture *capture, gboolean of_holders)
{
    GArray *samples = g_array_sized_new(FALSE, FALSE, sizeof(PmSample), capture->lock_samples->len);
    for (guint i = 0; i < capture->lock_samples->len; i++) {
        const PmLockSample *lock = &g_array_index(capture->lock_samples, PmLockSample, i);
        PmSample sample = {0,
                           lock->thread,
                           PM_STATE_SLEEPING,
                           lock->experiments,
                           of_holders ? lock->holder : lock->waiter,
                           lock->count};
        g_array_append_val(samples, sample);
    }
    return samples;
}
