/* What people type: selectors, durations, sizes, percentages and times. */
#include "fuzz.h"

#include "profile/selector.h"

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) text = fuzz_string(data, size);
    try_selector(text->str);
    return 0;
}
