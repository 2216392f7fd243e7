#include "runtime/goroutine.h"

#include "arch/go_layout.h"

#include <string.h>

enum {
    WORD = 8,
    MAX_COPY = 256 << 10,
    MAX_M_HEAD = 512,
    SWITCH_BYTES = 256, /* no function that switches stacks is longer */
    MAX_SWITCHES = 8,
    WORDS_ABOVE = 16,
    MAX_GUESSES = 64,
};

/* The head of runtime.g, which is the same from Go 1.18 on. */
typedef struct {
    guint64 low, high, guards[2], panic, defer, m, sched_sp, sched_pc;
} G;

struct PmGoroutineCopier {
    PmStager stager;
    const PmMemory *memory;
    PmGoLayout layout;
    guint64 switches[MAX_SWITCHES]; /* where those functions start */
    guint switch_count;
    PmGoroutine staged;
    PmRegion region;
    guint8 buffer[MAX_COPY];
};

/* What a runtime.m says. */
typedef struct {
    guint64 g0, curg;
} M;

static gboolean read_g(const PmGoroutineCopier *copier, guint64 address, G *g)
{
    return address != 0 && pm_memory_read(copier->memory, address, g, sizeof *g) &&
           g->low < g->high;
}

static gboolean read_m(const PmGoroutineCopier *copier, guint64 address, M *m)
{
    guint64 words[MAX_M_HEAD / WORD];
    guint curg = copier->layout.curg_in_m / WORD;
    if (!pm_memory_read(copier->memory, address, words, (curg + 1) * sizeof *words))
        return FALSE;
    *m = (M){words[0], words[curg]};
    return TRUE;
}

static gboolean is_on_stack(const G *g, guint64 sp)
{
    return g->low <= sp && sp < g->high;
}

static guint64 word_of(const PmRegion *stack, gsize index)
{
    guint64 word;
    memcpy(&word, stack->bytes + index * WORD, WORD);
    return word;
}

static gboolean find_switch(const PmGoroutineCopier *copier, const PmRegion *stack, gsize *index)
{
    for (*index = 0; *index < stack->size / WORD; ++*index)
        for (guint i = 0; i < copier->switch_count; i++)
            if ((word_of(stack, *index) & pm_arch.code_address_mask) - copier->switches[i] <
                SWITCH_BYTES)
                return TRUE;
    return FALSE;
}

/* Neither a sleeper nor C code need show a g. Frames near the switch hold one, of this stack's m.
 */
static gboolean find_m_by_stack(const PmGoroutineCopier *copier, const PmStagedThread *thread, M *m)
{
    enum { LOWEST_ADDRESS = 1 << 16 };
    gsize index;
    if (!thread->stack || !find_switch(copier, thread->stack, &index))
        return FALSE;
    guint64 sp = thread->registers->value[pm_arch.sp];
    index = MIN(index + WORDS_ABOVE, thread->stack->size / WORD);
    for (guint guesses = 0; index-- > 0 && guesses < MAX_GUESSES;) {
        guint64 word = word_of(thread->stack, index);
        if (word < LOWEST_ADDRESS || word % WORD != 0)
            continue;
        guesses++;
        G g, g0;
        if (read_g(copier, word, &g) && read_m(copier, g.m, m) && read_g(copier, m->g0, &g0) &&
            g0.m == g.m && is_on_stack(&g0, sp))
            return TRUE;
    }
    return FALSE;
}

/* Sets `*running` to the thread's g: the goroutine, g0, or that of signal handlers. */
static gboolean find_m(const PmGoroutineCopier *copier, const PmStagedThread *thread,
                       guint64 *running, G *g, M *m)
{
    const PmGoLayout *layout = &copier->layout;
    if (layout->g_in_tls != 0 && thread->thread_pointer != 0) {
        *running =
            pm_memory_word(copier->memory, thread->thread_pointer + (guint64)layout->g_in_tls);
        return read_g(copier, *running, g) && read_m(copier, g->m, m);
    }
    *running = layout->g_in_tls == 0 ? pm_register_or_0(thread->registers, layout->g_register) : 0;
    if (read_g(copier, *running, g) && read_m(copier, g->m, m) &&
        (*running == m->g0 || *running == m->curg ||
         is_on_stack(g, thread->registers->value[pm_arch.sp])))
        return TRUE;
    gboolean is_found = find_m_by_stack(copier, thread, m);
    *running = is_found ? m->g0 : 0;
    return is_found;
}

/* Only a switch to g0 saves the stack pointer in the g. */
static guint64 find_live_part(const PmGoroutineCopier *copier, const PmRegisters *registers,
                              const G *g, gboolean is_saved)
{
    int keeper = copier->layout.vdso_sp_register;
    if (is_saved && is_on_stack(g, g->sched_sp))
        return g->sched_sp;
    if (g->high - g->low > MAX_COPY && pm_register_known(registers, (guint)keeper) &&
        is_on_stack(g, registers->value[keeper]))
        return registers->value[keeper];
    return g->high - MIN(g->high - g->low, MAX_COPY);
}

static void stage(PmStager *stager, const PmStagedThread *thread)
{
    PmGoroutineCopier *copier = (PmGoroutineCopier *)stager;
    copier->staged = (PmGoroutine){.vdso_sp_register = copier->layout.vdso_sp_register};
    copier->region.size = 0;
    guint64 running;
    G g = {0};
    M m;
    copier->staged.has_layout = TRUE;
    if (!find_m(copier, thread, &running, &g, &m) || m.curg == 0 ||
        (running != m.curg && !read_g(copier, m.curg, &g)))
        return;
    copier->staged.stack = (PmRange){g.low, g.high};
    copier->staged.sp = g.sched_sp;
    copier->staged.pc = g.sched_pc;
    if (is_on_stack(&g, thread->registers->value[pm_arch.sp]))
        return;
    guint64 start = find_live_part(copier, thread->registers, &g, running == m.g0);
    copier->region = (PmRegion){
        start,
        copier->memory->read(copier->memory, start, copier->buffer, MIN(g.high - start, MAX_COPY)),
        copier->buffer};
}

static void commit(PmStager *stager, PmThread *thread)
{
    const PmGoroutineCopier *copier = (const PmGoroutineCopier *)stager;
    PmRegion *region = &thread->regions[PM_REGION_GOROUTINE];
    g_free(region->bytes);
    *region = copier->region;
    region->bytes = g_memdup2(region->bytes, region->size);
    thread->goroutine = copier->staged;
}

/* A function has a wrapper of the same name if it is called under both of Go's conventions. */
static gboolean study_runtime(PmGoroutineCopier *copier, const PmMemory *code,
                              const PmGoTable *table, guint64 bias)
{
    gboolean has_layout = FALSE;
    guint64 start;
    for (guint64 i = 0; copier->switch_count < MAX_SWITCHES; i++) {
        const char *name = pm_go_table_function(table, i, &start);
        if (!name)
            break;
        PmGoRole role = pm_go_role(name);
        if (role == PM_GO_SYSTEMSTACK || role == PM_GO_CGOCALL)
            copier->switches[copier->switch_count++] = start + bias;
        if (role == PM_GO_SYSTEMSTACK && !has_layout)
            has_layout = pm_arch_go_layout(code, copier->memory, start + bias, &copier->layout);
    }
    return has_layout && copier->layout.curg_in_m < MAX_M_HEAD;
}

PmGoroutineCopier *pm_goroutine_copier_create(PmSpace *space, const PmModule *module)
{
    g_autofree PmGoTable *table =
        module && module->binary ? pm_go_table_open(pm_binary_file(module->binary)) : NULL;
    if (!table)
        return NULL;
    g_autofree PmGoroutineCopier *copier = g_new0(PmGoroutineCopier, 1);
    copier->stager = (PmStager){stage, commit};
    copier->memory = &pm_space_process(space)->memory;
    memset(copier->buffer, 1, MAX_COPY); /* takes the page faults outside any stop */
    return study_runtime(copier, pm_space_code(space), table, module->bias)
               ? g_steal_pointer(&copier)
               : NULL;
}

void pm_goroutine_copier_destroy(PmGoroutineCopier *copier)
{
    g_free(copier);
}

PmStager *pm_goroutine_copier_stager(PmGoroutineCopier *copier)
{
    return &copier->stager;
}
