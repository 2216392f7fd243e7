#include "fleet.h"

#include "base/clock.h"

#include <math.h>

enum { DEPTH = 30, IDLE_STACKS = 200, PER_HOST = 20, PERIOD_SECONDS = 300, POOLS = 4 };

struct Fleet {
    PmPool *pool;
    GPtrArray *stacks; /* the idle ones first */
    guint containers;
    gint64 start_us;
    const char *sets[2], *names[POOLS];
};

static const PmFrame *make_frame(PmPool *pool, guint number, int line)
{
    g_autofree char *function =
        g_strdup_printf("shop::part%u::Handler%u::process_request", number % 40, number);
    g_autofree char *file = g_strdup_printf("src/part%u/handler%u.cc", number % 40, number / 8);
    return pm_pool_frame(pool, &(PmFrame){function, file, "/usr/bin/shop", line});
}

/* Low numbers are common: the chance falls with the rank. */
static guint draw(GRand *random, guint count)
{
    return (guint)pow(count + 1, g_rand_double(random)) - 1;
}

/* Each stack branches off an earlier one, as in a call tree. */
static void add_stack(Fleet *fleet, GRand *random, guint functions)
{
    const PmStack *older =
        fleet->stacks->len > 0 ? fleet->stacks->pdata[draw(random, fleet->stacks->len)] : NULL;
    guint own = older ? (guint)g_rand_int_range(random, 2, 10) : DEPTH;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < DEPTH; i++) {
        guint function = (guint)g_rand_int_range(random, 0, (int)functions);
        int line = 10 * g_rand_int_range(random, 1, 4);
        g_ptr_array_add(
            frames, (void *)(i < own ? make_frame(fleet->pool, function, line) : older->frames[i]));
    }
    g_ptr_array_add(fleet->stacks, (void *)pm_pool_stack(fleet->pool, frames, TRUE));
}

Fleet *fleet_create(guint containers, guint stacks, gint64 start_us)
{
    Fleet *fleet = g_new(Fleet, 1);
    PmPool *pool = pm_pool_create();
    *fleet = (Fleet){pool,
                     g_ptr_array_new(),
                     containers,
                     start_us,
                     {pm_pool_text(pool, "A"), pm_pool_text(pool, "B")},
                     {pm_pool_text(pool, "worker"), pm_pool_text(pool, "io"),
                      pm_pool_text(pool, "rpc-client"), pm_pool_text(pool, "background")}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    while (fleet->stacks->len < IDLE_STACKS + stacks)
        add_stack(fleet, random, stacks / 10 + 100);
    return fleet;
}

void fleet_destroy(Fleet *fleet)
{
    g_ptr_array_unref(fleet->stacks);
    pm_pool_destroy(fleet->pool);
    g_free(fleet);
}

static PmOrigin *origin_of(guint container)
{
    GChecksum *fields = pm_id_begin();
    pm_id_add_number(fields, container);
    PmId id = pm_id_finish(fields);
    g_autofree char *name = pm_id_format(id);
    g_autofree char *host = g_strdup_printf("node%u", container / PER_HOST);
    g_autoptr(json_t) labels =
        json_pack("{ss ss ss ss}", "host", host, "container", name, "service", "shop", "pid", "1");
    return pm_origin_create(id, 1, "/usr/bin/shop", labels);
}

/* As a daemon does, it merges threads that look alike. */
static void add_thread(GArray *samples, PmSample thread)
{
    for (guint i = 0; i < samples->len; i++) {
        PmSample *other = &g_array_index(samples, PmSample, i);
        if (other->stack == thread.stack && other->name == thread.name) {
            other->count++;
            return;
        }
    }
    g_array_append_val(samples, thread);
}

PmCapture *fleet_capture(const Fleet *fleet, guint number, guint instants)
{
    const double busy = 1.0 / 16, extra_in_b = 0.01;
    guint container = number % fleet->containers, side = container % 2;
    g_autoptr(GRand) random = g_rand_new_with_seed(number);
    g_autoptr(PmOrigin) origin = origin_of(container);
    PmCapture *capture = pm_capture_create(origin);
    capture->period = PERIOD_SECONDS * PM_SECOND;
    capture->time_us =
        fleet->start_us + number * (pm_microseconds(capture->period) / fleet->containers);
    capture->engine = "gdb";
    capture->pause = g_rand_int_range(random, 50, 200) * PM_MICROSECOND;
    capture->heap.allocator = "glibc";
    for (int i = 0; i < PM_HEAP_NATIVE_COUNT; i++)
        capture->heap.figure[i] = (gint64)g_rand_int_range(random, 50000, 90000) * 4096;
    capture->instants = instants;
    for (guint i = 0; i < instants * FLEET_THREADS; i++) {
        gboolean runs = g_rand_double(random) < busy;
        if (!runs && i >= FLEET_THREADS)
            continue;
        guint place = runs ? IDLE_STACKS + draw(random, fleet->stacks->len - IDLE_STACKS)
                           : draw(random, IDLE_STACKS);
        if (runs && side == 1 && g_rand_double(random) < extra_in_b)
            place = fleet->stacks->len - 1;
        add_thread(capture->samples, (PmSample){0, fleet->names[place % POOLS],
                                                runs ? PM_STATE_RUNNING : PM_STATE_SLEEPING,
                                                fleet->sets[side], fleet->stacks->pdata[place], 1});
    }
    return capture;
}
