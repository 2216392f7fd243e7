#include "samples.h"

const PmStack *stack_of(PmPool *pool, const char *functions, gboolean complete)
{
    g_auto(GStrv) names = g_strsplit(functions, "|", -1);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (char **name = names; *name; name++)
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &(PmFrame){.function = *name}));
    return pm_pool_stack(pool, frames, complete);
}

static const char *random_text(PmPool *pool, GRand *random)
{
    static const char *const texts[] = {"main", "", "it's", "a\"b\\", "\033[0m", "\xff", "é;1 2"};
    return pm_pool_text(pool, texts[g_rand_int_range(random, 0, G_N_ELEMENTS(texts))]);
}

static PmSample random_sample(PmPool *pool, GRand *random)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (int depth = g_rand_int_range(random, 0, 6); depth > 0; depth--) {
        PmFrame frame = {.function = random_text(pool, random),
                         .file = g_rand_boolean(random) ? "/a.c" : NULL,
                         .line = g_rand_int_range(random, 0, 3)};
        frame.flags = (guint)g_rand_int_range(random, 0, PM_FRAME_ALL_FLAGS + 1);
        frame.build_id = g_rand_boolean(random) ? "0af3" : NULL;
        frame.address = (guint64)g_rand_int_range(random, -1, 3);
        frame.runtime = g_rand_boolean(random) ? "dotnet" : NULL;
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &frame));
    }
    static const char *const sets[] = {"A", "A,B", "A,it's"};
    return (PmSample){.name = random_text(pool, random),
                      .state = (PmState)g_rand_int_range(random, 0, PM_STATE_COUNT),
                      .experiments = pm_pool_text(pool, sets[g_rand_int_range(random, 0, 3)]),
                      .stack = pm_pool_stack(pool, frames, g_rand_boolean(random)),
                      .count = (guint)g_rand_int_range(random, 1, 5)};
}

GPtrArray *random_captures(PmPool *pool, guint32 seed, guint count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(json_t) labels = json_pack("{ss}", "host", "web1");
    g_autoptr(PmOrigin) origin = pm_origin_create(-(PmId)seed, 7, "/bin/app", labels);
    GPtrArray *captures = pm_capture_list_create();
    for (guint i = 0; i < count; i++) {
        PmCapture *capture = pm_capture_create(origin);
        capture->time_us = 1000 + i;
        capture->engine = "gdb";
        capture->period = 1000 * (gint64)g_rand_int_range(random, 0, 1000);
        capture->weight = g_rand_double_range(random, 1, 9);
        capture->instants = (guint)g_rand_int_range(random, 1, 4);
        capture->heap.figure[PM_HEAP_RSS] = g_rand_int(random);
        for (int threads = g_rand_int_range(random, 1, 20); threads > 0; threads--) {
            PmSample sample = random_sample(pool, random);
            g_array_append_val(capture->samples, sample);
        }
        g_ptr_array_add(captures, capture);
    }
    return captures;
}
