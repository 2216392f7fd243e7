#include "profiles.h"

#include "diff/type_growth.h"
#include "formats/folded.h"
#include "formats/import.h"
#include "formats/pprof.h"
#include "protocol/answers.h"
#include "protocol/history_json.h"
#include "render/history_report.h"
#include "render/text/profile.h"
#include "render/text/type_growth.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { TOP = 20 };

/* The readers' warnings would fill the log. */
static PmProfile *import(GString *content, const PmQuery *query, PmPool *pool, json_t **types,
                         GError **error)
{
    static FILE *nowhere;
    FILE *usual = stderr;
    stderr = nowhere = nowhere ? nowhere : fopen("/dev/null", "we");
    PmProfile *profile = pm_import(content, query, pool, types, error);
    stderr = usual;
    return profile;
}

static void check_json(const GString *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) document = pm_json_parse(text->str, text->len, &error);
    g_assert_no_error(error);
}

static void check_output(const GString *out, PmFormat format)
{
    if (format == PM_FORMAT_JSON || format == PM_FORMAT_SPEEDSCOPE)
        check_json(out);
    if (format != PM_FORMAT_PPROF)
        g_assert_true(g_utf8_validate_len(out->str, out->len, NULL) && !strchr(out->str, '\033'));
}

static void check_figures(const PmProfile *profile)
{
    gint64 samples = 0;
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        g_assert_true(entry->samples > 0 && entry->value > 0 && entry->objects >= 0);
        samples += entry->samples;
    }
    g_assert_cmpint(samples, ==, profile->samples);
    g_assert_true(isfinite(profile->value) && isfinite(profile->objects));
    g_assert_true(profile->captures >= 0 && profile->processes >= 0 && profile->left_out >= 0);
    g_assert_true(profile->first_us >= 0 && profile->last_us >= 0);
}

static void json_loses_nothing(const PmProfile *profile, PmPool *pool, gboolean is_packed)
{
    g_autoptr(GString) first = g_string_new(NULL), second = g_string_new(NULL);
    pm_profile_write_json(first, profile, NULL, is_packed);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) document = pm_json_parse(first->str, first->len, &error);
    g_autoptr(PmProfile) again = document ? pm_profile_decode(document, pool, &error) : NULL;
    g_assert_no_error(error);
    g_assert(again);
    g_assert_cmpint(again->samples, ==, profile->samples);
    g_assert_cmpuint(again->entries->len, ==, profile->entries->len);
    g_assert_cmpfloat(fabs(again->value / profile->value - 1), <, 1e-9);
    pm_profile_write_json(second, again, NULL, is_packed);
    /* Totals are sums, whose last digits depend on their order. */
    g_assert_cmpstr(strstr(second->str, ",\"entries\":["), ==,
                    strstr(first->str, ",\"entries\":["));
}

/* Folded text and pprof have whole numbers, so only plain counts come back exactly. */
static void counts_come_back(const PmProfile *profile, PmPool *pool, PmFormat format)
{
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        if (entry->value != (double)entry->samples || profile->samples > G_MAXINT)
            return;
    }
    g_autoptr(GString) text =
        format == PM_FORMAT_PPROF ? pm_pprof_encode(profile) : g_string_new(NULL);
    if (format == PM_FORMAT_FOLDED)
        pm_folded_write(text, profile, FALSE);
    /* With names like these, it would pass for JSON or for a table of pmprof-heap's. */
    if (format == PM_FORMAT_FOLDED && (strchr(text->str, '"') || strstr(text->str, "  type")))
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(PmProfile) again = import(text, &(PmQuery){PM_TYPE_CPU}, pool, NULL, &error);
    g_assert_no_error(error);
    g_assert_cmpfloat(fabs(again->value / profile->value - 1), <, 1e-9);
}

static void render(const PmProfile *profile, PmFormat format, gboolean inverted)
{
    g_autoptr(GString) out = g_string_new(NULL);
    pm_format_write_profile(out, format, &(PmPicture){"title", profile, NULL, inverted}, TOP);
    if (format == PM_FORMAT_TEXT)
        pm_profile_write_tree(out, profile, inverted);
    check_output(out, format);
}

/* Bare counts of the same stacks, in other proportions. */
static PmProfile *make_rival(const PmProfile *profile)
{
    PmProfile *rival = pm_profile_create(profile->type);
    for (guint i = 0; i < profile->entries->len; i++)
        pm_profile_add(rival, &(PmEntry){((const PmEntry *)profile->entries->pdata[i])->stack, NULL,
                                         100 + 900 * (i % 2), 100 + 900 * (i % 2)});
    return rival;
}

static void compare(const PmProfile *a, const PmProfile *b, PmNormalization normalization,
                    PmFormat format)
{
    g_auto(PmDiff) diff = {{"a", "b"}, {a, b}, normalization};
    if (!pm_diff_compute(&diff, NULL))
        return;
    for (guint i = 0; i < diff.functions->len; i++) {
        const PmChange *total = &((const PmFunctionChange *)diff.functions->pdata[i])->total;
        g_assert_true(isfinite(pm_change_delta(total)));
        g_assert_true(a != b || !total->significant);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    pm_format_write_diff(out, format, &(PmPicture){"title", .diff = &diff}, TOP);
    check_output(out, format);
}

void fuzz_use_profile(const PmProfile *profile, PmPool *pool, size_t size)
{
    static const PmFormat diff_formats[] = {PM_FORMAT_TEXT, PM_FORMAT_JSON, PM_FORMAT_HTML};
    enum { STEPS = 19 }; /* a prime, so that each step meets each query */
    check_figures(profile);
    guint step = 0;
    for (int is_packed = 0; is_packed < 2; is_packed++)
        if (fuzz_takes(size, step++, STEPS))
            json_loses_nothing(profile, pool, is_packed);
    if (fuzz_takes(size, step++, STEPS))
        counts_come_back(profile, pool, PM_FORMAT_FOLDED);
    if (fuzz_takes(size, step++, STEPS))
        counts_come_back(profile, pool, PM_FORMAT_PPROF);
    for (PmFormat format = PM_FORMAT_TEXT; format <= PM_FORMAT_PT_PMP; format++)
        if (fuzz_takes(size, step++, STEPS))
            render(profile, format, size / STEPS % 2 == 1);
    for (PmNormalization how = 0; how < PM_NORMALIZE_COUNT; how++) {
        if (!fuzz_takes(size, step++, STEPS))
            continue;
        g_autoptr(PmProfile) rival = make_rival(profile);
        compare(profile, profile, how, diff_formats[how % G_N_ELEMENTS(diff_formats)]);
        compare(rival, profile, how, diff_formats[size / STEPS % G_N_ELEMENTS(diff_formats)]);
    }
}

void fuzz_use_history(const PmHistory *history, size_t size)
{
    static const PmFormat formats[] = {PM_FORMAT_TEXT, PM_FORMAT_JSON, PM_FORMAT_HTML};
    for (guint i = 0; i < G_N_ELEMENTS(formats) && history->tracks->len > 0; i++) {
        if (!fuzz_takes(size, i, G_N_ELEMENTS(formats)))
            continue;
        g_autoptr(GString) out = g_string_new(NULL);
        pm_history_report_write(out, formats[i], history, NULL);
        check_output(out, formats[i]);
    }
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) document = pm_history_encode(history);
    g_autoptr(PmHistory) again = pm_history_decode(document, pool, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(again->tracks->len, ==, history->tracks->len);
}

static void use_types(json_t *types)
{
    g_autoptr(json_t) none = json_deep_copy(types);
    json_object_update_new(none, json_pack("{si si s{}}", "count", 0, "bytes", 0, "types"));
    json_t *const sides[] = {types, none, types, types};
    for (gsize i = 0; i + PM_SIDES <= G_N_ELEMENTS(sides); i++) {
        g_autoptr(json_t) growth = pm_type_growth((char *[]){"a", "b"}, sides + i, NULL);
        g_assert_nonnull(growth);
        g_autoptr(GString) out = g_string_new(NULL);
        pm_type_growth_write_text(out, growth, TOP);
        check_output(out, PM_FORMAT_TEXT);
    }
}

void fuzz_import(const uint8_t *data, size_t size)
{
    static const PmQuery queries[] = {
        {PM_TYPE_CPU, .with_sample_clusters = TRUE},
        {PM_TYPE_WALL, .with_sample_clusters = TRUE},
        {PM_TYPE_CPU, PM_GROUP_THREAD},
        {PM_TYPE_CPU, PM_GROUP_PROCESS, {2, G_GINT64_CONSTANT(1) << 52}},
        {PM_TYPE_HEAP, .with_sample_clusters = TRUE},
    };
    /* Most files refuse the later queries, so the first has half of the turns. */
    for (guint i = 0; i < G_N_ELEMENTS(queries); i++) {
        if (!fuzz_takes(size % 2 ? 0 : size, i, G_N_ELEMENTS(queries)))
            continue;
        g_autoptr(PmPool) pool = pm_pool_create();
        g_autoptr(GString) content = fuzz_string(data, size);
        g_autoptr(json_t) types = NULL;
        g_autoptr(GError) error = NULL;
        g_autoptr(PmProfile) profile = import(content, &queries[i], pool, &types, &error);
        g_assert_cmpint(!!profile + !!types + !!error, ==, 1);
        if (profile && profile->samples > 0)
            fuzz_use_profile(profile, pool, size);
        if (types)
            use_types(types);
    }
}
