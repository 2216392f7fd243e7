/*
 * V8's frames and heap, from the stop to the names. The input is an image (image.h). Its text may
 * also have lines "SYMBOL VALUE" for V8's constants, and "expect FUNCTION:LINE" for a replay. The
 * mapping [builtins] stands for those, and [sizes] has the sizes of the bytecodes.
 */
#include "image.h"

#include "runtime/v8/v8.h"
#include "unwind/walk.h"

#include <stdlib.h>

enum { MAX_STACK = 16 << 10 };

static const PmMapping *find_mapping(const PmSpace *space, const char *path)
{
    const GArray *mappings = pm_space_maps(space)->mappings;
    for (guint i = 0; i < mappings->len; i++)
        if (g_str_equal(g_array_index(mappings, PmMapping, i).path, path))
            return &g_array_index(mappings, PmMapping, i);
    return NULL;
}

static void *create_state(PmSpace *space, char **lines)
{
    g_autoptr(GHashTable) constants = pm_v8_constants_create();
    for (; *lines; lines++) {
        g_auto(GStrv) words = g_strsplit(*lines, " ", 2);
        if (words[0] && words[1])
            pm_v8_constants_add(constants, words[0], (int)strtol(words[1], NULL, 10));
    }
    PmV8Layout layout;
    g_autofree char *unknown = pm_v8_layout_init(&layout, constants);
    const PmMapping *builtins = find_mapping(space, "[builtins]"),
                    *sizes = find_mapping(space, "[sizes]");
    if (unknown || !builtins)
        return NULL;
    if (sizes)
        pm_memory_read(&pm_space_process(space)->memory, sizes->start, layout.bytecode_sizes,
                       sizeof layout.bytecode_sizes);
    return pm_v8_create(&layout, &(PmV8Builtins){space, {builtins->start, builtins->end}});
}

/* Appends " FUNCTION:LINE " for each frame. */
static void capture(PmSpace *space, const PmRegisters *registers, gboolean keeps_native,
                    GString *seen)
{
    static guint8 staged[PM_MAX_STAGED_BYTES];
    const PmMemory *memory = &pm_space_process(space)->memory;
    PmThread *thread = pm_thread_create(1);
    PmRegion *stack = &thread->regions[PM_REGION_IN_USE];
    *stack = (PmRegion){registers->value[pm_arch.sp] - pm_arch.red_zone, 0, g_malloc(MAX_STACK)};
    stack->size = memory->read(memory, stack->start, stack->bytes, MAX_STACK);
    thread->registers = *registers;
    thread->staged_size = pm_v8_runtime.stage(pm_runtime_of(space)->state,
                                              &(PmStagedThread){1, registers, 0, stack}, staged);
    thread->staged = g_memdup2(staged, thread->staged_size);

    g_auto(PmWalk) walk = {0};
    pm_walk_thread(space, thread, &walk);
    pm_runtime_merge(space, &(PmMerge){thread, walk.sites, keeps_native, walk.complete});
    g_autoptr(PmPool) pool = pm_pool_create();
    const PmStack *named = pm_frames_name(space, pool, NULL, walk.sites, walk.complete);
    for (guint i = 0; i < named->depth; i++) {
        g_assert_true(*named->frames[i]->function && named->frames[i]->line >= 0);
        g_string_append_printf(seen, " %s:%d ", named->frames[i]->function, named->frames[i]->line);
    }
    pm_thread_destroy(thread);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(FuzzImage) image;
    if (!fuzz_image_init(&image, data, size))
        return 0;
    PmSpace *space = image.target.space;
    g_auto(GStrv) lines = g_strsplit(image.text, "\n", -1);
    PmRuntime *runtime = pm_runtime_of(space);
    g_autoptr(GString) seen = g_string_new(NULL);
    if (!runtime->state && (runtime->state = create_state(space, lines))) {
        runtime->type = &pm_v8_runtime;
        const GArray *threads = image.target.core->threads;
        /* The second round comes from the caches. */
        for (guint i = 0; i < 2 * threads->len; i++)
            capture(space, &g_array_index(threads, PmFrozenThread, i / 2).registers, i % 2 != 0,
                    seen);
    }
    for (char **line = lines; *line && !LLVMFuzzerMutate; line++)
        if (g_str_has_prefix(*line, "expect "))
            g_assert_nonnull(strstr(seen->str, *line + strlen("expect")));
    return 0;
}
