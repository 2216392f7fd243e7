#include "profile/profile.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "profile/lock_samples.h"
#include "profile/names.h"

#include <math.h>
#include <string.h>

const char *pm_type_name(PmType type)
{
    return (const char *[]){"wall", "cpu", "heap", "lock", "waiters", NULL}[type];
}

gboolean pm_type_parse(const char *text, PmType *type, GError **error)
{
    for (*type = PM_TYPE_WALL; *type < PM_TYPE_UNSTATED; (*type)++)
        if (g_ascii_strcasecmp(text, pm_type_name(*type)) == 0)
            return TRUE;
    return pm_fail(error, PM_ERROR_USAGE, "'%s' is not one of wall, cpu, heap, lock, waiters",
                   text);
}

gboolean pm_type_includes(PmType type, PmState state)
{
    return type == PM_TYPE_CPU ? state == PM_STATE_RUNNING : type != PM_TYPE_HEAP;
}

double pm_sample_value(const PmCapture *capture, const PmSample *sample, PmType type)
{
    return type == PM_TYPE_CPU && sample->cpu > 0
               ? sample->cpu
               : sample->count * pm_capture_sample_seconds(capture, sample->state);
}

static guint first_slot(const PmProfile *profile, const PmStack *stack, const char *group)
{
    guint64 hash =
        ((guintptr)stack + 31 * (guintptr)group) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32) & (profile->slot_count - 1);
}

/* That of the entry with the same stack and group, or else the free one where it belongs. */
static PmEntry **find_slot(const PmProfile *profile, const PmEntry *like)
{
    guint at = first_slot(profile, like->stack, like->group);
    for (const PmEntry *other; (other = profile->slots[at]);
         at = (at + 1) & (profile->slot_count - 1))
        if (other->stack == like->stack && other->group == like->group)
            break;
    return &profile->slots[at];
}

void pm_profile_reindex(PmProfile *profile)
{
    g_free(profile->slots);
    profile->slot_count = 2U << g_bit_storage(profile->entries->len);
    profile->slots = g_new0(PmEntry *, profile->slot_count);
    for (guint i = 0; i < profile->entries->len; i++)
        *find_slot(profile, profile->entries->pdata[i]) = profile->entries->pdata[i];
}

PmProfile *pm_profile_create(PmType type)
{
    PmProfile *profile = g_new0(PmProfile, 1);
    profile->type = type;
    profile->unit = type == PM_TYPE_HEAP ? PM_UNIT_BYTES : PM_UNIT_SAMPLES;
    profile->entries = g_ptr_array_new_with_free_func(g_free);
    pm_profile_reindex(profile);
    profile->origins = g_hash_table_new(NULL, NULL);
    return profile;
}

void pm_profile_destroy(PmProfile *profile)
{
    g_free(profile->slots);
    g_ptr_array_unref(profile->entries);
    g_hash_table_unref(profile->origins);
    g_clear_pointer(&profile->sample_clusters, pm_sample_clusters_destroy);
    g_free(profile);
}

const PmEntry *pm_profile_add(PmProfile *profile, const PmEntry *addition)
{
    PmEntry **slot = find_slot(profile, addition), *entry = *slot;
    if (!entry) {
        entry = g_new(PmEntry, 1);
        *entry = (PmEntry){
            .stack = addition->stack, .group = addition->group, .index = profile->entries->len};
        g_ptr_array_add(profile->entries, entry);
        *slot = entry;
        if (profile->entries->len > profile->slot_count / 2)
            pm_profile_reindex(profile);
    }
    entry->samples += addition->samples;
    entry->value += addition->value;
    entry->objects += addition->objects;
    profile->objects += addition->objects;
    profile->samples += addition->samples;
    profile->value += addition->value;
    if (!addition->stack->complete)
        profile->incomplete += addition->samples;
    return entry;
}

void pm_profile_count_captures(PmProfile *profile, gint64 count, gint64 first_us, gint64 last_us,
                               gboolean have_periods)
{
    gboolean is_first = profile->captures == 0;
    if (profile->unit != PM_UNIT_BYTES && (is_first || !have_periods))
        profile->unit = have_periods ? PM_UNIT_SECONDS : PM_UNIT_SAMPLES;
    profile->captures += count;
    profile->first_us = is_first ? first_us : MIN(profile->first_us, first_us);
    profile->last_us = MAX(profile->last_us, last_us);
}

/* Returns the group of the capture's process, if the grouping gives it one. */
static const char *begin_capture(PmProfile *profile, const PmCapture *capture, PmGrouping grouping,
                                 PmPool *pool)
{
    const PmOrigin *origin = capture->origin;
    pm_profile_count_captures(profile, 1, capture->time_us, capture->time_us, capture->period > 0);
    profile->processes += g_hash_table_add(profile->origins, GSIZE_TO_POINTER(origin->id));
    if (pm_grouping_is_label(grouping))
        return pm_group_name(grouping, pm_json_text(origin->labels, grouping), pool);
    return grouping == PM_GROUP_PROCESS ? pm_process_group(origin->program, origin->pid, pool)
                                        : NULL;
}

static const char *group_of(const PmSample *sample, PmGrouping grouping, PmPool *pool)
{
    if (grouping == PM_GROUP_THREAD)
        return sample->name ?: pm_pool_text(pool, "[unknown]");
    return grouping ? pm_group_name(grouping, sample->experiments, pool) : NULL;
}

/* Samples come in no order, and a large profile does not fit the caches. */
__attribute__((always_inline)) static inline void
fetch_entries_ahead(const PmProfile *profile, const GArray *samples, const char *group)
{
    const PmSample *all = (const PmSample *)samples->data;
    for (guint i = 0; i < samples->len; i++) {
        __builtin_prefetch(all[i].stack);
        __builtin_prefetch(&profile->slots[first_slot(profile, all[i].stack, group)]);
    }
    for (guint i = 0; i < samples->len; i++)
        __builtin_prefetch(profile->slots[first_slot(profile, all[i].stack, group)]);
}

void pm_profile_add_capture(PmProfile *profile, const PmCapture *capture, PmGrouping grouping,
                            PmPool *pool)
{
    g_assert(profile->type != PM_TYPE_HEAP);
    gboolean is_of_locks = pm_type_is_of_locks(profile->type);
    if (is_of_locks ? !capture->lock_samples : capture->dump && capture->samples->len == 0)
        return;
    g_autoptr(GArray) samples =
        is_of_locks ? pm_lock_samples_as_threads(capture, profile->type == PM_TYPE_LOCK)
                    : g_array_ref(capture->samples);
    const char *process = begin_capture(profile, capture, grouping, pool);
    PmUsage usage = pm_usage_of_rows(capture->usage);
    pm_usage_add(&profile->usage, &usage);
    double sampled = 0, squares = 0;
    PmCluster *cluster = profile->sample_clusters
                             ? pm_sample_clusters_add_capture(profile->sample_clusters, capture)
                             : NULL;
    fetch_entries_ahead(profile, samples, process);
    for (guint i = 0; i < samples->len; i++) {
        const PmSample *sample = &g_array_index(samples, PmSample, i);
        if (!pm_type_includes(profile->type, sample->state)) {
            profile->left_out += sample->count;
            continue;
        }
        PmEntry addition = {sample->stack, process ?: group_of(sample, grouping, pool),
                            sample->count, pm_sample_value(capture, sample, profile->type)};
        if (addition.value == 0)
            continue;
        const PmEntry *entry = pm_profile_add(profile, &addition);
        sampled += sample->count > 0 ? addition.value : 0;
        squares += sample->count > 0 ? addition.value * addition.value / sample->count : 0;
        if (cluster)
            pm_cluster_add(cluster, entry->index, addition.value);
    }
    if (cluster) {
        pm_usage_add(&cluster->usage, &usage);
        profile->sample_clusters->sample_squares += squares;
        profile->sample_clusters->capture_squares += sampled * sampled;
    }
}

void pm_profile_settle(PmProfile *profile)
{
    double *figure = profile->usage.figure;
    double value = profile->value + figure[PM_USAGE_CPU] - figure[PM_USAGE_SAMPLED];
    if (profile->type != PM_TYPE_CPU || profile->value == 0 || value <= 0 ||
        value == profile->value)
        return;
    double factor = value / profile->value;
    figure[PM_USAGE_SAMPLED] = figure[PM_USAGE_CPU];
    profile->value = value;
    for (guint i = 0; i < profile->entries->len; i++)
        ((PmEntry *)profile->entries->pdata[i])->value *= factor;
    if (profile->sample_clusters)
        pm_sample_clusters_scale(profile->sample_clusters, factor);
}

gboolean pm_profile_is_accounted(const PmProfile *profile)
{
    const double most = 0.9;
    return profile->type == PM_TYPE_CPU &&
           profile->usage.figure[PM_USAGE_CPU] > most * profile->value;
}

void pm_profile_add_dump(PmProfile *profile, const PmCapture *capture, guint index, guint count,
                         PmGrouping grouping, PmPool *pool)
{
    pm_profile_add_lineage_dump(profile, capture, (PmDumpPlace){index, count, count}, grouping,
                                pool);
}

void pm_profile_add_lineage_dump(PmProfile *profile, const PmCapture *capture, PmDumpPlace place,
                                 PmGrouping grouping, PmPool *pool)
{
    g_assert(profile->type == PM_TYPE_HEAP && place.index < place.count);
    double count = place.lineage_count;
    const char *group = begin_capture(profile, capture, grouping, pool);
    if (grouping == PM_GROUP_EXPERIMENT)
        group = pm_group_name(grouping, capture->dump->experiments, pool);
    profile->sample_bytes = MAX(profile->sample_bytes, capture->dump->sample_bytes);
    PmCluster *cluster = profile->sample_clusters
                             ? pm_sample_clusters_add_dump(profile->sample_clusters, capture, place)
                             : NULL;
    const GArray *allocations = capture->dump->allocations;
    for (guint i = 0; i < allocations->len; i++) {
        const PmAllocation *live = &g_array_index(allocations, PmAllocation, i);
        PmEntry addition = {live->stack, group, 1, (double)live->bytes / count,
                            .objects = (double)live->objects / count};
        const PmEntry *entry = pm_profile_add(profile, &addition);
        if (cluster)
            pm_cluster_add(cluster, entry->index, addition.value);
    }
}

gboolean pm_profile_check_groups(const PmProfile *profile, PmGrouping grouping, PmPool *pool,
                                 GError **error)
{
    if (!pm_grouping_is_label(grouping) || profile->entries->len == 0)
        return TRUE;
    const char *none = pm_group_name(grouping, NULL, pool);
    for (guint i = 0; i < profile->entries->len; i++)
        if (g_strcmp0(((const PmEntry *)profile->entries->pdata[i])->group, none) != 0)
            return TRUE;
    return pm_fail(error, PM_ERROR_USAGE,
                   "no process has the label '%s'; group by thread, process, experiment or a label "
                   "such as service or host",
                   grouping);
}

static PmProfile *copy_without_entries(const PmProfile *profile)
{
    PmProfile *copy = g_memdup2(profile, sizeof *profile);
    copy->entries = g_ptr_array_new_with_free_func(g_free);
    copy->slots = NULL;
    pm_profile_reindex(copy);
    copy->origins = g_hash_table_ref(profile->origins);
    copy->samples = copy->incomplete = 0;
    return copy;
}

/* `indexes` gives each entry's place in the copy. */
static void copy_run(PmRun *copy, const PmRun *run, const guint *indexes)
{
    GHashTable *own_clusters = copy->clusters;
    g_hash_table_unref(copy->experiment_sets);
    *copy = *run;
    copy->clusters = own_clusters;
    copy->experiment_sets = g_hash_table_ref(run->experiment_sets);
    g_autoptr(GList) clusters = pm_run_clusters(run);
    for (const GList *at = clusters; at; at = at->next) {
        const PmCluster *from = at->data;
        PmCluster *to = pm_run_cluster(copy, from->slot);
        to->weight = from->weight;
        to->usage = from->usage;
        for (guint i = 0; i < from->cells->len; i++) {
            const PmCell *cell = &g_array_index(from->cells, PmCell, i);
            pm_cluster_add(to, indexes[cell->entry], cell->value);
        }
        pm_cluster_compact(to);
    }
}

static PmSampleClusters *copy_clusters(const PmSampleClusters *clusters, const guint *indexes)
{
    PmSampleClusters *copy = pm_sample_clusters_create();
    g_hash_table_unref(copy->engines);
    copy->engines = g_hash_table_ref(clusters->engines);
    copy->sample_squares = clusters->sample_squares;
    copy->capture_squares = clusters->capture_squares;
    g_autoptr(GList) runs = pm_sample_clusters_runs(clusters);
    for (const GList *at = runs; at; at = at->next)
        copy_run(pm_sample_clusters_run(copy, ((const PmRun *)at->data)->id), at->data, indexes);
    return copy;
}

PmProfile *pm_profile_map(const PmProfile *profile, PmPool *pool, PmFrameMap *map,
                          PmFrameTest *merges, void *data)
{
    PmProfile *copy = copy_without_entries(profile);
    g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autofree guint *indexes = g_new0(guint, profile->entries->len + 1);
    for (guint i = 0; i < profile->entries->len; i++) {
        PmEntry entry = *(const PmEntry *)profile->entries->pdata[i];
        g_ptr_array_set_size(path, 0);
        for (guint depth = 0; depth < entry.stack->depth; depth++) {
            void *old = (void *)entry.stack->frames[depth], *frame;
            if (!g_hash_table_lookup_extended(mapped, old, NULL, &frame))
                g_hash_table_insert(mapped, old, frame = (void *)map(old, data));
            gboolean repeats = path->len > 0 && path->pdata[path->len - 1] == frame;
            if (frame && !(repeats && merges && merges(frame, data)))
                g_ptr_array_add(path, frame);
        }
        entry.stack = pm_pool_stack(pool, path, entry.stack->complete);
        indexes[i] = pm_profile_add(copy, &entry)->index;
    }
    copy->value = profile->value;
    copy->objects = profile->objects;
    if (profile->sample_clusters)
        copy->sample_clusters = copy_clusters(profile->sample_clusters, indexes);
    return copy;
}

static const PmFrame *without_place(const PmFrame *frame, void *pool)
{
    PmFrame copy = *frame;
    copy.build_id = NULL;
    return pm_pool_frame(pool, &copy);
}

PmProfile *pm_profile_without_places(const PmProfile *profile, PmPool *pool)
{
    return pm_profile_map(profile, pool, without_place, NULL, pool);
}

GPtrArray *pm_profile_frames(const PmProfile *profile)
{
    GPtrArray *frames = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmStack *stack = ((const PmEntry *)profile->entries->pdata[i])->stack;
        for (guint depth = 0; depth < stack->depth; depth++)
            if (g_hash_table_add(seen, (void *)stack->frames[depth]))
                g_ptr_array_add(frames, (void *)stack->frames[depth]);
    }
    return frames;
}

double pm_profile_count_of(const PmProfile *profile, double value)
{
    gboolean has_own_weights = profile->has_estimated_samples && profile->unit == PM_UNIT_SAMPLES &&
                               profile->value >= (double)profile->samples;
    return profile->unit == PM_UNIT_BYTES || has_own_weights
               ? value
               : value / profile->value * (double)profile->samples;
}

const char *pm_profile_quantity(const PmProfile *profile)
{
    return pm_type_is_of_locks(profile->type) ? "waiting time"
           : profile->type != PM_TYPE_HEAP    ? "time"
           : profile->is_allocated            ? "allocated bytes"
                                              : "live bytes";
}

static char *describe_heap(const PmProfile *profile)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s", pm_bytes_text(profile->value).text,
                    profile->is_allocated ? "allocated" : "live");
    if (profile->objects >= 0.5)
        g_string_append_printf(text, " in %.0f object%s", round(profile->objects),
                               pm_plural((guint64)llround(profile->objects)));
    gint64 lineages = profile->processes - profile->replacements;
    if (profile->replacements > 0 && lineages == 1)
        g_string_append_printf(text,
                               ", the mean of %ld dumps of %ld processes that replaced one another",
                               profile->captures, profile->processes);
    else if (profile->replacements > 0)
        g_string_append_printf(
            text, ", the sum of %ld processes' means over %ld dumps and %ld restart%s", lineages,
            profile->captures, profile->replacements, pm_plural(profile->replacements));
    else if (profile->processes > 1)
        g_string_append_printf(text, ", the sum of %ld processes' means over %ld dumps",
                               profile->processes, profile->captures);
    else if (profile->captures > 1)
        g_string_append_printf(text, ", the mean of %ld dumps", profile->captures);
    if (profile->sample_bytes > 1)
        g_string_append_printf(text, "; estimated from a sample every %s",
                               pm_size_text((guint64)profile->sample_bytes).text);
    double cut = 0;
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        cut += entry->stack->complete ? 0 : entry->value;
    }
    if (cut > 0)
        g_string_append_printf(text, "; %s on incomplete stacks", pm_bytes_text(cut).text);
    return g_string_free(text, FALSE);
}

static void describe_usage(GString *text, const PmProfile *profile)
{
    const double notable = 0.05;
    const double *figure = profile->usage.figure;
    g_string_append_printf(text, "; %s of CPU", pm_seconds_text(profile->value).text);
    if (figure[PM_USAGE_QUEUED] > notable * profile->value)
        g_string_append_printf(text, ", %s queued", pm_seconds_text(figure[PM_USAGE_QUEUED]).text);
    if (figure[PM_USAGE_THROTTLED] > 0)
        g_string_append_printf(text, ", %s throttled",
                               pm_seconds_text(figure[PM_USAGE_THROTTLED]).text);
}

static void describe_waiting(GString *text, const PmProfile *profile)
{
    if (profile->unit == PM_UNIT_SECONDS)
        g_string_append_printf(
            text, "; %s of waiting",
            pm_duration_text((gint64)fmin(profile->value * PM_SECOND, 1e18)).text);
    g_string_append(text, profile->type == PM_TYPE_LOCK ? ", by the stack of the holder"
                                                        : ", by the stack of the waiter");
}

char *pm_profile_describe(const PmProfile *profile)
{
    if (profile->caption)
        return g_strdup(profile->caption);
    if (profile->type == PM_TYPE_HEAP)
        return describe_heap(profile);
    const char *type = pm_type_is_of_locks(profile->type) ? "lock" : pm_type_name(profile->type);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s%ld %s%ssample%s", profile->has_estimated_samples ? "about " : "",
                    profile->samples, type ? type : "", type ? " " : "",
                    pm_plural(profile->samples));
    if (profile->has_estimated_samples)
        g_string_append(text, ", to judge by its weights");
    if (profile->captures > 0)
        g_string_append_printf(text, " from %ld capture%s", profile->captures,
                               pm_plural(profile->captures));
    if (profile->processes > 1)
        g_string_append_printf(text, " of %ld processes", profile->processes);
    if (profile->incomplete > 0)
        g_string_append_printf(text, ", %ld incomplete", profile->incomplete);
    if (pm_profile_is_accounted(profile))
        describe_usage(text, profile);
    if (pm_type_is_of_locks(profile->type) && profile->samples > 0)
        describe_waiting(text, profile);
    if (profile->left_out > 0)
        g_string_append_printf(text, "; %ld of waiting threads left out", profile->left_out);
    return g_string_free(text, FALSE);
}

void pm_entry_path(const PmEntry *entry, gboolean inverted, GPtrArray *names)
{
    const PmStack *stack = entry->stack;
    guint length = stack->depth + !stack->complete, first = entry->group != NULL;
    g_ptr_array_set_size(names, (int)(first + length));
    if (entry->group)
        names->pdata[0] = (void *)entry->group;
    for (guint i = 0; i < length; i++)
        names->pdata[first + (inverted ? i : length - 1 - i)] =
            i < stack->depth ? (void *)stack->frames[i]->function : PM_INCOMPLETE;
}
