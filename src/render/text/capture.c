#include "render/text/capture.h"

#include "base/text.h"
#include "base/units.h"
#include "render/text/heap_stats.h"
#include "render/text/stack.h"
#include "render/text/waits.h"

#include <string.h>

enum { MAX_NAMED_THREADS = 8, MAX_NAMED_WAITS = 4 };

/* A group is a GPtrArray of the samples whose stacks read alike, with the same experiments. */
static const PmSample *member(const GPtrArray *group, guint index)
{
    return group->pdata[index];
}

static int compare_groups(const void *left, const void *right)
{
    const GPtrArray *a = *(GPtrArray *const *)left, *b = *(GPtrArray *const *)right;
    return PM_COMPARE(b->len, a->len) ?: PM_COMPARE(member(a, 0)->tid, member(b, 0)->tid);
}

/* Threads that wait for different locks are kept apart, unlike the sleepers of an idle pool. */
typedef struct {
    const PmSample *sample;
    guint64 lock;
} Likeness;

static guint hash_likeness(const void *data)
{
    const Likeness *likeness = data;
    const PmStack *stack = likeness->sample->stack;
    guint hash = g_str_hash(likeness->sample->experiments) + g_int64_hash(&likeness->lock);
    for (guint i = 0; i < stack->depth; i++)
        hash =
            hash * 31 + g_direct_hash(stack->frames[i]->function) + (guint)stack->frames[i]->line;
    return hash;
}

static gboolean are_alike(const void *left, const void *right)
{
    const PmSample *a = ((const Likeness *)left)->sample, *b = ((const Likeness *)right)->sample;
    return ((const Likeness *)left)->lock == ((const Likeness *)right)->lock &&
           pm_stacks_read_alike(a->stack, b->stack) &&
           g_str_equal(a->experiments, b->experiments) && a->holds_gil == b->holds_gil;
}

/* What is written of one capture. */
typedef struct {
    PmWaitGraph graph;
    GHashTable *stuck; /* see pm_wait_graph_stuck */
    PmType type;
    gboolean is_mixed; /* its threads are in different experiments */
} Listing;

/* Of the threads that wait behind the deadlock of that number, or with 0, behind none. */
static GPtrArray *group_by_stack(const Listing *listing, guint deadlock)
{
    const GArray *samples = listing->graph.capture->samples;
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_stack = g_hash_table_new_full(hash_likeness, are_alike, g_free, NULL);
    for (guint i = 0; i < samples->len; i++) {
        PmSample *sample = &g_array_index(samples, PmSample, i);
        const PmWait *wait = pm_wait_graph_find(&listing->graph, sample->tid);
        if (g_hash_table_lookup(listing->stuck, GINT_TO_POINTER(sample->tid)) !=
                GUINT_TO_POINTER(deadlock) ||
            (deadlock > 0 ? wait->deadlock > 0 : !pm_type_includes(listing->type, sample->state)))
            continue;
        Likeness likeness = {sample, wait && pm_wait_is_for_lock(wait->kind) ? wait->address : 0};
        GPtrArray *group = g_hash_table_lookup(by_stack, &likeness);
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_stack, g_memdup2(&likeness, sizeof likeness), group);
        }
        g_ptr_array_add(group, sample);
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

static void write_states(GString *out, const GPtrArray *group)
{
    guint counts[PM_STATE_UNKNOWN + 1] = {0};
    for (guint i = 0; i < group->len; i++)
        counts[member(group, i)->state]++;
    for (int state = 0; state < PM_STATE_COUNT; state++) {
        if (counts[state] == group->len)
            g_string_append_printf(out, ", %s", pm_state_name(state));
        else if (counts[state] > 0)
            g_string_append_printf(out, ", %u %s", counts[state], pm_state_name(state));
    }
}

static void write_experiments(GString *out, const char *set)
{
    g_string_append(out, *set ? ", experiment " : "");
    pm_text_append_inert(out, set);
}

static gboolean experiments_differ(const PmCapture *capture)
{
    const PmSample *samples = (const PmSample *)capture->samples->data;
    for (guint i = 1; i < capture->samples->len; i++)
        if (!g_str_equal(samples[i].experiments, samples[0].experiments))
            return TRUE;
    return FALSE;
}

static void write_heading(GString *out, const GPtrArray *group, gboolean with_experiments)
{
    g_string_append_printf(out, "\n%u thread%s", group->len, pm_plural(group->len));
    write_states(out, group);
    g_string_append(out, member(group, 0)->holds_gil ? ", holding the GIL" : "");
    if (with_experiments)
        write_experiments(out, member(group, 0)->experiments);
    for (guint i = 0; i < MIN(group->len, MAX_NAMED_THREADS); i++) {
        pm_thread_write_name(g_string_append(out, i == 0 ? ": " : ", "), member(group, i));
    }
    if (group->len > MAX_NAMED_THREADS)
        g_string_append_printf(out, " and %u more", group->len - MAX_NAMED_THREADS);
    g_string_append_c(out, '\n');
}

/* A line for each thing that they wait for, or one line if those are many. */
static void write_waits(GString *out, const PmWaitGraph *graph, const GPtrArray *group)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) text = g_string_new(NULL);
    PmWaitKind kind = PM_WAIT_NONE;
    for (guint i = 0; i < group->len; i++) {
        const PmWait *wait = pm_wait_graph_find(graph, member(group, i)->tid);
        if (!wait)
            continue;
        kind = wait->kind;
        pm_wait_write(g_string_truncate(text, 0), graph, wait);
        void *line, *count = NULL;
        if (!g_hash_table_lookup_extended(counts, text->str, &line, &count))
            g_ptr_array_add(lines, line = g_strdup(text->str));
        g_hash_table_insert(counts, line, GUINT_TO_POINTER(GPOINTER_TO_UINT(count) + 1));
    }
    if (lines->len > MAX_NAMED_WAITS) {
        g_string_append_printf(out, "  waiting for a %s, of which there are %u\n",
                               pm_wait_kind_title(kind), lines->len);
        return;
    }
    for (guint i = 0; i < lines->len; i++) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, lines->pdata[i]));
        g_string_append_printf(out, count < group->len ? "  %u " : "  ", count);
        g_string_append_printf(out, "waiting for %s\n", (const char *)lines->pdata[i]);
    }
}

static void write_groups(GString *out, const Listing *listing, const GPtrArray *groups)
{
    for (guint i = 0; i < groups->len; i++) {
        write_heading(out, groups->pdata[i], listing->is_mixed);
        write_waits(out, &listing->graph, groups->pdata[i]);
        pm_stack_write_text(out, member(groups->pdata[i], 0)->stack);
    }
}

static void write_deadlock(GString *out, const Listing *listing, const GPtrArray *cycle)
{
    g_autoptr(GPtrArray) behind =
        group_by_stack(listing, ((const PmWait *)cycle->pdata[0])->deadlock);
    g_autoptr(GPtrArray) members =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < cycle->len; i++) {
        void *tid = GINT_TO_POINTER(((const PmWait *)cycle->pdata[i])->tid);
        g_ptr_array_add(members, g_ptr_array_new());
        g_ptr_array_add(members->pdata[i], g_hash_table_lookup(listing->graph.samples, tid));
    }
    guint others = 0;
    for (guint i = 0; i < behind->len; i++)
        others += ((const GPtrArray *)behind->pdata[i])->len;
    g_string_append_printf(out, "Deadlock of %u thread%s in process %d", cycle->len,
                           pm_plural(cycle->len), listing->graph.capture->origin->pid);
    g_string_append_printf(out, others > 0 ? ", with %u more behind it:\n" : ":\n", others);
    pm_deadlock_write_cycle(out, &listing->graph, cycle);
    write_groups(out, listing, members);
    g_string_append(out, others > 0 ? "\nBehind the deadlock:\n" : "");
    write_groups(out, listing, behind);
    g_string_append_c(out, '\n');
}

static void write_signal(GString *out, const PmSignal *signal)
{
    g_autofree char *name = pm_signal_name(signal->number);
    g_string_append_printf(out, "Signal: %s in thread %d", name, signal->tid);
    if (signal->has_address)
        g_string_append_printf(out, ", at address 0x%lx", signal->address);
    g_string_append_c(out, '\n');
}

/* The thread that got the signal gets a group of its own, ahead of the others. */
static void single_out(GPtrArray *groups, int tid)
{
    for (guint i = 0; i < groups->len; i++) {
        GPtrArray *group = groups->pdata[i];
        for (guint j = 0; j < group->len; j++) {
            if (member(group, j)->tid != tid)
                continue;
            GPtrArray *alone = g_ptr_array_new();
            g_ptr_array_add(alone, g_ptr_array_remove_index(group, j));
            if (group->len == 0)
                g_ptr_array_remove_index(groups, i);
            g_ptr_array_insert(groups, 0, alone);
            return;
        }
    }
}

void pm_capture_write_text(GString *out, const PmCapture *capture, PmType type)
{
    g_auto(PmWaitGraph) graph = pm_wait_graph_of(capture);
    g_autoptr(GHashTable) stuck = pm_wait_graph_stuck(&graph);
    Listing listing = {graph, stuck, type, experiments_differ(capture)};
    for (guint i = 0; i < graph.deadlocks->len; i++)
        write_deadlock(out, &listing, graph.deadlocks->pdata[i]);

    g_autofree char *program = pm_text_inert(capture->origin->program);
    guint threads = capture->samples->len;
    g_string_append_printf(out, "Process %d: %s, %u thread%s", capture->origin->pid, program,
                           threads, pm_plural(threads));
    if (g_hash_table_size(stuck) > 0)
        g_string_append_printf(out, ", %u of them above", g_hash_table_size(stuck));
    if (!listing.is_mixed)
        write_experiments(out, g_array_index(capture->samples, PmSample, 0).experiments);
    g_string_append(out, type == PM_TYPE_CPU ? "; only running ones are shown\n" : "\n");

    g_autoptr(GPtrArray) groups = group_by_stack(&listing, 0);
    if (capture->signal.number != 0) {
        write_signal(out, &capture->signal);
        single_out(groups, capture->signal.tid);
    }
    if (graph.deadlocks->len == 0)
        pm_wait_graph_write_locks(out, &graph);
    write_groups(out, &listing, groups);
    g_string_append_c(out, '\n');
    pm_heap_write_text(out, &capture->heap);
    if (capture->pause == PM_UNKNOWN)
        g_string_append_printf(out, "Source: a core file (engine %s)\n", capture->engine);
    else
        g_string_append_printf(out, "Pause:  %s (engine %s)\n",
                               capture->pause > 0 ? pm_duration_text(capture->pause).text
                                                  : "none, no thread was stopped",
                               capture->engine);
}
