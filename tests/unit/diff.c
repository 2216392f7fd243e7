#include "units.h"

#include "base/units.h"
#include "diff/change.h"
#include "diff/t_distribution.h"
#include "profile/selector.h"
#include "render/text/capture.h"
#include "upload/pyroscope/fit.h"

#include <math.h>
#include <string.h>

/* With one and two degrees of freedom the distribution has a closed form. */
TEST(students_t_has_its_known_values)
{
    for (int step = 1; step < 300; step++) {
        double t = pow(1.05, step) / 100;
        assert_true(fabs(pm_t_distribution_tails(t, 1) / (2 * atan(1 / t) / G_PI) - 1) < 1e-9);
        assert_true(fabs(pm_t_distribution_tails(t, 2) / (1 - t / sqrt(2 + t * t)) - 1) < 1e-6);
    }
    assert_float_equal(pm_t_distribution_limit(0.05, 10), 2.228139, 1e-5);
    assert_float_equal(pm_t_distribution_limit(0.001, 120), 3.373454, 1e-5);
    assert_float_equal(pm_t_distribution_limit(0.05, 900000), 1.959964, 1e-4);
    assert_float_equal(pm_t_distribution_limit(0.05, INFINITY), 1.959964, 1e-5);
}

TEST(false_discoveries_are_judged_by_rank)
{
    /* The second misses its own bound of 0.02, but the third carries it. */
    const double chances[] = {0.001, 0.025, 0.029, 0.045, 0.5};
    PmChange changes[G_N_ELEMENTS(chances)];
    for (gsize i = 0; i < G_N_ELEMENTS(chances); i++)
        changes[i] = (PmChange){{0, pm_t_distribution_limit(chances[i], 30)}, 1, 30, TRUE};
    pm_changes_judge(changes, G_N_ELEMENTS(changes));
    for (gsize i = 0; i < G_N_ELEMENTS(chances); i++)
        assert_int_equal(changes[i].significant, i < 3);
}

TEST(times_are_read_as_people_write_them)
{
    static const char *const same[] = {"2026-03-01T14:30:00Z", "2026-03-01 14:30z",
                                       "2026-03-01t16:30+02:00", "20260301T093000-0500",
                                       " 2026-03-01 14:30:00.0 Z "};
    gint64 time_us;
    for (gsize i = 0; i < G_N_ELEMENTS(same); i++) {
        assert_true(pm_time_parse(same[i], &time_us, NULL));
        assert_string_equal(pm_time_text(time_us, FALSE).text, same[0]);
    }
    assert_true(pm_time_parse("2026-03-01", &time_us, NULL));
    assert_true(pm_time_parse("2h", &time_us, NULL));
    assert_true(g_get_real_time() - time_us >= G_GINT64_CONSTANT(7200000000));
    static const char *const wrong[] = {"", "01/02/2026", "2026-02-30", "20260301", "14:30", "-2h"};
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(pm_time_parse(wrong[i], &time_us, NULL));
}

TEST(a_selector_survives_being_written)
{
    g_autoptr(PmSelector) first = pm_selector_parse("B,host=web3,experiment=a=b,Since=2h", NULL);
    g_autofree char *text = pm_selector_format(first);
    g_autoptr(PmSelector) second = pm_selector_parse(text, NULL);
    assert_string_equal(second->experiments, "B,a=b");
    assert_true(json_equal(first->labels, second->labels));
    assert_true(first->range.since_us == second->range.since_us && second->range.until_us == 0);
}

static const PmStack *spin_at(PmPool *pool, guint64 address)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    PmFrame frame = {"spin", .module = "/svc", .build_id = address ? "aa" : NULL, address};
    g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &frame));
    return pm_pool_stack(pool, frames, TRUE);
}

TEST(threads_that_differ_only_in_addresses_are_listed_together)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(json_t) labels = json_object();
    g_autoptr(PmOrigin) origin = pm_origin_create(1, 1, "/svc", labels);
    g_autoptr(PmCapture) capture = pm_capture_create(origin);
    capture->engine = "native";
    for (int tid = 1; tid <= 3; tid++) {
        PmSample sample = {tid, NULL, PM_STATE_RUNNING, "", spin_at(pool, (guint)tid), 1};
        g_array_append_val(capture->samples, sample);
    }
    g_autoptr(GString) text = g_string_new(NULL);
    pm_capture_write_text(text, capture, PM_TYPE_WALL);
    assert_non_null(strstr(text->str, "\n3 threads, running: 1, 2, 3\n"));
}

static PmPieceOutcome append_piece(const PmPiece *piece, void *text)
{
    g_string_append_len(text, piece->pprof->str, (gssize)piece->pprof->len);
    return PM_PIECE_DONE;
}

TEST(addresses_add_nothing_to_an_upload_to_pyroscope)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GString) plain = g_string_new(NULL), placed = g_string_new(NULL);
    for (guint has_places = 0; has_places <= 1; has_places++) {
        g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_CPU);
        for (guint64 address = 1; address <= 100; address++)
            pm_profile_add(profile, &(PmEntry){spin_at(pool, has_places * address), NULL, 1, 1});
        assert_true(pm_pyroscope_fit(
            profile, &(PmFitting){1 << 20, pool, append_piece, has_places ? placed : plain}));
    }
    assert_true(plain->len > 0 && g_string_equal(plain, placed));
}
