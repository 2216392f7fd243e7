#include "runtime/frames.h"

#include "profile/names.h"

#include <string.h>

#define UNKNOWN "[unknown]"

/* The function's start, not the address itself, so that samples add up across captures. */
static char *name_by_offset(const PmModule *module, guint64 address)
{
    g_autofree char *file = g_path_get_basename(module->mapping.path);
    guint64 start = pm_binary_function_start(module->binary, address);
    return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", file, start != 0 ? start : address);
}

static GPtrArray *describe(const PmModule *module, PmPool *pool, const PmSite *site)
{
    guint64 address = site->address - module->bias;
    g_autoptr(GArray) positions = pm_binary_describe(module->binary, address);
    GPtrArray *frames = g_ptr_array_sized_new(positions->len);
    for (guint i = 0; i < positions->len; i++) {
        PmPosition *position = &g_array_index(positions, PmPosition, i);
        gboolean inlined = i + 1 < positions->len;
        if (!position->function)
            position->function = inlined ? g_strdup(UNKNOWN) : name_by_offset(module, address);
        PmFrame frame = {
            .function = position->function,
            .file = position->file,
            .module = module->mapping.path,
            .line = position->line,
            .flags = (inlined ? PM_FRAME_INLINED : 0) | (site->inferred ? PM_FRAME_INFERRED : 0),
        };
        g_ptr_array_add(frames, (void *)pm_pool_frame(pool, &frame));
    }
    return frames;
}

/* Unnamed, all such code is one function: its addresses would not add up across captures. */
static const PmFrame *describe_generated(PmSpace *space, const PmModule *module, PmPool *pool,
                                         const PmSite *site)
{
    PmPosition position = {0};
    const char *path = module->mapping.path;
    gboolean has_file = *path == '/' && !module->mapping.deleted;
    if (!pm_space_name_generated(space, site->address, &position))
        position.function = g_strdup_printf("[%s]", has_file ? strrchr(path, '/') + 1 : "jit");
    g_autofree char *function = position.function;
    g_autofree char *file = position.file;
    return pm_pool_frame(pool, &(PmFrame){function, file, has_file ? path : "[jit]", position.line,
                                          site->inferred ? PM_FRAME_INFERRED : 0});
}

static void append_frames(PmSpace *space, PmPool *pool, const PmSite *site, GPtrArray *stack)
{
    const PmModule *module = pm_space_module(space, site->address);
    if (module && !module->binary && !site->is_signal_frame) {
        g_ptr_array_add(stack, (void *)describe_generated(space, module, pool, site));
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
    void *key = GSIZE_TO_POINTER(site->address << 1 | (site->inferred != FALSE));
    GPtrArray *frames = g_hash_table_lookup(module->frames, key);
    if (!frames) {
        frames = describe(module, pool, site);
        g_hash_table_insert(module->frames, key, frames);
    }
    g_ptr_array_extend(stack, frames, NULL, NULL);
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
