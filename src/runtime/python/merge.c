#include "runtime/python/merge.h"

static const PmSite *site_at(const GArray *sites, guint index)
{
    return &g_array_index(sites, PmSite, index);
}

static gboolean is_interpreters(const PmPythonMerger *merger, const PmSite *site)
{
    const PmModule *own = pm_space_module(merger->space, merger->python->eval_loop.start);
    const PmModule *module = pm_space_module(merger->space, site->address);
    return own && module && module->binary == own->binary;
}

/* The indexes of the sites that are in the eval loop. */
static GArray *find_eval_loops(PmPythonMerger *merger, const GArray *sites, gboolean with_cold)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < sites->len; i++)
        if (pm_python_is_eval_loop(merger->python, merger->space, with_cold ? &merger->cold : NULL,
                                   site_at(sites, i)->address))
            g_array_append_val(found, i);
    return found;
}

/* Frames whose C frame the unwinder did not reach go after all others, but before a root. */
static guint last_place(const PmMerge *merge)
{
    return merge->sites->len - (merge->complete && merge->sites->len > 0);
}

/*
 * Each frame has a call of the eval loop. The innermost call may not have linked its frame yet. A
 * greenlet's C stack goes on into its parent's, whose frames are in another chain.
 */
static void place_by_order(PmPythonMerger *merger, const PmMerge *merge, guint *places, guint count)
{
    g_autoptr(GArray) loops = find_eval_loops(merger, merge->sites, TRUE);
    gboolean skips_first = loops->len == count + 1;
    for (guint i = 0; skips_first && i < g_array_index(loops, guint, 0); i++)
        skips_first = is_interpreters(merger, site_at(merge->sites, i));
    for (guint i = 0, loop = skips_first; i < count; i++, loop++)
        places[i] = loop < loops->len ? g_array_index(loops, guint, loop) : last_place(merge);
}

static void place_by_anchor(const PmMerge *merge, const PmPythonFrame *frames, guint *places,
                            guint count)
{
    const GArray *sites = merge->sites;
    for (guint i = 0, from = 0; i < count; i++) {
        guint at = from;
        while (at + 1 < sites->len && (frames[i].anchor < site_at(sites, at)->sp ||
                                       frames[i].anchor >= site_at(sites, at + 1)->sp))
            at++;
        from = at + 1 < sites->len ? at : from;
        /* If the walk was whole, the C frame is on another stack, or has just been popped. */
        places[i] = at + 1 < sites->len || merge->complete ? from : sites->len;
    }
}

static void append_frame(const PmPythonMerger *merger, const PmPythonFrame *frame, GArray *sites)
{
    const PmPythonCode *code = pm_python_codes_find(merger->codes, frame->code);
    PmSite site = {.address = frame->code, .is_merged = TRUE};
    if (code)
        site.detail = (guint64)pm_python_code_line(merger->python, code, frame->offset);
    if (!code || !code->is_shim)
        g_array_append_val(sites, site);
}

/* With -X perf, generated code stands between each call of the eval loop and its caller. */
static gboolean is_trampoline(const PmPythonMerger *merger, const GArray *sites, guint index)
{
    const PmModule *module = pm_space_module(merger->space, site_at(sites, index)->address);
    return module && !module->binary && index > 0 &&
           is_interpreters(merger, site_at(sites, index - 1));
}

static gboolean is_folded(const PmPythonMerger *merger, const PmMerge *merge, guint index,
                          gboolean runs_frames)
{
    if (merge->keeps_native || index >= last_place(merge))
        return FALSE;
    if (is_interpreters(merger, site_at(merge->sites, index)))
        return runs_frames || !merger->python->shares_binary;
    return is_trampoline(merger, merge->sites, index);
}

gboolean pm_python_merge(PmPythonMerger *merger, const PmPythonFrame *frames, guint count,
                         PmMerge *merge)
{
    GArray *native = merge->sites;
    if (count == 0) {
        g_autoptr(GArray) loops = find_eval_loops(merger, native, FALSE);
        return loops->len == 0;
    }
    g_autofree guint *places = g_new(guint, count); /* the site that each frame goes before */
    if (merger->python->layout.minor < 11)
        place_by_order(merger, merge, places, count);
    else
        place_by_anchor(merge, frames, places, count);
    g_autoptr(GArray) mixed = g_array_sized_new(FALSE, FALSE, sizeof(PmSite), native->len + count);
    for (guint i = 0, next = 0; i <= native->len; i++) {
        guint first = next;
        for (; next < count && places[next] <= i; next++)
            append_frame(merger, &frames[next], mixed);
        if (i < native->len && !is_folded(merger, merge, i, next > first))
            g_array_append_vals(mixed, site_at(native, i), 1);
    }
    g_array_set_size(native, 0);
    g_array_append_vals(native, mixed->data, mixed->len);
    return TRUE;
}
