#include "formats/speedscope.h"

#include "base/text.h"

/* speedscope knows its own files by this, and does not fetch it. */
#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

typedef struct {
    GHashTable *indexes; /* of each name among the frames */
    json_t *frames, *profiles;
    json_t *paths, *weights; /* of the profile that is being written */
    double total;
    GPtrArray *names;
} Writer;

static Writer writer_create(void)
{
    return (Writer){g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref),
                    json_array(),
                    json_array(),
                    json_array(),
                    json_array(),
                    0,
                    g_ptr_array_new()};
}

/* A frame for each name, since speedscope would show each line as a function of its own. */
static void add_sample(Writer *writer, const PmEntry *entry, double weight)
{
    json_t *path = json_array();
    pm_entry_path(entry, FALSE, writer->names);
    for (guint i = 0; i < writer->names->len; i++) {
        void *name = writer->names->pdata[i];
        json_t *index = g_hash_table_lookup(writer->indexes, name);
        if (!index) {
            index = json_integer((json_int_t)json_array_size(writer->frames));
            g_hash_table_insert(writer->indexes, name, index);
            json_array_append_new(writer->frames, json_pack("{ss}", "name", name));
        }
        json_array_append(path, index);
    }
    json_array_append_new(writer->paths, path);
    json_array_append_new(writer->weights, json_real(weight));
    writer->total += weight;
}

static void end_profile(Writer *writer, const char *heading, const char *unit)
{
    g_autofree char *name = g_utf8_make_valid(heading, -1);
    json_array_append_new(writer->profiles,
                          json_pack("{ss ss ss si sf so so}", "type", "sampled", "name", name,
                                    "unit", unit, "startValue", 0, "endValue", writer->total,
                                    "samples", writer->paths, "weights", writer->weights));
    writer->paths = json_array();
    writer->weights = json_array();
    writer->total = 0;
}

/* Frees the writer. */
static void finish(Writer *writer, GString *out, const char *title)
{
    g_autofree char *name = g_utf8_make_valid(title, -1);
    g_autoptr(json_t) document =
        json_pack("{ss ss ss s{so} so}", "$schema", SCHEMA, "exporter", "pmprof@" PACKAGE_VERSION,
                  "name", name, "shared", "frames", writer->frames, "profiles", writer->profiles);
    pm_json_append_line(out, document);
    g_string_append_c(out, '\n');
    json_decref(writer->paths);
    json_decref(writer->weights);
    g_hash_table_unref(writer->indexes);
    g_ptr_array_unref(writer->names);
}

static const PmFrame *name_only(const PmFrame *frame, void *pool)
{
    return pm_pool_frame(pool, &(PmFrame){frame->function});
}

void pm_speedscope_write(GString *out, const PmProfile *profile, const char *title)
{
    static const char *const units[] = {
        [PM_UNIT_SAMPLES] = "none", [PM_UNIT_SECONDS] = "seconds", [PM_UNIT_BYTES] = "bytes"};
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) merged = pm_profile_map(profile, pool, name_only, NULL, pool);
    Writer writer = writer_create();
    double scale = profile->unit == PM_UNIT_SAMPLES ? pm_profile_count_of(profile, 1) : 1;
    for (guint i = 0; i < merged->entries->len; i++) {
        const PmEntry *entry = merged->entries->pdata[i];
        add_sample(&writer, entry, entry->value * scale);
    }
    g_autofree char *basis = pm_profile_describe(profile);
    g_autofree char *heading = g_strdup_printf("%s: %s", title, basis);
    end_profile(&writer, heading, units[profile->unit]);
    finish(&writer, out, title);
}

static int compare_threads(const void *left, const void *right)
{
    return PM_COMPARE((*(PmThreadTrace *const *)right)->seconds,
                      (*(PmThreadTrace *const *)left)->seconds);
}

void pm_speedscope_write_threads(GString *out, const PmThreadTraces *traces, const char *title)
{
    Writer writer = writer_create();
    g_ptr_array_sort(traces->threads, compare_threads);
    for (guint i = 0; i < traces->threads->len; i++) {
        const PmThreadTrace *thread = traces->threads->pdata[i];
        for (guint k = 0; k < thread->spans->len; k++) {
            const PmTraceSpan *span = &g_array_index(thread->spans, PmTraceSpan, k);
            add_sample(&writer, &(PmEntry){span->stack}, span->seconds);
        }
        end_profile(&writer, thread->name, "seconds");
    }
    /* speedscope refuses a file with no profile. */
    if (traces->threads->len == 0)
        end_profile(&writer, "no samples", "seconds");
    finish(&writer, out, title);
}
