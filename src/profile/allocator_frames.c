#include "profile/allocator_frames.h"

#include "profile/names.h"
#include "profile/profile.h"

#include <string.h>

enum { MOST_OWN_FRAMES = 32 }; /* with those that are inlined */

/* For a jemalloc that is linked into the program, and for what only passes a call on to one. */
static gboolean is_allocator_function(const char *name)
{
    static const char *const prefixes[] = {"je_",
                                           "_rjem_",
                                           "operator new",
                                           "newImpl<",
                                           "fallback_impl<",
                                           "fallbackNewImpl<",
                                           "__rust_alloc",
                                           "__rust_realloc",
                                           "__rdl_",
                                           "__rg_",
                                           "__rustc::__rust_alloc",
                                           "__rustc::__rust_realloc",
                                           "__rustc::__rdl_"};
    static const char *const names[] = {"malloc",
                                        "calloc",
                                        "realloc",
                                        "posix_memalign",
                                        "aligned_alloc",
                                        "memalign",
                                        "valloc",
                                        "mallocx",
                                        "rallocx",
                                        "xallocx",
                                        "do_rallocx",
                                        "malloc_default",
                                        "prof_backtrace_impl",
                                        NULL};
    for (gsize i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return TRUE;
    return g_strv_contains(names, name);
}

static gboolean is_allocator(const PmFrame *frame, GHashTable *verdicts)
{
    void *verdict;
    if (!g_hash_table_lookup_extended(verdicts, frame, NULL, &verdict)) {
        const char *file = frame->module ? strrchr(frame->module, '/') : NULL;
        verdict = GINT_TO_POINTER((file && g_str_has_prefix(file, "/libjemalloc")) ||
                                  is_allocator_function(frame->function));
        g_hash_table_insert(verdicts, (void *)frame, verdict);
    }
    return verdict != NULL;
}

guint pm_count_allocator_frames(const PmFrame *const *frames, guint depth, GHashTable *verdicts)
{
    guint own = 0;
    for (guint i = 0; i < MIN(depth, MOST_OWN_FRAMES); i++)
        own = is_allocator(frames[i], verdicts) ? i + 1 : own;
    return own < depth ? own : 0;
}

const PmStack *pm_stack_without_allocator(const PmStack *stack, GHashTable *verdicts, PmPool *pool)
{
    guint own = pm_count_allocator_frames(stack->frames, stack->depth, verdicts);
    if (own == 0)
        return stack;
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(stack->depth - own);
    for (guint i = own; i < stack->depth; i++)
        g_ptr_array_add(frames, (void *)stack->frames[i]);
    return pm_pool_stack(pool, frames, stack->complete);
}

/* The standard libraries' containers and wrappers say how it was allocated, and not what for. */
static gboolean is_plumbing(const PmFrame *frame)
{
    static const char *const prefixes[] = {
        "std::", "__gnu_cxx::", "alloc::", "core::", "hashbrown::"};
    const char *name = frame->function + (*frame->function == '<');
    for (gsize i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return TRUE;
    return strstr(name, " as alloc::") || strstr(name, " as core::alloc::");
}

guint pm_allocation_leaf(const PmStack *stack)
{
    guint first = 0;
    while (first + 1 < stack->depth && is_plumbing(stack->frames[first]))
        first++;
    return first;
}

/* A wrapper such as xmalloc, code without a name and the C library's start-up say little. */
static gboolean is_telling(const PmFrame *frame)
{
    const char *name = frame->function;
    return !g_str_has_suffix(name, "alloc") && !pm_name_unnamed_offset(name) &&
           !g_str_has_prefix(name, "__libc_start") && !g_str_equal(name, "_start");
}

static GString *name_by(const PmStack *stack, gboolean takes_any)
{
    enum { NAMED_FRAMES = 3 };
    GString *name = g_string_new(NULL);
    for (guint i = pm_allocation_leaf(stack), count = 0; i < stack->depth && count < NAMED_FRAMES;
         i++) {
        const PmFrame *frame = stack->frames[i];
        if (!takes_any && !is_telling(frame))
            continue;
        g_string_append_printf(name, "%s%s", count > 0 ? " < " : "", frame->function);
        if (count++ == 0 && frame->line > 0)
            g_string_append_printf(name, ":%d", frame->line);
        if (g_str_equal(frame->function, "main"))
            break;
    }
    return name;
}

char *pm_allocation_name(const PmStack *stack)
{
    g_autoptr(GString) telling = name_by(stack, FALSE), any = name_by(stack, TRUE);
    return g_strdup(telling->len > 0 ? telling->str : any->len > 0 ? any->str : PM_INCOMPLETE);
}
