#include "fleet.h"

#include "base/clock.h"

#include <math.h>

enum { DEPTH = 30, IDLE_STACKS = 200, PER_HOST = 20, PERIOD_SECONDS = 300, POOLS = 4 };

/* A running thread is at one of this many instructions of its function. */
enum { INSTRUCTIONS = 32, FUNCTION_BYTES = 1024, TEXT_START = 0x200000 };

typedef struct {
    const char *name, *program, *build_id;
    GPtrArray *paths; /* PmStack, the idle ones first */
} Service;

struct Fleet {
    PmPool *pool;
    GArray *services;
    guint containers;
    gint64 start_us;
    const char *sets[2], *names[POOLS];
};

static const PmFrame *make_frame(PmPool *pool, const Service *service, guint number, int line)
{
    g_autofree char *function = g_strdup_printf("%s::part%u::Handler%u::process_request",
                                                service->name, number % 40, number);
    g_autofree char *file = g_strdup_printf("src/part%u/handler%u.cc", number % 40, number / 8);
    guint64 address = TEXT_START + number * FUNCTION_BYTES + 23 * (guint)line;
    return pm_pool_frame(
        pool, &(PmFrame){function, file, service->program, line, 0, service->build_id, address});
}

/* Low numbers are common: the chance falls with the rank. */
static guint draw(GRand *random, guint count)
{
    return (guint)pow(count + 1, g_rand_double(random)) - 1;
}

/* Each path branches off an earlier one, as in a call tree. */
static void add_path(PmPool *pool, Service *service, GRand *random, guint functions)
{
    GPtrArray *paths = service->paths;
    const PmStack *older = paths->len > 0 ? paths->pdata[draw(random, paths->len)] : NULL;
    guint own = older ? (guint)g_rand_int_range(random, 2, 10) : DEPTH;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (guint i = 0; i < DEPTH; i++) {
        guint function = (guint)g_rand_int_range(random, 0, (int)functions);
        int line = 10 * g_rand_int_range(random, 1, 4);
        g_ptr_array_add(frames, (void *)(i < own ? make_frame(pool, service, function, line)
                                                 : older->frames[i]));
    }
    g_ptr_array_add(paths, (void *)pm_pool_stack(pool, frames, TRUE));
}

static Service make_service(PmPool *pool, guint number, guint paths)
{
    g_autofree char *name = number > 0 ? g_strdup_printf("shop%u", number) : g_strdup("shop");
    g_autofree char *program = g_strconcat("/usr/bin/", name, NULL);
    g_autofree char *build_id = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    Service service = {pm_pool_text(pool, name), pm_pool_text(pool, program),
                       pm_pool_text(pool, build_id), g_ptr_array_new()};
    g_autoptr(GRand) random = g_rand_new_with_seed(1 + number);
    while (service.paths->len < IDLE_STACKS + paths)
        add_path(pool, &service, random, paths / 10 + 100);
    return service;
}

Fleet *fleet_create(guint containers, guint services, guint paths, gint64 start_us)
{
    Fleet *fleet = g_new(Fleet, 1);
    PmPool *pool = pm_pool_create();
    *fleet = (Fleet){pool,
                     g_array_new(FALSE, FALSE, sizeof(Service)),
                     containers,
                     start_us,
                     {pm_pool_text(pool, "A"), pm_pool_text(pool, "B")},
                     {pm_pool_text(pool, "worker"), pm_pool_text(pool, "io"),
                      pm_pool_text(pool, "rpc-client"), pm_pool_text(pool, "background")}};
    while (fleet->services->len < services) {
        Service service = make_service(pool, fleet->services->len, paths);
        g_array_append_val(fleet->services, service);
    }
    return fleet;
}

void fleet_destroy(Fleet *fleet)
{
    for (guint i = 0; i < fleet->services->len; i++)
        g_ptr_array_unref(g_array_index(fleet->services, Service, i).paths);
    g_array_unref(fleet->services);
    pm_pool_destroy(fleet->pool);
    g_free(fleet);
}

static PmOrigin *origin_of(guint container, const Service *service)
{
    GChecksum *fields = pm_id_begin();
    pm_id_add_number(fields, container);
    PmId id = pm_id_finish(fields);
    g_autofree char *name = pm_id_format(id);
    g_autofree char *host = g_strdup_printf("node%u", container / PER_HOST);
    g_autoptr(json_t) labels = json_pack("{ss ss ss ss}", "host", host, "container", name,
                                         "service", service->name, "pid", "1");
    return pm_origin_create(id, 1, service->program, labels);
}

/* The path, with its leaf that many instructions on. */
static const PmStack *advance(PmPool *pool, const PmStack *path, guint instructions)
{
    PmFrame leaf = *path->frames[0];
    leaf.address += 4 * (guint64)instructions;
    leaf.line += (int)instructions / 4;
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(DEPTH);
    g_ptr_array_add(frames, (void *)pm_pool_frame_of_texts(pool, &leaf));
    for (guint i = 1; i < path->depth; i++)
        g_ptr_array_add(frames, (void *)path->frames[i]);
    return pm_pool_stack(pool, frames, TRUE);
}

/* Divides the CPU time of a period among the running samples. */
static void add_cpu_time(PmCapture *capture, const char *experiments, double cores)
{
    double seconds = cores * PERIOD_SECONDS, running = 0;
    PmSample *samples = (PmSample *)capture->samples->data;
    for (guint i = 0; i < capture->samples->len; i++)
        running += samples[i].state == PM_STATE_RUNNING ? samples[i].count : 0;
    for (guint i = 0; i < capture->samples->len; i++)
        samples[i].cpu =
            samples[i].state == PM_STATE_RUNNING ? seconds * samples[i].count / running : 0;
    *pm_usage_row(capture->usage, experiments) =
        (PmUsage){{[PM_USAGE_SPAN] = PERIOD_SECONDS,
                   [PM_USAGE_CPU] = seconds,
                   [PM_USAGE_SAMPLED] = running > 0 ? seconds : 0}};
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
    const Service *service =
        &g_array_index(fleet->services, Service, container / 2 % fleet->services->len);
    g_autoptr(PmOrigin) origin = origin_of(container, service);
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
        guint place = runs ? IDLE_STACKS + draw(random, service->paths->len - IDLE_STACKS)
                           : draw(random, IDLE_STACKS);
        if (runs && side == 1 && g_rand_double(random) < extra_in_b)
            place = service->paths->len - 1;
        const PmStack *stack = service->paths->pdata[place];
        if (runs)
            stack = advance(fleet->pool, stack, draw(random, INSTRUCTIONS));
        add_thread(capture->samples, (PmSample){0, fleet->names[place % POOLS],
                                                runs ? PM_STATE_RUNNING : PM_STATE_SLEEPING,
                                                fleet->sets[side], stack, 1});
    }
    if (instants > 1)
        add_cpu_time(capture, fleet->sets[side],
                     busy * FLEET_THREADS * g_rand_double_range(random, 0.9, 1.1));
    return capture;
}
