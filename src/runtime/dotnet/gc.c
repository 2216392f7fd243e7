/* The layouts are those of the runtime's gcinterface.dac.h and gcinterface.dacvars.def. */
#include "runtime/dotnet/gc.h"

#include "base/error.h"
#include "heap/allocator/list_cycle.h"
#include "heap/census/graph.h"
#include "runtime/dotnet/detect.h"
#include "symbols/symtab.h"

enum {
    INTERFACE_VERSION = 2,
    MECHANISM_COUNT = 6,
    STATE_SWEEPING = 1,
    SEGMENT_IS_FROZEN = 1,
    MAX_HEAPS = 1024,
    MAX_SEGMENTS = 1 << 20,
};

/* Places in the table. */
enum {
    MECHANISMS = 2,
    GENERATION_TABLE = 3,
    MAX_GENERATION = 4,
    BACKGROUND_STATE = 6,
    EPHEMERAL_SEGMENT = 7,
    ALLOCATED = 12,
    FINALIZE_QUEUE = 15,
    HEAP_COUNT = 19,
    HEAPS = 20,
    INVALID_COUNT = 21,
    HEAP_OFFSETS = 27,
    GENERATION_OFFSETS = 28,
};

/* Places in the two lists of offsets. */
enum { HEAP_ALLOCATED, HEAP_EPHEMERAL_SEGMENT, HEAP_FINALIZE_QUEUE, HEAP_GENERATION_TABLE = 18 };
enum { GENERATION_FIRST_SEGMENT = 1, GENERATION_START };

typedef struct {
    guint8 major_version, minor_version;
    guint64 generation_size, generation_count;
    guint64 variables[PM_GC_VARIABLES];
} Table;

typedef struct {
    guint64 allocated, committed, reserved, used, start, flags, next;
} SegmentHeader;

/* The workstation collector has one of these, and the server's has several. */
typedef struct {
    guint64 allocated, ephemeral_segment, finalize_queue, generation_table;
} Heap;

typedef struct {
    const PmDotnetGc *gc;
    const PmMemory *memory;
    PmDotnetLayout *layout;
    guint visited;
    gboolean has_failed;
} Reader;

static guint64 word_at(Reader *reader, guint64 address)
{
    guint64 value = 0;
    reader->has_failed |= !pm_memory_read(reader->memory, address, &value, sizeof value);
    return value;
}

static guint32 int_at(Reader *reader, guint64 address)
{
    guint32 value = 0;
    reader->has_failed |= !pm_memory_read(reader->memory, address, &value, sizeof value);
    return value;
}

static gboolean is_table(const PmMemory *memory, guint64 variable, Table *table)
{
    Reader reader = {.memory = memory};
    return pm_memory_read(memory, word_at(&reader, variable), table, sizeof *table) &&
           table->major_version == INTERFACE_VERSION && table->generation_count == PM_GEN_FROZEN &&
           int_at(&reader, table->variables[MAX_GENERATION]) == PM_GEN2;
}

/* The runtime exports a list of its variables, in an order that changes with each version. */
gboolean pm_dotnet_gc_find(PmSpace *space, PmDotnetGc *gc, GError **error)
{
    const PmProcess *process = pm_space_process(space);
    const PmModule *libc = pm_space_libc(space);
    gc->memory = &process->memory;
    gc->libc_code = libc ? (PmRange){libc->mapping.start, libc->mapping.end} : (PmRange){0};
    const PmModule *runtime = pm_space_library(space, PM_DOTNET_RUNTIME);
    GElf_Sym list;
    if (!runtime || !runtime->binary ||
        !pm_symtab_lookup(pm_binary_file(runtime->binary), "g_dacTable", &list))
        return pm_fail(error, PM_ERROR_FAILED, "cannot read the libcoreclr.so of process %d",
                       process->pid);
    guint64 variables[512];
    gsize size = process->memory.read(&process->memory, runtime->bias + list.st_value, variables,
                                      MIN(list.st_size, sizeof variables));
    for (gsize i = 0; i < size / sizeof *variables; i++) {
        Table table;
        if (is_table(&process->memory, variables[i], &table)) {
            gc->generation_size = table.generation_size;
            memcpy(gc->variables, table.variables, sizeof gc->variables);
            return TRUE;
        }
    }
    return pm_fail(error, PM_ERROR_UNAVAILABLE,
                   "the .NET runtime of process %d is still starting, or has a collector that "
                   "pmprof does not know",
                   process->pid);
}

gboolean pm_dotnet_gc_is_moving(const PmDotnetGc *gc, const PmMemory *memory)
{
    return int_at(&(Reader){gc, memory}, gc->variables[INVALID_COUNT]) != 0;
}

/* These count the collections that compacted, promoted and so on. */
guint64 pm_dotnet_gc_stamp(const PmDotnetGc *gc, const PmMemory *memory)
{
    guint64 counts[MECHANISM_COUNT] = {0}, sum = 0;
    pm_memory_read(memory, gc->variables[MECHANISMS], counts, sizeof counts);
    for (int i = 0; i < MECHANISM_COUNT; i++)
        sum += counts[i];
    return sum;
}

static gboolean check_idle(const void *gc, GError **error)
{
    return !pm_dotnet_gc_is_moving(gc, ((const PmDotnetGc *)gc)->memory) ||
           pm_dotnet_fail_collecting(error);
}

/* The runtime clears a large object with memset, and until then nothing can be walked past it. */
static gboolean may_be_clearing(const PmRegisters *registers, const void *gc)
{
    const PmRange *code = &((const PmDotnetGc *)gc)->libc_code;
    return registers->pc >= code->start && registers->pc < code->end;
}

PmFreezeTiming pm_dotnet_gc_timing(const PmDotnetGc *gc)
{
    return (PmFreezeTiming){may_be_clearing, check_idle, gc, .spares_sleepers = TRUE};
}

static guint64 member_of(Reader *reader, guint64 base, int offsets, guint member)
{
    return base + int_at(reader, reader->gc->variables[offsets] + member * sizeof(guint32));
}

static guint64 generation_member(Reader *reader, const Heap *heap, PmGeneration generation,
                                 guint member)
{
    guint64 base = heap->generation_table + generation * reader->gc->generation_size;
    return word_at(reader, member_of(reader, base, GENERATION_OFFSETS, member));
}

static void add_segment(Reader *reader, guint64 start, guint64 end, PmGeneration generation)
{
    PmSegment segment = {{start, end}, generation};
    reader->has_failed |= start > end || end - start >= PM_MAX_OBJECT_BYTES;
    if (start < end)
        g_array_append_val(reader->layout->segments, segment);
}

/* Without regions, the young generations are the end of one segment of the oldest. */
static void split_ephemeral(Reader *reader, const Heap *heap, guint64 start)
{
    guint64 gen1 = generation_member(reader, heap, PM_GEN1, GENERATION_START);
    guint64 gen0 = generation_member(reader, heap, PM_GEN0, GENERATION_START);
    add_segment(reader, start, gen1, PM_GEN2);
    add_segment(reader, gen1, gen0, PM_GEN1);
    add_segment(reader, gen0, heap->allocated, PM_GEN0);
}

static void read_generation(Reader *reader, const Heap *heap, PmGeneration generation)
{
    SegmentHeader header;
    PmCycle cycle = {0};
    for (guint64 at = generation_member(reader, heap, generation, GENERATION_FIRST_SEGMENT);
         at != 0 && !reader->has_failed; at = header.next) {
        if (reader->visited++ == MAX_SEGMENTS || pm_cycle_closes(&cycle, at) ||
            !pm_memory_read(reader->memory, at, &header, sizeof header)) {
            reader->has_failed = TRUE;
            return;
        }
        if (at != heap->ephemeral_segment)
            add_segment(reader, header.start, header.allocated,
                        header.flags & SEGMENT_IS_FROZEN ? PM_GEN_FROZEN : generation);
        else if (generation == PM_GEN0)
            add_segment(reader, header.start, heap->allocated, generation);
        else
            split_ephemeral(reader, heap, header.start);
    }
}

static void read_heap(Reader *reader, const Heap *heap)
{
    gboolean has_regions = generation_member(reader, heap, PM_GEN0, GENERATION_FIRST_SEGMENT) !=
                           generation_member(reader, heap, PM_GEN1, GENERATION_FIRST_SEGMENT);
    for (PmGeneration each = has_regions ? PM_GEN0 : PM_GEN2; each < PM_GEN_FROZEN; each++)
        read_generation(reader, heap, each);
    /* The queue has a part for each generation, and then two for the objects that are due. */
    guint64 ends = heap->finalize_queue;
    PmRange due = {word_at(reader, ends + (PM_GEN_FROZEN - 1) * sizeof ends),
                   word_at(reader, ends + (PM_GEN_FROZEN + 1) * sizeof ends)};
    if (due.start < due.end)
        g_array_append_val(reader->layout->finalizing, due);
}

static void read_heaps(Reader *reader)
{
    const guint64 *variables = reader->gc->variables;
    if (variables[HEAPS] == 0) {
        read_heap(reader,
                  &(Heap){word_at(reader, variables[ALLOCATED]),
                          word_at(reader, variables[EPHEMERAL_SEGMENT]),
                          word_at(reader, variables[FINALIZE_QUEUE]), variables[GENERATION_TABLE]});
        return;
    }
    guint count = int_at(reader, variables[HEAP_COUNT]);
    reader->has_failed |= count == 0 || count > MAX_HEAPS;
    for (guint i = 0; i < count && !reader->has_failed; i++) {
        guint64 at = word_at(reader, word_at(reader, variables[HEAPS]) + i * sizeof at);
        Heap heap = {word_at(reader, member_of(reader, at, HEAP_OFFSETS, HEAP_ALLOCATED)),
                     word_at(reader, member_of(reader, at, HEAP_OFFSETS, HEAP_EPHEMERAL_SEGMENT)),
                     word_at(reader, member_of(reader, at, HEAP_OFFSETS, HEAP_FINALIZE_QUEUE)),
                     member_of(reader, at, HEAP_OFFSETS, HEAP_GENERATION_TABLE)};
        read_heap(reader, &heap);
    }
}

/* No address space is larger than the limit, and so the sizes can be added up. */
static gboolean sort_and_check(GArray *table)
{
    const guint64 limit = G_GUINT64_CONSTANT(1) << 56;
    pm_ranges_sort(table);
    guint64 end = 0;
    for (guint i = 0; i < table->len; i++) {
        const PmRange *range =
            (const PmRange *)(table->data + (gsize)i * g_array_get_element_size(table));
        if (range->start < end)
            return FALSE;
        end = range->end;
    }
    return end <= limit;
}

gboolean pm_dotnet_layout_read(const PmDotnetGc *gc, const PmMemory *memory, PmDotnetLayout *layout,
                               GError **error)
{
    pm_dotnet_layout_deinit(layout);
    if (pm_dotnet_gc_is_moving(gc, memory))
        return pm_dotnet_fail_collecting(error);
    Reader reader = {gc, memory, layout};
    guint64 state = gc->variables[BACKGROUND_STATE];
    *layout = (PmDotnetLayout){g_array_new(FALSE, FALSE, sizeof(PmSegment)),
                               g_array_new(FALSE, FALSE, sizeof(PmRange)),
                               state != 0 && int_at(&reader, state) == STATE_SWEEPING};
    read_heaps(&reader);
    return (!reader.has_failed && sort_and_check(layout->segments) &&
            sort_and_check(layout->finalizing)) ||
           pm_fail(error, PM_ERROR_UNAVAILABLE,
                   "the collector's list of segments was being changed, or is damaged");
}

void pm_dotnet_layout_deinit(PmDotnetLayout *layout)
{
    g_clear_pointer(&layout->segments, g_array_unref);
    g_clear_pointer(&layout->finalizing, g_array_unref);
}

gboolean pm_dotnet_fail_collecting(GError **error)
{
    return pm_fail(error, PM_ERROR_UNAVAILABLE,
                   "the managed heap was in the middle of a collection");
}
