/* What people type: selectors, durations, sizes, percentages, times and the configuration file. */
#include "fuzz.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/config.h"
#include "cli/values.h"
#include "profile/selector.h"

#include <math.h>
#include <string.h>

static void try_selector(const char *text)
{
    g_autoptr(PmSelector) selector = pm_selector_parse(text, NULL);
    if (!selector)
        return;
    g_autofree char *written = pm_selector_format(selector);
    g_autoptr(GError) error = NULL;
    g_autoptr(PmSelector) again = pm_selector_parse(written, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(again->experiments, ==, selector->experiments);
    g_assert_true(json_equal(again->labels, selector->labels));
    g_assert_cmpint(again->range.since_us, ==, selector->range.since_us);
    g_assert_cmpint(again->range.until_us, ==, selector->range.until_us);
}

/* What pmprof prints of a quantity can be typed in again, and is off by no more than its rounding.
 */
static void try_quantities(const char *text)
{
    gint64 duration, time_us, again;
    if (pm_duration_parse(text, &duration, NULL)) {
        g_assert_true(pm_duration_parse(pm_duration_text(duration).text, &again, NULL));
        g_assert_cmpfloat(fabs((double)again / (double)duration - 1), <=, 0.051);
    }
    guint64 bytes, bytes_again;
    if (pm_size_parse(text, &bytes, NULL)) {
        g_assert_true(pm_size_parse(pm_size_text(bytes).text, &bytes_again, NULL));
        g_assert_cmpfloat(fabs((double)bytes_again / (double)bytes - 1), <=, 0.051);
    }
    double fraction;
    if (pm_percent_parse(text, &fraction, NULL))
        g_assert_true(fraction > 0 && fraction <= 1);
    if (pm_time_parse(text, &time_us, NULL)) {
        g_assert_true(pm_time_parse(pm_time_text(time_us, TRUE).text, &again, NULL));
        g_assert_cmpint(again, ==, time_us);
    }
}

typedef struct {
    char *text, **texts;
    GArray *pids;
    gboolean is_on;
    guint count;
    gint64 duration;
    guint64 size;
    double fraction;
    PmType type;
} Settings;

#define AT(field) offsetof(Settings, field)

/* One of each kind that the daemon has. */
static const PmOption options[] = {
    {"db", "", pm_parse_text, AT(text), ""},
    {"label", "", pm_parse_texts, AT(texts), ""},
    {"pid", "", pm_parse_pids, AT(pids), ""},
    {"host", NULL, pm_parse_switch, AT(is_on), ""},
    {"count", "", pm_parse_count, AT(count), ""},
    {"interval", "", pm_parse_duration, AT(duration), ""},
    {"max-db-size", "", pm_parse_size, AT(size), ""},
    {"max-overhead", "", pm_parse_percent, AT(fraction), ""},
    {"type", "", pm_parse_type, AT(type), ""},
    {0},
};

static void try_configuration(const uint8_t *data, size_t size)
{
    const PmCommand command = {"settings", .groups = (PmOptionGroup[]){{NULL, options}, {0}}};
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, 2, (char *[]){"settings", "--count=1", NULL}, &line);
    Settings settings = {0};
    g_autoptr(GError) error = NULL;
    g_assert_true(pm_config_apply(fuzz_file(data, size), &line, &settings, &error) == !error);
    g_assert_cmpuint(settings.count, ==, 0);
    g_assert_true(!settings.text || !strpbrk(settings.text, "\r\n"));
    g_free(settings.text);
    g_strfreev(settings.texts);
    g_clear_pointer(&settings.pids, g_array_unref);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = fuzz_string(data, size);
    try_selector(text->str);
    try_quantities(text->str);
    try_configuration(data, size);
    g_autofree char *inert = pm_text_inert(text->str);
    g_assert_true(g_utf8_validate(inert, -1, NULL) && !strpbrk(inert, "\033\r\n"));
    return 0;
}
