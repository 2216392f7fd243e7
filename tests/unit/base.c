#include "units.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"
#include "base/units.h"

TEST(durations_are_read_as_people_type_them)
{
    static const struct {
        const char *text;
        gint64 milliseconds;
    } cases[] = {{"300", 300000}, {"5m", 300000}, {"250ms", 250}, {"0.5", 500}, {" 2 H ", 7200000}};
    gint64 duration;
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_true(pm_duration_parse(cases[i].text, &duration, NULL));
        assert_int_equal(duration, cases[i].milliseconds * PM_MILLISECOND);
    }
    static const char *const wrong[] = {"",    "s",    "0",         "-1", "nan",
                                        "inf", "1e30", "5 parsecs", "1,5"};
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(pm_duration_parse(wrong[i], &duration, NULL));
}

TEST(sizes_are_read_and_written)
{
    guint64 bytes;
    assert_true(pm_size_parse("1.5 GiB", &bytes, NULL));
    assert_int_equal(bytes, 3U << 29);
    assert_string_equal(pm_size_text(bytes).text, "1.5 GiB");
    assert_string_equal(pm_size_text(0).text, "0 B");
    assert_false(pm_size_parse("lots", &bytes, NULL));
}

TEST(text_is_made_inert)
{
    g_autofree char *text = pm_text_inert("é\033[0m\n\xff\xc2\x9b\xe2\x80\xae");
    assert_string_equal(text, "é\\x1b[0m\\x0a\xef\xbf\xbd\\u009b\\u202e");
}

TEST(gunzip_stops_at_its_limit_and_at_damage)
{
    g_autofree char *plain = g_strnfill(100000, 'x');
    g_autoptr(GString) packed = pm_gzip(plain, 100000);
    g_autoptr(GString) back = pm_gunzip(packed->str, packed->len, 100000, NULL);
    assert_string_equal(back->str, plain);
    g_autoptr(GError) error = NULL;
    assert_null(pm_gunzip(packed->str, packed->len, 99999, &error));
    assert_true(pm_error_is(error, PM_ERROR_LIMIT));
    assert_null(pm_gunzip(packed->str, packed->len - 1, 100000, NULL));
}

TEST(eight_digits_are_no_age)
{
    gint64 time_us;
    assert_false(pm_time_parse("20260301", &time_us, NULL));
    assert_false(pm_time_parse(" 20260301", &time_us, NULL));
}
