#include "render/text/capture.h"

#include "base/text.h"
#include "base/units.h"
#include "render/text/heap_stats.h"
#include "render/text/stack.h"

#include <string.h>

enum { MAX_NAMED_THREADS = 8 };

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

static guint hash_sample(const void *sample)
{
    const PmSample *a = sample;
    guint hash = g_str_hash(a->experiments);
    for (guint i = 0; i < a->stack->depth; i++)
        hash = hash * 31 + g_direct_hash(a->stack->frames[i]->function) +
               (guint)a->stack->frames[i]->line;
    return hash;
}

static gboolean are_alike(const void *left, const void *right)
{
    const PmSample *a = left, *b = right;
    return pm_stacks_read_alike(a->stack, b->stack) &&
           g_str_equal(a->experiments, b->experiments) && a->holds_gil == b->holds_gil;
}

static GPtrArray *group_by_stack(const PmCapture *capture, PmType type)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_stack = g_hash_table_new(hash_sample, are_alike);
    for (guint i = 0; i < capture->samples->len; i++) {
        PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        if (!pm_type_includes(type, sample->state))
            continue;
        GPtrArray *group = g_hash_table_lookup(by_stack, sample);
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_stack, sample, group);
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
        g_string_append(out, i == 0 ? ": " : ", ");
        const PmSample *sample = member(group, i);
        pm_text_append_inert(out, sample->name ? sample->name : "");
        g_string_append_printf(out, sample->name ? " (%d)" : "%d", sample->tid);
    }
    if (group->len > MAX_NAMED_THREADS)
        g_string_append_printf(out, " and %u more", group->len - MAX_NAMED_THREADS);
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
    g_autofree char *program = pm_text_inert(capture->origin->program);
    guint threads = capture->samples->len;
    g_string_append_printf(out, "Process %d: %s, %u thread%s", capture->origin->pid, program,
                           threads, pm_plural(threads));
    gboolean is_mixed = experiments_differ(capture);
    if (!is_mixed)
        write_experiments(out, g_array_index(capture->samples, PmSample, 0).experiments);
    g_string_append(out, type == PM_TYPE_CPU ? "; only running ones are shown\n" : "\n");

    g_autoptr(GPtrArray) groups = group_by_stack(capture, type);
    if (capture->signal.number != 0) {
        write_signal(out, &capture->signal);
        single_out(groups, capture->signal.tid);
    }
    for (guint i = 0; i < groups->len; i++) {
        write_heading(out, groups->pdata[i], is_mixed);
        pm_stack_write_text(out, member(groups->pdata[i], 0)->stack);
    }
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
