#include "heap/census/root_names.h"

#include "capture/tls.h"
#include "heap/census/roots.h"
#include "symbols/lookup.h"
#include "unwind/walk.h"

static char *with_offset(const char *name, guint64 offset)
{
    return offset != 0 ? g_strdup_printf("%s+0x%lx", name, offset) : g_strdup(name);
}

static char *name_in_memory(PmSpace *space, PmRoot *root)
{
    const PmModule *module = pm_data_module(space, root->slot);
    root->kind = module ? PM_ROOT_GLOBAL : PM_ROOT_OTHER;
    const PmMapping *mapping = pm_maps_find(pm_space_maps(space), root->slot);
    if (!module && mapping && mapping->shared)
        return g_strconcat("shared memory ", mapping->path, NULL);
    if (!module)
        return g_strdup("memory that is not malloc's");
    guint64 offset;
    g_autofree char *file = g_path_get_basename(module->mapping.path);
    g_autofree char *symbol = pm_data_name(space, root->slot, &offset);
    g_autofree char *place =
        with_offset(symbol ? symbol : file, symbol ? offset : root->slot - module->bias);
    return symbol ? g_strdup_printf("global %s in %s", place, file)
                  : g_strdup_printf("global at %s", place);
}

static char *name_thread_local(PmSpace *space, const PmFrozenThread *thread, guint64 slot)
{
    const PmModule *program = pm_space_module(space, pm_space_process(space)->entry_point);
    const GElf_Phdr *segment = program && program->binary
                                   ? pm_elf_file_segment(pm_binary_file(program->binary), PT_TLS)
                                   : NULL;
    if (!segment || thread->thread_pointer == 0)
        return NULL;
    guint64 block = thread->thread_pointer +
                    pm_tls_executable_offset(segment->p_vaddr, segment->p_memsz, segment->p_align);
    guint64 offset;
    g_autofree char *symbol = pm_data_thread_local_name(space, slot - block, &offset);
    g_autofree char *place = symbol ? with_offset(symbol, offset) : NULL;
    return place ? g_strconcat("thread-local ", place, NULL) : NULL;
}

static const char *function_at(PmSpace *space, PmPool *pool, const PmWalk *walk, guint frame)
{
    g_autoptr(GArray) site = g_array_new(FALSE, FALSE, sizeof(PmSite));
    g_array_append_val(site, g_array_index(walk->sites, PmSite, frame));
    const PmStack *stack = pm_frames_name(space, pool, NULL, site, FALSE);
    return stack->depth > 0 ? stack->frames[stack->depth - 1]->function : "?";
}

static char *name_in_thread(PmSpace *space, PmPool *pool, const PmMemorySnapshot *snapshot,
                            const PmFrozenThread *thread, PmRoot *root)
{
    enum { OUTERMOST_FRAME = 64 };
    g_auto(PmWalk) walk = {0};
    pm_walk_stack(space, &snapshot->memory, &thread->registers, &walk);
    const PmSite *sites = (const PmSite *)walk.sites->data;
    if (root->kind == PM_ROOT_REGISTER)
        return g_strdup_printf(
            "register %s in %s%s%s",
            root->slot < PM_MAX_REGISTERS ? pm_arch.register_names[root->slot] : "(vector)",
            function_at(space, pool, &walk, 0), walk.sites->len > 1 ? ", called by " : "",
            walk.sites->len > 1 ? function_at(space, pool, &walk, 1) : "");
    guint frame = 0;
    while (frame + 1 < walk.sites->len && sites[frame + 1].sp <= root->slot)
        frame++;
    gboolean is_past_frames =
        frame + 1 == walk.sites->len && root->slot >= sites[frame].sp + OUTERMOST_FRAME;
    if (root->kind == PM_ROOT_STACK && !is_past_frames)
        return g_strconcat("stack of ", function_at(space, pool, &walk, frame), NULL);
    if (root->kind == PM_ROOT_STACK && !walk.complete)
        return g_strdup("stack");
    root->kind = PM_ROOT_THREAD_LOCAL;
    return g_strdup("thread-local storage");
}

char *pm_root_name(PmSpace *space, PmPool *pool, const PmMemorySnapshot *snapshot, PmRoot *root)
{
    for (guint i = 0; root->kind != PM_ROOT_REGISTER && i < snapshot->threads->len; i++) {
        const PmFrozenThread *owner = &g_array_index(snapshot->threads, PmFrozenThread, i);
        char *variable = name_thread_local(space, owner, root->slot);
        if (variable) {
            *root = (PmRoot){PM_ROOT_THREAD_LOCAL, owner->tid, root->slot};
            return pm_roots_name_in_thread(variable, owner);
        }
    }
    const PmFrozenThread *thread = pm_roots_thread(snapshot, root);
    return thread ? pm_roots_name_in_thread(name_in_thread(space, pool, snapshot, thread, root),
                                            thread)
                  : name_in_memory(space, root);
}
