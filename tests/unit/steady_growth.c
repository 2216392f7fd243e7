#include "profile/series.h"
#include "render/chart.h"
#include "units.h"

#include <math.h>

enum { TRIALS = 100 };

/* Each takes the time, from 0 to 1 in an hour, and a number from 0 to 1 that the trial keeps. */
typedef double (*Shape)(double time, double chance);

static double flat(double time G_GNUC_UNUSED, double chance)
{
    return chance;
}

static double warm_up(double time, double chance)
{
    return fmin(time / (0.1 + 0.5 * chance), 1);
}

/* 130 KiB after 15 MiB. */
static double creep_after_warm_up(double time, double chance)
{
    return 15360 * fmin(time / (0.02 + 0.2 * chance), 1) + 130 * time;
}

static double saturation(double time, double chance)
{
    return 1 - exp(-time * (5 + 10 * chance));
}

static double jump(double time, double chance)
{
    return time > chance;
}

static double sawtooth(double time, double chance)
{
    return fmod(time * (1.5 + 20 * chance) + chance, 1);
}

static double line(double time, double chance G_GNUC_UNUSED)
{
    return time;
}

static double stairs(double time, double chance)
{
    return floor(time * 20 + chance) / 20;
}

static double leak_after_warm_up(double time, double chance)
{
    return time + 5 * fmin(time / (0.01 + 0.1 * chance), 1);
}

/* 10 MiB after 1 GiB. */
static double leak_after_large_warm_up(double time, double chance)
{
    return (1 << 30) * fmin(time / (0.01 + 0.1 * chance), 1) + (10 << 20) * time;
}

static double late_leak(double time, double chance)
{
    return fmax(time - 0.2 - 0.2 * chance, 0);
}

static double leak_under_sawtooth(double time, double chance)
{
    return time + fmod(time * (100 + 50 * chance), 1);
}

/* In how many trials it is flagged; with `rate` above zero, only at about that rate. */
static int flagged(Shape shape, guint count, double noise, double rate)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int flags = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(PmPoint));
        double chance = g_rand_double(random), time = 0;
        for (guint i = 0; i < count; i++) {
            PmPoint point = {(gint64)(time * G_TIME_SPAN_HOUR),
                             shape(time, chance) + noise * g_rand_double(random)};
            g_array_append_val(points, point);
            time -= log(1 - g_rand_double(random)) / count;
        }
        PmGrowth growth = pm_growth_measure(points, 0);
        flags += growth.is_steady && (rate == 0 || fabs(growth.per_hour / rate - 1) < 0.2);
    }
    return flags;
}

TEST(growth_is_not_seen_in_noise_a_warm_up_or_a_sawtooth)
{
    const Shape shapes[] = {flat, warm_up, creep_after_warm_up, saturation, jump, sawtooth};
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
        int flags[] = {flagged(shapes[i], 40, 0, 0), flagged(shapes[i], 40, 0.1, 0),
                       flagged(shapes[i], 1000, 0.1, 0)};
        assert_in_range(MAX(MAX(flags[0], flags[1]), flags[2]), 0, 5);
    }
}

TEST(growth_is_seen_with_its_rate)
{
    assert_int_equal(flagged(line, PM_LEAST_GROWTH_POINTS - 1, 0, 0), 0);
    assert_int_equal(flagged(line, PM_LEAST_GROWTH_POINTS, 0, 1), TRIALS);
    int flags[] = {flagged(line, 40, 0.1, 1),
                   flagged(line, 1000, 1, 1),
                   flagged(late_leak, 1000, 0.02, 0),
                   flagged(stairs, 100, 0, 1),
                   flagged(leak_after_warm_up, 100, 0.02, 1),
                   flagged(leak_after_large_warm_up, 100, 0, 10 << 20),
                   flagged(leak_under_sawtooth, 1000, 0, 1)};
    for (gsize i = 0; i < G_N_ELEMENTS(flags); i++)
        assert_in_range(flags[i], 90, TRIALS);
}

TEST(sparkline_follows_time_and_not_the_count_of_points)
{
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(PmPoint));
    g_array_append_vals(points, (PmPoint[]){{10, 0}, {11, 0}, {12, 0}, {40, 300}, {55, 700}}, 5);
    g_autoptr(GString) out = g_string_new(NULL);
    pm_sparkline_append(out, points, 0, 70, 7);
    assert_string_equal(out->str, " ▁▁▁▄█ ");
}
