#include "runtime/v8/v8.h"

#include "runtime/v8/merge.h"
#include "runtime/v8/step.h"
#include "symbols/lookup.h"

#include <string.h>

enum { MAX_CACHED_BYTES = 32 << 20, MAX_GLUE_ADDRESSES = 1 << 16 };

typedef struct {
    PmV8Heap heap;
    PmV8Builtins builtins;
    PmV8Functions functions;
    PmV8Codes codes;
    PmV8Merger merger;
} State;

static void create_caches(State *state)
{
    pm_v8_functions_init(&state->functions, &state->heap);
    pm_v8_codes_init(&state->codes, &state->functions);
    state->merger.glue = g_hash_table_new(NULL, NULL);
    state->heap.cached_bytes = 0;
}

static void destroy_caches(State *state)
{
    g_hash_table_unref(state->merger.glue);
    pm_v8_codes_deinit(&state->codes);
    pm_v8_functions_deinit(&state->functions);
}

void *pm_v8_create(const PmV8Layout *layout, const PmV8Builtins *builtins)
{
    const PmProcess *process = pm_space_process(builtins->space);
    State *state = g_new(State, 1);
    *state = (State){{&process->memory, *layout}, *builtins};
    state->merger =
        (PmV8Merger){&state->builtins, &state->codes, pm_v8_staging_create(process, &state->heap),
                     .positions = pm_position_list_create()};
    create_caches(state);
    return state;
}

static void close_state(void *data)
{
    State *state = data;
    destroy_caches(state);
    pm_v8_staging_destroy(state->merger.staging);
    g_array_unref(state->merger.positions);
    g_free(state);
}

/* The library's largest mapping, since each isolate may map the builtins in it once more. */
static const PmModule *find_module(PmSpace *space)
{
    const GArray *mappings = pm_space_maps(space)->mappings;
    guint64 address = pm_space_process(space)->entry_point, size = 0;
    for (guint i = 0; i < mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(mappings, PmMapping, i);
        if (mapping->executable && mapping->end - mapping->start > size &&
            strstr(mapping->path, "/libnode.so")) {
            address = mapping->start;
            size = mapping->end - mapping->start;
        }
    }
    return pm_space_module(space, address);
}

static void *recognise(PmSpace *space, char **unread)
{
    const PmModule *module = find_module(space);
    if (pm_lookup_export(module, "node_module_register") == 0)
        return NULL;
    const PmElfFile *file = pm_binary_file(module->binary);
    g_autoptr(GHashTable) constants = pm_v8_constants_read(file);
    PmV8Layout layout;
    PmV8Builtins builtins;
    g_autofree char *unknown = pm_v8_layout_init(&layout, constants);
    if (unknown || !pm_v8_builtins_find(&builtins, space, module)) {
        *unread = g_strconcat("Node.js with ", unknown ?: "an unknown build of V8", NULL);
        return NULL;
    }
    pm_v8_layout_read_bytecode_sizes(&layout, file);
    return pm_v8_create(&layout, &builtins);
}

static void refresh(void *data)
{
    State *state = data;
    state->builtins.copy = 0;
    if (state->heap.cached_bytes < MAX_CACHED_BYTES &&
        g_hash_table_size(state->merger.glue) < MAX_GLUE_ADDRESSES)
        return;
    destroy_caches(state);
    create_caches(state);
}

static gsize stage(void *state, const PmStagedThread *thread, guint8 buffer[PM_MAX_STAGED_BYTES])
{
    return pm_v8_staging_run(((State *)state)->merger.staging, thread, buffer);
}

static PmStep step(void *data, const PmWalkedFrame *frame, PmRegisters *caller)
{
    State *state = data;
    return pm_v8_step(&state->builtins, &state->codes, frame, caller);
}

static void merge(void *state, PmMerge *walk)
{
    pm_v8_merge(&((State *)state)->merger, walk);
}

/* WebAssembly is left to the perf map, as are bare addresses, which nothing can confirm. */
static gboolean name_site(void *state, const PmSite *site, GArray *positions)
{
    const GArray *merged = ((State *)state)->merger.positions;
    for (guint64 i = 0; site->is_merged && i < site->detail && site->address + i < merged->len;
         i++) {
        PmPosition position = g_array_index(merged, PmPosition, site->address + i);
        position.function = g_strdup(position.function);
        position.file = g_strdup(position.file);
        g_array_append_val(positions, position);
    }
    return site->is_merged;
}

const PmRuntimeType pm_v8_runtime = {
    .id = "v8",
    .name = "Node.js",
    .recognise = recognise,
    .close = close_state,
    .refresh = refresh,
    .stage = stage,
    .step = step,
    .merge = merge,
    .name_site = name_site,
    .perf_map_advice = "to name WebAssembly, start Node.js with --perf-basic-prof",
};
