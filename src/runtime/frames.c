#include "runtime/frames.h"

#include "base/log.h"
#include "profile/names.h"
#include "protocol/checks.h"
#include "runtime/runtime.h"

#include <string.h>

#define UNKNOWN "[unknown]"

/* The function's start, not the address itself, so that samples add up across captures. */
static char *name_by_offset(const PmModule *module, guint64 address)
{
    g_autofree char *file = g_path_get_basename(module->mapping.path);
    guint64 start = pm_binary_function_start(module->binary, address);
    return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", file, start != 0 ? start : address);
}

/* `frame` has what all of them share: the module, and the place or the runtime. */
static void append_positions(PmPool *pool, const PmSite *site, PmFrame frame,
                             const GArray *positions, GPtrArray *frames)
{
    frame.flags = site->inferred ? PM_FRAME_INFERRED : 0;
    pm_position_list_to_frames(positions, frame, pool, frames);
}

static GPtrArray *describe(const PmModule *module, const PmProcess *process,
                           PmDeferredNames *deferred, PmPool *pool, const PmSite *site)
{
    const char *build_id = pm_binary_file(module->binary)->build_id;
    PmFrame place = {.module = module->mapping.path,
                     .build_id = pm_check_build_id(build_id, NULL) ? build_id : NULL,
                     .address = site->address - module->bias};
    gboolean defers = place.build_id && pm_deferred_names_admit(deferred, module->binary, process);
    g_autoptr(GArray) positions =
        defers ? pm_binary_describe_by_symbols(module->binary, place.address)
               : pm_binary_describe(module->binary, process, place.module, place.address);
    PmPosition *outermost = &g_array_index(positions, PmPosition, positions->len - 1);
    if (!outermost->function)
        outermost->function = name_by_offset(module, place.address);
    GPtrArray *frames = g_ptr_array_sized_new(positions->len);
    append_positions(pool, site, place, positions, frames);
    if (defers)
        pm_deferred_names_add(deferred, module->binary, frames->pdata[0]);
    return frames;
}

void pm_frames_append_native(const PmModule *module, const PmProcess *process,
                             PmDeferredNames *deferred, PmPool *pool, const PmSite *site,
                             GPtrArray *stack)
{
    void *key = GSIZE_TO_POINTER(site->address << 1 | (site->inferred != FALSE));
    GPtrArray *frames = g_hash_table_lookup(module->frames, key);
    if (!frames) {
        frames = describe(module, process, deferred, pool, site);
        g_hash_table_insert(module->frames, key, frames);
    }
    g_ptr_array_extend(stack, frames, NULL, NULL);
}

/* Asks the runtime, and then the perf map. If there is neither, it logs what to do. */
static GArray *name_generated(PmSpace *space, const PmSite *site)
{
    PmRuntime *runtime = pm_runtime_of(space);
    const PmRuntimeType *type = runtime->type;
    GArray *positions = pm_position_list_create();
    gboolean has_names = type->name_site && type->name_site(runtime->state, site, positions);
    if (positions->len > 0 || site->is_merged)
        return positions;
    const PmProcess *process = pm_space_process(space);
    if (!runtime->has_read_perf_map && !pm_perf_map_update(runtime->perf_map, process) &&
        !has_names && !runtime->unread && !pm_space_may_lack_binary(space, site->address))
        pm_log_once("process %d runs generated code, and has no perf map to name it: %s",
                    process->pid,
                    type->perf_map_advice ?: "have its runtime write /tmp/perf-PID.map");
    runtime->has_read_perf_map = TRUE;
    PmPosition position;
    if (pm_perf_map_lookup(runtime->perf_map, site->address, type->parse_perf_map, &position))
        g_array_append_val(positions, position);
    return positions;
}

/* Unnamed, all such code is one function: its addresses would not add up across captures. */
static void append_generated(PmSpace *space, const PmModule *module, PmPool *pool,
                             const PmSite *site, GPtrArray *stack)
{
    const char *path = module->mapping.path;
    gboolean has_file = *path == '/' && !module->mapping.deleted;
    g_autoptr(GArray) positions = name_generated(space, site);
    if (positions->len == 0) {
        PmPosition unnamed = {g_strdup_printf("[%s]", has_file ? strrchr(path, '/') + 1 : "jit")};
        g_array_append_val(positions, unnamed);
    }
    append_positions(
        pool, site,
        (PmFrame){.module = has_file ? path : "[jit]", .runtime = pm_runtime_of(space)->type->id},
        positions, stack);
}

static void append_frames(PmSpace *space, PmPool *pool, const PmSite *site, GPtrArray *stack)
{
    if (site->is_merged) {
        g_autoptr(GArray) positions = name_generated(space, site);
        if (positions->len == 0)
            g_array_append_vals(positions, &(PmPosition){g_strdup(PM_UNCONFIRMED)}, 1);
        const char *runtime = pm_runtime_of(space)->type->id;
        append_positions(pool, site, (PmFrame){.module = runtime, .runtime = runtime}, positions,
                         stack);
        return;
    }
    const PmModule *module = pm_space_module(space, site->address);
    if (module && !module->binary && !site->is_signal_frame) {
        append_generated(space, module, pool, site, stack);
        return;
    }
    if (site->is_signal_frame || !module) {
        PmFrame frame = {
            .function = site->is_signal_frame ? "<signal handler called>" : UNKNOWN,
            .flags = site->inferred ? PM_FRAME_INFERRED : 0,
        };
        g_ptr_array_add(stack, (void *)pm_pool_frame(pool, &frame));
        return;
    }
    pm_frames_append_native(module, pm_space_process(space), pm_space_deferred_names(space), pool,
                            site, stack);
}

const PmStack *pm_frames_name(PmSpace *space, PmPool *pool, char **kernel, const GArray *sites,
                              gboolean complete)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(2 * sites->len);
    for (; kernel && *kernel; kernel++) {
        g_autofree char *plain = pm_name_normalize(*kernel);
        g_autofree char *name = g_strconcat(plain, "_[k]", NULL);
        PmFrame frame = {.function = name, .module = "[kernel]", .flags = PM_FRAME_KERNEL};
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &frame));
    }
    for (guint i = 0; i < sites->len; i++)
        append_frames(space, pool, &g_array_index(sites, PmSite, i), frames);
    return pm_pool_stack(pool, frames, complete);
}
