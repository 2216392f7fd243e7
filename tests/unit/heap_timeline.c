#include "units.h"

#include "formats/jemalloc_dump.h"
#include "profile/heap_timeline.h"

#include <math.h>

enum { DUMPS = 2000, SAMPLE_BYTES = 1024, SPIKE_AT = 777 };

static PmLiveSize leak(guint at)
{
    return (PmLiveSize){at + 1, 4096.0 * (at + 1)};
}

static PmLiveSize doubling(guint at)
{
    return (PmLiveSize){1, exp2(ceil(log2(4096.0 * (at + 1))))};
}

static PmLiveSize warm_up(guint at)
{
    return leak(MIN(at, DUMPS * 6 / 10));
}

static PmLiveSize sawtooth(guint at)
{
    return leak(at % 300);
}

static PmLiveSize regrown(guint at)
{
    return doubling(at % 1100);
}

static PmLiveSize spike(guint at)
{
    return at == SPIKE_AT ? (PmLiveSize){1, 1e9} : (PmLiveSize){0};
}

TEST(a_long_run_keeps_its_trends_and_its_peak_in_bounded_memory)
{
    static const struct {
        const char *name;
        PmLiveSize (*live)(guint at);
        PmTrend trend;
    } cases[] = {{"leak", leak, PM_TREND_GROWING},    {"doubling", doubling, PM_TREND_GROWING},
                 {"warm_up", warm_up, PM_TREND_HELD}, {"sawtooth", sawtooth, PM_TREND_HELD},
                 {"regrown", regrown, PM_TREND_HELD}, {"spike", spike, PM_TREND_TEMPORARY}};
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmHeapTimeline) timeline = pm_heap_timeline_create();
    const PmStack *stacks[G_N_ELEMENTS(cases)];
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) frames = g_ptr_array_new();
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &(PmFrame){cases[i].name}));
        stacks[i] = pm_pool_stack(pool, frames, TRUE);
    }
    for (guint at = 0; at < DUMPS; at++) {
        pm_heap_timeline_begin(timeline, at * G_TIME_SPAN_SECOND, SAMPLE_BYTES, FALSE);
        for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
            pm_heap_timeline_add(timeline, stacks[i], cases[i].live(at), (PmLiveSize){0});
    }
    pm_heap_timeline_finish(timeline, 0);
    assert_in_range(timeline->moments->len, PM_MAX_MOMENTS / 4, PM_MAX_MOMENTS);
    assert_int_equal(
        g_array_index(timeline->moments, PmPoint, pm_heap_timeline_peak(timeline)).time_us,
        SPIKE_AT * G_TIME_SPAN_SECOND);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        guint place = 0;
        while (place + 1 < timeline->sites->len &&
               ((PmAllocationSite *)timeline->sites->pdata[place])->stack != stacks[i])
            place++;
        const PmAllocationSite *site = timeline->sites->pdata[place];
        assert_ptr_equal(site->stack, stacks[i]);
        assert_string_equal(pm_trend_name(site->trend), pm_trend_name(cases[i].trend));
        assert_true(site->last.bytes == cases[i].live(DUMPS - 1).bytes);
    }
}

TEST(a_jemalloc_dump_that_is_cut_anywhere_has_all_its_stacks_or_no_map)
{
    static const char whole[] = "heap_v2/1024\n  t*: 3: 1048608 [0: 0]\n"
                                "@ 0x10 0x20\n  t*: 2: 32 [0: 0]\n  t0: 2: 32 [0: 0]\n"
                                "@ 0x30\n  t*: 1: 1048576 [0: 0]\n\nMAPPED_LIBRARIES:\n"
                                "1000-2000 rw-p 00000000 00:00 0 [stack]\n";
    guint accepted = 0;
    for (gssize size = 0; size < (gssize)sizeof whole; size++) {
        g_autoptr(GString) content = g_string_new_len(whole, size);
        g_autoptr(PmJemallocDump) dump = pm_jemalloc_dump_parse(content, NULL);
        if (!dump || !dump->maps)
            continue;
        accepted++;
        assert_int_equal(dump->stacks->len, 2);
        const PmJemallocStack *stacks = (const PmJemallocStack *)dump->stacks->data;
        assert_int_equal(lround(stacks[0].live.bytes), 2064);
        assert_int_equal(lround(stacks[1].live.bytes), 1048576);
    }
    assert_true(accepted > 0);
}
