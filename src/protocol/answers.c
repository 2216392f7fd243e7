#include "protocol/answers.h"

#include "base/error.h"
#include "profile/functions.h"
#include "protocol/checks.h"
#include "protocol/packed_numbers.h"
#include "protocol/sample_clusters_json.h"
#include "protocol/stack_table.h"
#include "protocol/usage_json.h"

#include <math.h>

/* Apart from the entries, so that those have one shape in every type of profile. */
static json_t *encode_heap(const PmProfile *profile)
{
    json_t *objects = json_array();
    for (guint i = 0; i < profile->entries->len; i++)
        json_array_append_new(objects,
                              json_real(((const PmEntry *)profile->entries->pdata[i])->objects));
    return json_pack("{so* sf sf so? sI so}", "allocated",
                     profile->is_allocated ? json_true() : NULL, "live_bytes", profile->value,
                     "live_objects", profile->objects, "sample_bytes",
                     profile->sample_bytes > 0 ? json_integer(profile->sample_bytes) : NULL,
                     "replacements", (json_int_t)profile->replacements, "objects", objects);
}

static void write_entries(GString *out, const PmProfile *profile, gboolean is_packed)
{
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    g_string_append(out, ",\"entries\":[");
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        PmListWriter list = pm_list_begin(g_string_append(out, i > 0 ? "," : ""), FALSE);
        pm_list_add_whole(&list, (guint64)pm_stack_table_add(stacks, entry->stack));
        pm_list_add_whole(&list, (guint64)entry->samples);
        pm_list_add_real(&list, entry->value);
        g_autoptr(json_t) group = json_string(entry->group);
        if (group)
            pm_json_append_line(g_string_append_c(out, ','), group);
        pm_list_end(&list);
    }
    pm_stack_table_write(g_string_append_c(out, ']'), stacks, is_packed);
}

/* Where there are samples, a 0 means that their file did not say. */
static json_t *if_known(const PmProfile *profile, gint64 figure)
{
    return figure == 0 && profile->samples > 0 ? json_null() : json_integer(figure);
}

void pm_profile_write_json(GString *out, const PmProfile *profile, json_t *functions,
                           gboolean is_packed)
{
    json_t *head = json_pack(
        "{si ss? so so sI sb so so so? so*}", "version", 1, "type", pm_type_name(profile->type),
        "captures", if_known(profile, profile->captures), "processes",
        if_known(profile, profile->processes), "left_out", (json_int_t)profile->left_out, "timed",
        profile->unit == PM_UNIT_SECONDS, "first_us", if_known(profile, profile->first_us),
        "last_us", if_known(profile, profile->last_us), "usage",
        pm_usage_is_empty(&profile->usage) ? NULL : pm_usage_to_json(&profile->usage, FALSE),
        "functions", functions);
    if (profile->has_estimated_samples)
        json_object_set_new(head, "estimated_samples", json_true());
    if (profile->type == PM_TYPE_HEAP)
        json_object_update_new(head, encode_heap(profile));
    pm_json_open_object(out, head);
    write_entries(out, profile, is_packed);
    if (profile->sample_clusters)
        pm_sample_clusters_write_json(g_string_append(out, ",\"spread\":"),
                                      profile->sample_clusters, is_packed);
    g_string_append_c(out, '}');
}

static gboolean decode_entry(json_t *encoded, double objects, const GPtrArray *stacks,
                             PmProfile *profile, PmPool *pool, GError **error)
{
    json_int_t index, samples;
    PmEntry entry = {.objects = objects};
    if (!pm_json_unpack(encoded, "entry", error, "[IIF]", &index, &samples, &entry.value) ||
        !(entry.stack = pm_stack_table_at(stacks, index, error)) ||
        !pm_check_whole("an entry's samples", samples, 0, PM_MAX_TALLY - profile->samples, error) ||
        !pm_check_real("an entry's value", entry.value, PM_MIN_VALUE, PM_MAX_VALUE - profile->value,
                       error) ||
        !pm_check_real("an entry's objects", objects, 0, PM_MAX_VALUE - profile->objects, error))
        return FALSE;
    entry.samples = samples;
    entry.group = pm_pool_text(pool, json_string_value(json_array_get(encoded, 3)));
    pm_profile_add(profile, &entry);
    return TRUE;
}

/* Null gives 0. */
static gboolean decode_figure(json_t *document, const char *key, gint64 most, gint64 *figure,
                              GError **error)
{
    const json_t *value = json_object_get(document, key);
    *figure = json_is_integer(value) || json_is_null(value) ? json_integer_value(value) : -1;
    return pm_check_whole(key, *figure, 0, most, error);
}

PmProfile *pm_profile_decode(json_t *document, PmPool *pool, GError **error)
{
    json_t *type, *sample_clusters = NULL;
    int is_timed = FALSE;
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_UNSTATED);
    if (!pm_document_check_version(document, "profile", error) ||
        !pm_json_unpack(document, "profile", error, "{so sb s?o}", "type", &type, "timed",
                        &is_timed, "spread", &sample_clusters) ||
        (json_is_string(type) && !pm_type_parse(json_string_value(type), &profile->type, error)) ||
        !decode_figure(document, "captures", PM_MAX_TALLY, &profile->captures, error) ||
        !decode_figure(document, "processes", PM_MAX_TALLY, &profile->processes, error) ||
        !decode_figure(document, "left_out", PM_MAX_TALLY, &profile->left_out, error) ||
        !decode_figure(document, "first_us", PM_MAX_TIME_US, &profile->first_us, error) ||
        !decode_figure(document, "last_us", PM_MAX_TIME_US, &profile->last_us, error) ||
        !pm_usage_from_json(json_object_get(document, "usage"), &profile->usage, error))
        return NULL;
    json_t *entries = pm_json_array_member(document, "entries", error);
    g_autoptr(GPtrArray) stacks = entries ? pm_stack_table_read(document, pool, error) : NULL;
    if (!stacks)
        return NULL;
    profile->unit = profile->type == PM_TYPE_HEAP ? PM_UNIT_BYTES
                    : is_timed                    ? PM_UNIT_SECONDS
                                                  : PM_UNIT_SAMPLES;
    profile->is_allocated =
        profile->type == PM_TYPE_HEAP && json_is_true(json_object_get(document, "allocated"));
    profile->has_estimated_samples = json_is_true(json_object_get(document, "estimated_samples"));
    profile->sample_bytes = MAX(pm_json_integer(document, "sample_bytes"), 0);
    profile->replacements =
        CLAMP(pm_json_integer(document, "replacements"), 0, MAX(profile->processes - 1, 0));
    const json_t *objects = json_object_get(document, "objects");
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (!decode_entry(json_array_get(entries, i), json_number_value(json_array_get(objects, i)),
                          stacks, profile, pool, error))
            return NULL;
    if (sample_clusters && profile->entries->len != json_array_size(entries)) {
        pm_fail(error, PM_ERROR_INVALID, "two entries have the same stack and group");
        return NULL;
    }
    if (sample_clusters && !(profile->sample_clusters = pm_sample_clusters_decode(
                                 sample_clusters, profile->entries->len, pool, error)))
        return NULL;
    return g_steal_pointer(&profile);
}

json_t *pm_functions_encode(const PmProfile *profile)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) functions = pm_profile_functions(profile);
    for (guint i = 0; i < functions->len; i++) {
        const PmFunctionShare *function = functions->pdata[i];
        json_t *row = json_pack("{ss sf sf}", "name", function->name, "total", function->total,
                                "self", function->self);
        if (profile->type == PM_TYPE_HEAP)
            json_object_update_new(
                row, json_pack("{sf sf}", "total_bytes", round(function->total * profile->value),
                               "self_bytes", round(function->self * profile->value)));
        json_array_append_new(list, row);
    }
    return list;
}

json_t *pm_summaries_encode(const GArray *summaries)
{
    json_t *list = json_array();
    for (guint i = 0; i < summaries->len; i++) {
        const PmExperimentSummary *summary = &g_array_index(summaries, PmExperimentSummary, i);
        json_array_append_new(
            list, json_pack("{ss sI sI sI sI sI}", "id", summary->id, "samples",
                            (json_int_t)summary->samples, "hosts", (json_int_t)summary->hosts,
                            "first_us", (json_int_t)summary->first_us, "last_us",
                            (json_int_t)summary->last_us, "dumps", (json_int_t)summary->dumps));
    }
    return json_pack("{si so}", "version", 1, "experiments", list);
}

GArray *pm_summaries_decode(json_t *document, PmPool *pool, GError **error)
{
    json_t *list = pm_document_check_version(document, "list of experiments", error)
                       ? pm_json_array_member(document, "experiments", error)
                       : NULL;
    if (!list)
        return NULL;
    g_autoptr(GArray) summaries = g_array_new(FALSE, FALSE, sizeof(PmExperimentSummary));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *id;
        json_int_t samples, hosts, first, last, dumps;
        if (!pm_json_unpack(json_array_get(list, i), "experiment", error, "{ss sI sI sI sI sI}",
                            "id", &id, "samples", &samples, "hosts", &hosts, "first_us", &first,
                            "last_us", &last, "dumps", &dumps) ||
            !pm_check_tally("samples", samples, error) || !pm_check_tally("hosts", hosts, error) ||
            !pm_check_tally("dumps", dumps, error) || !pm_check_time("first_us", first, error) ||
            !pm_check_time("last_us", last, error))
            return NULL;
        PmExperimentSummary summary = {pm_pool_text(pool, id), samples, hosts, first, last, dumps};
        g_array_append_val(summaries, summary);
    }
    return g_steal_pointer(&summaries);
}
