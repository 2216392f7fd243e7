/* .NET behind the runtime interface. Its code keeps frame pointers. */
#include "arch/dotnet_frames.h"
#include "base/log.h"
#include "runtime/dotnet/detect.h"
#include "runtime/dotnet/heap.h"
#include "runtime/dotnet/methods.h"
#include "runtime/runtime.h"

typedef struct {
    PmSpace *space;
    PmDotnetMethods *methods;
    PmDotnetGc gc;
} State;

static void *recognise(PmSpace *space, char **unread G_GNUC_UNUSED)
{
    if (!pm_dotnet_is_present(pm_space_maps(space)))
        return NULL;
    State *state = g_new(State, 1);
    *state = (State){space, pm_dotnet_methods_create(pm_space_process(space))};
    return state;
}

static void close_state(void *state)
{
    pm_dotnet_methods_destroy(((State *)state)->methods);
    g_free(state);
}

static void refresh(void *state)
{
    pm_dotnet_methods_age(((State *)state)->methods);
}

/* A site's `detail`: the frame in which a method ran until it was recompiled. */
enum { REPLACED = 1 };

static gboolean is_generated(PmSpace *space, const PmSite *site)
{
    const PmModule *module = pm_space_module(space, site->address);
    return module && !module->binary;
}

/* While the runtime is at work in the patchpoint, the old frame is still the only one. */
static PmStep step(void *data, const PmWalkedFrame *frame, PmRegisters *caller)
{
    PmSpace *space = ((State *)data)->space;
    if (frame->sites->len < 2 || !is_generated(space, frame->site) ||
        !is_generated(space, frame->site - 1) ||
        !pm_arch_leave_replaced_frame(pm_space_code(space), frame->stack, frame->registers, caller))
        return PM_STEP_DECLINED;
    frame->site->detail = REPLACED;
    return PM_STEP_TO_CALLER;
}

static void merge(void *state G_GNUC_UNUSED, PmMerge *walk)
{
    for (guint i = walk->sites->len; i-- > 0;)
        if (g_array_index(walk->sites, PmSite, i).detail == REPLACED)
            g_array_remove_index(walk->sites, i);
}

static gboolean name_site(void *data, const PmSite *site, GArray *positions)
{
    const State *state = data;
    PmPosition position = {0};
    gboolean has_names = pm_dotnet_methods_name(state->methods, pm_space_maps(state->space),
                                                site->address, &position.function);
    if (position.function)
        g_array_append_val(positions, position);
    return has_names;
}

/* "void modreq(...) [App] Shop.Cart::Add(int32)[OptimizedTier1]" */
static void parse_perf_map(const char *text, PmPosition *position)
{
    static const char *const modifiers[] = {"modreq(", "modopt(", NULL};
    *position = (PmPosition){.function = pm_perf_map_strip_signature(text, modifiers)};
}

static gboolean read_heap(void *state, gboolean may_wait, PmHeap *heap, char **version,
                          GError **error)
{
    return pm_dotnet_sizes_read(((State *)state)->space, may_wait, heap, version, error);
}

static PmFreezeTiming core_timing(void *data)
{
    State *state = data;
    PmFreezeTiming timing = pm_dotnet_gc_timing(&state->gc);
    if (!pm_dotnet_gc_find(state->space, &state->gc, NULL))
        timing.check_moment = NULL;
    return timing;
}

static int open_core_file(void *data, char **path)
{
    const State *state = data;
    const PmProcess *process = pm_space_process(state->space);
    g_auto(PmDotnet) runtime = {0};
    if (!pm_dotnet_find(process, pm_space_maps(state->space), &runtime, NULL))
        return -1;
    g_autoptr(GError) error = NULL;
    int fd = pm_dotnet_open_dac(process, &runtime, &error);
    if (error)
        pm_log_once("the core will not tell of managed code or objects by itself: %s",
                    error->message);
    *path = g_steal_pointer(&runtime.dac_path);
    return fd;
}

const PmRuntimeType pm_dotnet_runtime = {
    .id = "dotnet",
    .name = ".NET",
    .recognise = recognise,
    .close = close_state,
    .refresh = refresh,
    .step = step,
    .merge = merge,
    .name_site = name_site,
    .parse_perf_map = parse_perf_map,
    .perf_map_advice = "start .NET with DOTNET_PerfMapEnabled=1",
    .read_heap = read_heap,
    .take_census = pm_dotnet_census_take,
    .own_memory = "/" PM_DOTNET_OWN_MEMORY,
    .core_timing = core_timing,
    .open_core_file = open_core_file,
    .code_suffix = ".dll",
};
