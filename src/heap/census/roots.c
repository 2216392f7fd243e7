#include "heap/census/roots.h"

enum { WORD = 8, PAGE = 4096, DESCRIPTOR_ALIGNMENT = 64, LEAST_STACK = 16384 };

typedef struct {
    PmRange range;
    int tid;
    PmRootKind kind;
} ThreadPart;

typedef struct {
    const PmGraph *graph;
    const PmMemorySnapshot *snapshot;
    GArray *skipped; /* PmRange; they may overlap */
    GArray *parts;   /* ThreadPart */
    const PmMapping *mapping;
    guint64 start; /* of the range that is being scanned */
    PmRootVisitor visit;
    void *data;
    gboolean is_disguised;
} Scan;

void pm_roots_scan(const PmGraph *graph, const PmMemorySnapshot *snapshot, PmRange range,
                   PmReferenceVisitor visit, void *data)
{
    guint64 start = range.start;
    PmRange part;
    for (const guint8 *bytes; (bytes = pm_memory_snapshot_next_used(snapshot, &range, &part));) {
        for (guint64 at = -part.start % WORD; part.start + at + WORD <= part.end; at += WORD) {
            guint64 word = pm_word_at(bytes + at);
            guint target = word >= PAGE ? pm_graph_find(graph, word) : PM_NO_OBJECT;
            if (target != PM_NO_OBJECT)
                visit(target, part.start + at - start, data);
        }
    }
}

/* Many a number looks like a low address, so there only the start of a block counts. */
static guint find_plausible(const PmGraph *graph, guint64 address)
{
    guint target = pm_graph_find(graph, address);
    return target != PM_NO_OBJECT &&
                   (address > G_MAXUINT32 || address == pm_graph_object(graph, target)->address)
               ? target
               : PM_NO_OBJECT;
}

/* A counter or a hardware tag takes up to the top 16 bits, and NaN-boxing 17. */
static guint find_tagged(const PmGraph *graph, guint64 word)
{
    for (guint bits = 48; bits >= 47; bits--) {
        guint64 address = word & ((G_GUINT64_CONSTANT(1) << bits) - 1);
        guint target = address != word ? find_plausible(graph, address) : PM_NO_OBJECT;
        if (target != PM_NO_OBJECT)
            return target;
    }
    return PM_NO_OBJECT;
}

void pm_roots_scan_disguised(const PmGraph *graph, const PmMemorySnapshot *snapshot, PmRange range,
                             PmReferenceVisitor visit, void *data)
{
    if (graph->objects->len == 0)
        return;
    const PmObject *last = pm_graph_object(graph, graph->objects->len - 1);
    guint64 start = range.start, lowest = pm_graph_object(graph, 0)->address;
    guint64 extent = last->address + last->size - lowest;
    PmRange part;
    for (const guint8 *bytes; (bytes = pm_memory_snapshot_next_used(snapshot, &range, &part));) {
        for (guint64 at = part.start; at + WORD <= part.end; at++) {
            guint64 word = pm_word_at(bytes + (at - part.start));
            guint target = at % WORD == 0           ? find_tagged(graph, word)
                           : word - lowest < extent ? find_plausible(graph, word)
                                                    : PM_NO_OBJECT;
            if (target != PM_NO_OBJECT)
                visit(target, at - start, data);
        }
    }
}

/* glibc's descriptor of a thread is at the top of its stack, and has the stack's start and size. */
static gboolean find_stack(const PmMemorySnapshot *snapshot, guint64 descriptor, PmRange *stack)
{
    guint64 first = descriptor - (pm_arch.tls.gap != 0 ? PAGE : 0);
    for (guint64 at = first; at < first + PAGE; at += WORD) {
        const guint8 *pair = pm_memory_snapshot_at(snapshot, at, 2 * WORD);
        *stack = pair ? (PmRange){pm_word_at(pair), pm_word_at(pair) + pm_word_at(pair + WORD)}
                      : (PmRange){0};
        guint64 size = stack->end - stack->start;
        if (size >= LEAST_STACK && size <= G_MAXUINT32 && stack->start < first && stack->end > at &&
            stack->end - first < 4 * PAGE)
            return TRUE;
    }
    return FALSE;
}

/* Old frames lie in the red zone. C code on AArch64, or in a system call, keeps nothing there. */
static guint64 live_from(const PmFrozenThread *thread)
{
    return thread->registers.value[pm_arch.sp] -
           (thread->in_syscall || pm_arch.link >= 0 ? 0 : pm_arch.red_zone);
}

static void add_thread(Scan *scan, const PmFrozenThread *thread, guint64 main_stack)
{
    guint64 sp = thread->registers.value[pm_arch.sp], pointer = thread->thread_pointer;
    const PmMapping *mapping = pm_maps_find(scan->snapshot->maps, sp);
    if (!mapping)
        return;
    PmRange stack = {mapping->start, mapping->end};
    gboolean is_main = stack.start <= main_stack && main_stack < stack.end;
    if (!is_main && !(pointer != 0 && find_stack(scan->snapshot, pointer, &stack) &&
                      stack.start <= sp && sp < stack.end)) {
        /* A fiber's or a signal handler's, whose bounds are not known. */
        stack = (PmRange){live_from(thread), MIN(mapping->end, sp + LEAST_STACK)};
    }
    g_array_append_val(scan->skipped, ((PmRange){stack.start, live_from(thread)}));
    g_array_append_val(scan->parts,
                       ((ThreadPart){{live_from(thread), stack.end}, thread->tid, PM_ROOT_STACK}));
    if (is_main && pointer != 0)
        g_array_append_val(
            scan->parts,
            ((ThreadPart){{pointer - PAGE, pointer + PAGE}, thread->tid, PM_ROOT_THREAD_LOCAL}));
}

/*
 * glibc keeps the stacks of threads that have ended, with their old frames. In a descriptor, the
 * ID, which the kernel clears when the thread ends, is followed by an empty list of robust mutexes.
 */
static void skip_dead_stacks(Scan *scan, PmRange range)
{
    const guint64 id_at = pm_arch.tls.id_at[PM_LIBC_GLIBC];
    const gboolean is_below_pointer = pm_arch.tls.gap != 0;
    const guint64 alignment = is_below_pointer ? 2 * WORD : DESCRIPTOR_ALIGNMENT;
    PmRange part, stack;
    for (const guint8 *bytes;
         (bytes = pm_memory_snapshot_next_used(scan->snapshot, &range, &part));) {
        for (guint64 at = part.start + (id_at - part.start) % alignment; at + 3 * WORD <= part.end;
             at += alignment) {
            const guint8 *words = bytes + (at - part.start);
            guint64 list = at + 2 * WORD, descriptor = at - id_at;
            if (pm_word_at(words + WORD) == list && pm_word_at(words + 2 * WORD) == list &&
                (gint32)pm_word_at(words) <= 0 &&
                find_stack(scan->snapshot, descriptor + (is_below_pointer ? PAGE / 2 : 0), &stack))
                g_array_append_val(scan->skipped, ((PmRange){stack.start, descriptor}));
        }
    }
}

static gboolean is_of_binary(const PmMapping *mapping)
{
    return mapping->inode != 0 && !mapping->shared;
}

static void visit_word(guint target, guint64 offset, void *data)
{
    const Scan *scan = data;
    PmRoot root = {PM_ROOT_OTHER, 0, scan->start + offset};
    const ThreadPart *part = pm_ranges_find(scan->parts, root.slot);
    const PmMapping *before = pm_maps_find(scan->snapshot->maps, scan->mapping->start - 1);
    if (part)
        root = (PmRoot){part->kind, part->tid, root.slot};
    else if (is_of_binary(scan->mapping) ||
             (!scan->mapping->shared && before && is_of_binary(before) && before->writable))
        root.kind = PM_ROOT_GLOBAL;
    scan->visit(target, &root, scan->data);
}

static void scan_range(Scan *scan, PmRange range)
{
    scan->start = range.start;
    (scan->is_disguised ? pm_roots_scan_disguised : pm_roots_scan)(scan->graph, scan->snapshot,
                                                                   range, visit_word, scan);
}

/* Ranges that `act` skips meanwhile count from the next call on. */
static void for_each_range(Scan *scan, void (*act)(Scan *scan, PmRange range))
{
    const PmMaps *maps = scan->snapshot->maps;
    pm_ranges_sort(scan->skipped);
    guint next = 0, count = scan->skipped->len;
    guint64 at = 0;
    for (guint i = 0; i < maps->mappings->len; i++) {
        scan->mapping = &g_array_index(maps->mappings, PmMapping, i);
        at = MAX(at, scan->mapping->start);
        while (at < scan->mapping->end && pm_mapping_may_hold_pointers(maps, scan->mapping)) {
            PmRange skip = next < count ? g_array_index(scan->skipped, PmRange, next)
                                        : (PmRange){G_MAXUINT64, G_MAXUINT64};
            guint64 end = MIN(skip.start, scan->mapping->end);
            if (at < end)
                act(scan, (PmRange){at, end});
            next += skip.start <= end;
            at = MAX(at, skip.start <= end ? MAX(skip.start, skip.end) : end);
        }
    }
}

static void visit_value(const Scan *scan, guint64 word, PmRoot root)
{
    guint target = (scan->is_disguised ? find_tagged : pm_graph_find)(scan->graph, word);
    if (target != PM_NO_OBJECT)
        scan->visit(target, &root, scan->data);
}

static gboolean is_kept_by_calls(guint vector_word)
{
    return vector_word < 64 && (pm_arch.kept_vector_words >> vector_word & 1);
}

/* Vector registers are numbered after the others. A call keeps few of them, or none. */
static void visit_registers(const Scan *scan, const PmFrozenThread *thread)
{
    for (guint i = 0; i < PM_MAX_REGISTERS + PM_VECTOR_WORDS; i++) {
        if (thread->in_syscall && i >= PM_MAX_REGISTERS && !is_kept_by_calls(i - PM_MAX_REGISTERS))
            continue;
        guint64 word = i >= PM_MAX_REGISTERS ? thread->vectors[i - PM_MAX_REGISTERS]
                       : pm_register_known(&thread->registers, i) ? thread->registers.value[i]
                                                                  : 0;
        visit_value(scan, word, (PmRoot){PM_ROOT_REGISTER, thread->tid, i});
    }
}

void pm_roots_visit(const PmRootSet *roots, gboolean is_disguised, PmRootVisitor visit, void *data)
{
    const PmMemorySnapshot *snapshot = roots->snapshot;
    g_autoptr(GArray) skipped = g_array_copy((GArray *)roots->owned);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(ThreadPart));
    Scan scan = {roots->graph,
                 snapshot,
                 skipped,
                 parts,
                 .visit = visit,
                 .data = data,
                 .is_disguised = is_disguised};
    for (guint i = 0; i < snapshot->threads->len; i++)
        add_thread(&scan, &g_array_index(snapshot->threads, PmFrozenThread, i), roots->main_stack);
    pm_ranges_sort(parts);
    for_each_range(&scan, skip_dead_stacks);
    for_each_range(&scan, scan_range);
    for (guint i = 0; i < snapshot->threads->len; i++)
        visit_registers(&scan, &g_array_index(snapshot->threads, PmFrozenThread, i));
    for (guint i = 0; i < roots->kernel.pointers->len; i++)
        visit_value(&scan, g_array_index(roots->kernel.pointers, PmKernelPointer, i).value,
                    (PmRoot){PM_ROOT_KERNEL, 0, i});
}

const PmFrozenThread *pm_roots_thread(const PmMemorySnapshot *snapshot, const PmRoot *root)
{
    for (guint i = 0; root->tid != 0 && i < snapshot->threads->len; i++)
        if (g_array_index(snapshot->threads, PmFrozenThread, i).tid == root->tid)
            return &g_array_index(snapshot->threads, PmFrozenThread, i);
    return NULL;
}

char *pm_roots_name_in_thread(char *name, const PmFrozenThread *thread)
{
    if (!thread)
        return name;
    g_autofree char *place = name;
    return *thread->name
               ? g_strdup_printf("%s, in thread %d (%s)", place, thread->tid, thread->name)
               : g_strdup_printf("%s, in thread %d", place, thread->tid);
}
