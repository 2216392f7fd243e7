/* A made-up runtime in a child process, to follow each hook to the final stack. */
#include "units.h"

#include "base/clock.h"
#include "corefile/writer/core_writer.h"
#include "runtime/runtime.h"
#include "sampler/core_capture.h"
#include "sampler/sampler.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SCRIPT_FUNCTION = 42 };

/* A child has these at the same addresses, and only there is the first one set. */
static volatile guint64 running_function;
static volatile gboolean is_busy;

static int child, merges;
static gboolean switches_stacks;

__attribute__((noinline)) static void interpret(void)
{
    running_function = SCRIPT_FUNCTION;
    while (running_function)
        if (!is_busy)
            pause();
}

__attribute__((noinline)) static void schedule_scripts(void)
{
    running_function = 0;
}

static gboolean is_in(PmSpace *space, const PmSite *site, void (*function)(void))
{
    return pm_space_function_start(space, site->address) == (guint64)function;
}

static void *recognise(PmSpace *space, char **unread G_GNUC_UNUSED)
{
    return child != 0 ? space : NULL;
}

static void close_nothing(void *space G_GNUC_UNUSED)
{
}

static gsize stage(void *space, const PmStagedThread *thread, guint8 buffer[PM_MAX_STAGED_BYTES])
{
    const PmMemory *memory = &pm_space_process(space)->memory;
    if (thread->tid != child || thread->thread_pointer == 0)
        return 0;
    return memory->read(memory, (guint64)&running_function, buffer, sizeof running_function);
}

static PmStep step(void *space, const PmWalkedFrame *frame, PmRegisters *caller)
{
    const PmSite *site = frame->site;
    if (is_in(space, site, schedule_scripts))
        return PM_STEP_AT_ROOT;
    if (!switches_stacks || !is_in(space, site, interpret))
        return PM_STEP_DECLINED;
    *caller = *frame->registers;
    caller->pc = (guint64)schedule_scripts + 1;
    return PM_STEP_TO_CALLER;
}

/* Replaces the interpreter's frame. The line tells which of the merges was the last. */
static void merge(void *space, PmMerge *walk)
{
    const PmThread *thread = walk->thread;
    GArray *sites = walk->sites;
    merges++;
    for (guint i = 0; i < sites->len && thread->staged_size > 0; i++) {
        PmSite *site = &g_array_index(sites, PmSite, i);
        if (is_in(space, site, interpret) && site->sp != 0)
            *site = (PmSite){pm_word_at(thread->staged), .is_merged = TRUE, .detail = merges};
    }
}

static gboolean name_site(void *space G_GNUC_UNUSED, const PmSite *site, GArray *positions)
{
    PmPosition position = {g_strdup_printf("script_%d", (int)site->address), NULL,
                           (int)site->detail};
    g_array_append_val(positions, position);
    return TRUE;
}

static const PmRuntimeType made_up = {
    .id = "made-up",
    .name = "Made-up",
    .recognise = recognise,
    .close = close_nothing,
    .stage = stage,
    .needs_thread_pointer = TRUE,
    .step = step,
    .merge = merge,
    .name_site = name_site,
};

extern const PmRuntimeType pm_dotnet_runtime;
const PmRuntimeType *const pm_runtime_types[] = {&pm_dotnet_runtime, &made_up, NULL};

static void start_child(gboolean busy)
{
    is_busy = busy;
    child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        interpret();
        _exit(0);
    }
    PmTaskMemory task = pm_task_memory(child);
    for (guint64 seen = 0; seen == 0; pm_sleep(PM_MILLISECOND))
        assert_true(pm_memory_read(&task.memory, (guint64)&running_function, &seen, sizeof seen));
}

static int end_child(void **state G_GNUC_UNUSED)
{
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    child = merges = switches_stacks = 0;
    return 0;
}

static PmCapture *capture_live(const PmSamplerSettings *settings, PmPool *pool)
{
    g_autoptr(PmSampler) sampler = pm_sampler_create(settings, pool);
    return pm_sampler_capture(sampler, child, NULL, NULL, NULL);
}

static PmCapture *capture_core(const PmSamplerSettings *settings, PmPool *pool)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "core", NULL);
    g_autoptr(PmHeapTarget) target = pm_heap_target_open(settings, child, NULL);
    assert_true(pm_core_writer_run(target, path, 60 * PM_SECOND, &(PmCoreReport){0}, NULL));
    PmCapture *capture = pm_core_capture(settings, &(PmCoreSource){path}, pool, NULL);
    unlink(path);
    rmdir(folder);
    return capture;
}

static void expect_script(PmCapture *(*take)(const PmSamplerSettings *, PmPool *), PmEngine engine,
                          int last_merge)
{
    g_autofree char *gdb = g_find_program_in_path("gdb");
    if (!gdb && engine != PM_ENGINE_NATIVE)
        skip();
    PmSamplerSettings settings;
    pm_sampler_settings_init(&settings);
    settings.engine = engine;
    settings.heap_reader = PM_HEAP_READER_OFF;
    settings.gdb.pause_limit = settings.gdb.time_limit;
    merges = 0;
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmCapture) capture = take(&settings, pool);
    pm_sampler_settings_deinit(&settings);
    assert_non_null(capture);
    const PmStack *stack = g_array_index(capture->samples, PmSample, 0).stack;
    guint at = 0;
    while (at < stack->depth && !g_str_equal(stack->frames[at]->function, "script_42"))
        at++;
    assert_true(stack->complete && at + 1 < stack->depth);
    assert_string_equal(stack->frames[at]->module, "made-up");
    assert_int_equal(stack->frames[at]->line, last_merge);
    if (switches_stacks)
        assert_string_equal(stack->frames[stack->depth - 1]->function, "schedule_scripts");
}

FIXTURE_TEST(a_runtime_stages_and_merges_for_a_running_thread, NULL, end_child)
{
    start_child(TRUE);
    expect_script(capture_live, PM_ENGINE_NATIVE, 1);
    expect_script(capture_live, PM_ENGINE_GDB, 2);
}

FIXTURE_TEST(a_runtime_stages_and_merges_for_a_sleeper_under_every_engine, NULL, end_child)
{
    start_child(FALSE);
    expect_script(capture_live, PM_ENGINE_NATIVE, 1);
    expect_script(capture_live, PM_ENGINE_GDB, 2);
    expect_script(capture_live, PM_ENGINE_ATTACH, 1);
}

FIXTURE_TEST(a_runtime_stages_and_merges_in_a_core, NULL, end_child)
{
    start_child(FALSE);
    expect_script(capture_core, PM_ENGINE_NATIVE, 1);
    expect_script(capture_core, PM_ENGINE_GDB, 2);
}

FIXTURE_TEST(gdb_does_not_replace_the_steps_of_a_runtime, NULL, end_child)
{
    switches_stacks = TRUE;
    start_child(TRUE);
    expect_script(capture_live, PM_ENGINE_GDB, 1);
}

TEST(a_modifier_of_a_dotnet_return_type_is_no_method)
{
    PmPosition position;
    pm_dotnet_runtime.parse_perf_map(
        "instance void modreq([Runtime]IsExternalInit) [App] Cart::set_Id(int32)[QuickJitted]",
        &position);
    g_autofree char *function = position.function;
    assert_string_equal(function, "Cart::set_Id");
}
