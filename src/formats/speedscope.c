#include "formats/speedscope.h"

/* speedscope knows its own files by this, and does not fetch it. */
#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

/* A frame for each name, since speedscope would show each line as a function of its own. */
static json_t *encode_path(const GPtrArray *names, GHashTable *indexes, json_t *frames)
{
    json_t *path = json_array();
    for (guint i = 0; i < names->len; i++) {
        json_t *index = g_hash_table_lookup(indexes, names->pdata[i]);
        if (!index) {
            index = json_integer((json_int_t)json_array_size(frames));
            g_hash_table_insert(indexes, names->pdata[i], index);
            json_array_append_new(frames, json_pack("{ss}", "name", names->pdata[i]));
        }
        json_array_append(path, index);
    }
    return path;
}

static const PmFrame *name_only(const PmFrame *frame, void *pool)
{
    return pm_pool_frame(pool, &(PmFrame){frame->function});
}

void pm_speedscope_write(GString *out, const PmProfile *profile, const char *title)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) merged = pm_profile_map(profile, pool, name_only, NULL, pool);
    g_autoptr(GHashTable) indexes =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    json_t *frames = json_array(), *paths = json_array(), *weights = json_array();
    double total = 0;
    for (guint i = 0; i < merged->entries->len; i++) {
        const PmEntry *entry = merged->entries->pdata[i];
        double scale = profile->unit == PM_UNIT_SAMPLES ? pm_profile_count_of(profile, 1) : 1;
        pm_entry_path(entry, FALSE, names);
        json_array_append_new(paths, encode_path(names, indexes, frames));
        json_array_append_new(weights, json_real(entry->value * scale));
        total += entry->value * scale;
    }
    g_autofree char *name = g_utf8_make_valid(title, -1), *basis = pm_profile_describe(profile);
    g_autofree char *heading = g_strdup_printf("%s: %s", name, basis);
    static const char *const units[] = {
        [PM_UNIT_SAMPLES] = "none", [PM_UNIT_SECONDS] = "seconds", [PM_UNIT_BYTES] = "bytes"};
    g_autoptr(json_t) document =
        json_pack("{ss ss ss s{so} s[{ss ss ss si sf so so}]}", "$schema", SCHEMA, "exporter",
                  "pmprof@" PACKAGE_VERSION, "name", name, "shared", "frames", frames, "profiles",
                  "type", "sampled", "name", heading, "unit", units[profile->unit], "startValue", 0,
                  "endValue", total, "samples", paths, "weights", weights);
    pm_json_append_line(out, document);
    g_string_append_c(out, '\n');
}
