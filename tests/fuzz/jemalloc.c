/* jemalloc's heap dumps, on into a heap timeline and all that is written of one. */
#include "profiles.h"

#include "formats/heap_timeline_json.h"
#include "formats/heaptrack.h"
#include "formats/jemalloc_dump.h"
#include "render/heap_timeline_report.h"

#include <math.h>

static void add_stacks(PmHeapTimeline *timeline, const PmJemallocDump *dump, double scale,
                       PmPool *pool)
{
    for (guint i = 0; i < dump->stacks->len; i++) {
        const PmJemallocStack *stack = &g_array_index(dump->stacks, PmJemallocStack, i);
        g_assert_true(stack->live.objects >= 0 && stack->live.bytes >= 0 &&
                      isfinite(stack->allocated.bytes));
        g_assert_cmpuint(stack->first + stack->depth, <=, dump->addresses->len);
        g_autoptr(GPtrArray) frames = g_ptr_array_new();
        for (guint k = 0; k < stack->depth; k++) {
            g_autofree char *name =
                g_strdup_printf("%lx", g_array_index(dump->addresses, guint64, stack->first + k));
            g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &(PmFrame){name}));
        }
        pm_heap_timeline_add(timeline, pm_pool_stack(pool, frames, stack->depth > 0),
                             (PmLiveSize){stack->live.objects * scale, stack->live.bytes * scale},
                             stack->allocated);
    }
}

static void use_timeline(const PmHeapTimeline *timeline, PmPool *pool, size_t size)
{
    enum { STEPS = 5, TOP = 20 };
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, (void *)timeline);
    if (fuzz_takes(size, 0, STEPS)) {
        pm_heap_timelines_write_json(out, alone);
        g_autoptr(json_t) document = pm_json_parse(out->str, out->len, NULL);
        g_assert_cmpuint(json_array_size(json_object_get(document, "allocations")), ==,
                         timeline->sites->len);
    }
    if (fuzz_takes(size, 1, STEPS))
        pm_heap_timelines_write_text(out, alone, TOP);
    if (fuzz_takes(size, 2, STEPS))
        pm_heap_timelines_write_html(out, alone);
    if (fuzz_takes(size, 3, STEPS))
        pm_heaptrack_write(out, timeline);
    if (!fuzz_takes(size, 4, STEPS))
        return;
    g_autoptr(json_t) labels = json_object();
    g_autoptr(PmOrigin) origin = pm_origin_create(1, 1, timeline->program, labels);
    g_autoptr(PmCapture) capture =
        pm_heap_timeline_capture(timeline, pm_heap_timeline_peak(timeline), origin, "");
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_HEAP);
    pm_profile_add_dump(profile, capture, 0, 1, PM_GROUP_NONE, pool);
    if (profile->samples > 0)
        fuzz_use_profile(profile, pool, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) content = fuzz_string(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(PmJemallocDump) dump = pm_jemalloc_dump_parse(content, &error);
    g_assert_true(!dump != !error);
    if (!dump)
        return 0;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmHeapTimeline) timeline = pm_heap_timeline_create();
    timeline->program = g_strdup("program");
    /* One dump, or enough of them to show growth. */
    guint dumps = size % 7 == 0 ? PM_LEAST_GROWTH_POINTS + 1 : 1;
    for (guint i = 1; i <= dumps; i++) {
        pm_heap_timeline_begin(timeline, i * G_TIME_SPAN_MINUTE, dump->sample_bytes, FALSE);
        add_stacks(timeline, dump, (double)i / dumps, pool);
    }
    pm_heap_timeline_finish(timeline, 0);
    use_timeline(timeline, pool, size);
    return 0;
}
