#include "profile/lineage.h"
#include "units.h"

/* Times are in seconds, and each capture has a dump. */
static PmLifetime life(PmId host, gint64 first, gint64 last, gint64 captures)
{
    return (PmLifetime){.host = host,
                        .first_us = first * G_TIME_SPAN_SECOND,
                        .last_us = last * G_TIME_SPAN_SECOND,
                        .captures = captures,
                        .dumps = captures};
}

/* How many processes' worth of memory they come to. */
static guint at_once(PmLifetime *lives, guint count)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(PmLifetime));
    for (guint i = 0; i < count; i++)
        lives[i].process = i + 1;
    guint replacements = pm_lineages_find(g_array_append_vals(all, lives, count));
    double parts = 0;
    for (const PmLifetime *at = (const PmLifetime *)all->data;
         at < (const PmLifetime *)all->data + count; at++)
        parts += (double)at->dumps / (double)at->lineage_dumps;
    assert_float_equal(parts, count - replacements, 1e-6);
    return count - replacements;
}

#define ASSERT_AT_ONCE(expected, ...)                                                              \
    assert_int_equal(at_once((PmLifetime[]){__VA_ARGS__},                                          \
                             sizeof((PmLifetime[]){__VA_ARGS__}) / sizeof(PmLifetime)),            \
                     expected)

TEST(restarts_and_handovers_make_one_lineage)
{
    ASSERT_AT_ONCE(1, life(1, 20, 29, 3), life(1, 0, 9, 3), life(1, 10, 19, 3));
    ASSERT_AT_ONCE(1, life(1, 0, 0, 1), life(1, 60, 60, 1));
    ASSERT_AT_ONCE(1, life(1, 0, 105, 20), life(2, 100, 200, 20));
    ASSERT_AT_ONCE(2, life(1, 0, 100, 20), life(1, 0, 40, 8), life(1, 45, 100, 8));
}

TEST(processes_that_may_be_side_by_side_stay_apart)
{
    ASSERT_AT_ONCE(2, life(1, 0, 100, 20), life(1, 50, 150, 20));
    ASSERT_AT_ONCE(2, life(1, 0, 100, 20), life(1, 95, 95, 1));
    ASSERT_AT_ONCE(2, life(1, 0, 10, 2), life(2, 20, 30, 2));
    PmLifetime one_pass[] = {life(1, 0, 0, 1), life(1, 0, 0, 1)};
    one_pass[1].first_us = one_pass[1].last_us = 5000;
    assert_int_equal(at_once(one_pass, 2), 2);
    PmLifetime drawn[] = {life(1, 0, 10, 2), life(1, 20, 30, 2)};
    drawn[0].is_drawn = drawn[1].is_drawn = TRUE;
    assert_int_equal(at_once(drawn, 2), 2);
    PmLifetime services[] = {life(1, 0, 10, 20), life(1, 20, 30, 20)};
    services[1].service = 1;
    assert_int_equal(at_once(services, 2), 2);
}
