#include "runtime/hotspot/continuations.h"

#include "arch/hotspot_frames.h"
#include "runtime/hotspot/names.h"
#include "runtime/hotspot/page_cache.h"

#include <string.h>

enum {
    WORD = PM_HOTSPOT_WORD,
    MAX_KNOWN_CLASSES = 256,
    MAX_FIELDS = 64,
    MAX_CHUNKS = 32,
    MAX_THREAD_GUESSES = 4,
    MAX_STUB_BYTES = 4096,
    MAX_CHUNK_HEADER = 128,
    /* A ContinuationEntry fills the frame that enters the continuation. */
    ENTRY_BYTES = 64,
    CONTINUATION_IN_ENTRY = 16,
};

static guint64 find_class(const PmHotspotVm *vm, const PmMemory *memory, const char *wanted)
{
    for (guint64 i = 0; i < MAX_KNOWN_CLASSES; i++) {
        guint64 klass = pm_memory_word(memory, vm->layout.continuations.known_classes + i * WORD);
        g_autofree char *name = pm_hotspot_symbol_read(
            vm, vm->memory, pm_memory_word(vm->memory, klass + vm->layout.klass.name));
        if (g_strcmp0(name, wanted) == 0)
            return klass;
    }
    return 0;
}

/* The offset of a field that is declared in Java, or 0. */
static guint find_field(const PmHotspotVm *vm, const PmMemory *memory, guint64 klass,
                        const char *wanted)
{
    /* Each of these flags adds a number: an initial value, a generic signature, a group. */
    static const guint32 optional[] = {1 << 0, 1 << 2, 1 << 4};
    const PmHotspotLayout *layout = &vm->layout;
    guint64 constants = pm_memory_word(memory, klass + layout->continuations.class_constants);
    guint64 fields = pm_memory_word(memory, klass + layout->continuations.class_fields);
    PmHotspotStream stream = {memory, fields + layout->continuations.array_bytes, TRUE};
    guint32 count = pm_hotspot_stream_unsigned(&stream);
    pm_hotspot_stream_unsigned(&stream); /* how many more the VM has added */
    for (guint i = 0; i < MIN(count, MAX_FIELDS) && !stream.has_failed; i++) {
        enum { NAME, SIGNATURE, OFFSET, ACCESS, FLAGS, NUMBERS };
        guint32 field[NUMBERS];
        for (int n = 0; n < NUMBERS; n++)
            field[n] = pm_hotspot_stream_unsigned(&stream);
        for (gsize n = 0; n < G_N_ELEMENTS(optional); n++)
            if (field[FLAGS] & optional[n])
                pm_hotspot_stream_unsigned(&stream);
        guint64 slot = constants + layout->constants.size + (guint64)field[NAME] * WORD;
        g_autofree char *name = pm_hotspot_symbol_read(vm, memory, pm_memory_word(memory, slot));
        if (g_strcmp0(name, wanted) == 0)
            return field[OFFSET];
    }
    return 0;
}

static gboolean find_fields(PmHotspotContinuations *found)
{
    const PmHotspotVm *vm = found->vm;
    PmPageCache cache;
    const PmMemory *memory = pm_page_cache_init(&cache, vm->memory);
    guint64 continuation = find_class(vm, memory, "jdk/internal/vm/Continuation");
    guint64 chunk = find_class(vm, memory, "jdk/internal/vm/StackChunk");
    found->tail = find_field(vm, memory, continuation, "tail");
    found->parent = find_field(vm, memory, chunk, "parent");
    found->size = find_field(vm, memory, chunk, "size");
    found->sp = find_field(vm, memory, chunk, "sp");
    found->bottom = find_field(vm, memory, chunk, "bottom");
    found->argument_size = find_field(vm, memory, chunk, "argsize");
    /* The stack follows the fields. The low bits of their size are flags. */
    found->stack =
        (guint)pm_hotspot_int(memory, chunk + vm->layout.continuations.class_layout) & ~(WORD - 1U);
    /* These two are neighbours. */
    found->has_narrow_oops = find_field(vm, memory, continuation, "child") ==
                             find_field(vm, memory, continuation, "parent") + sizeof(guint32);
    found->oop_base = pm_memory_word(memory, vm->layout.continuations.oop_base);
    found->oop_shift = (guint)pm_hotspot_int(memory, vm->layout.continuations.oop_shift);
    return found->tail != 0 && found->parent != 0 && found->size != 0 && found->sp != 0 &&
           (found->bottom != 0 || found->argument_size != 0) && found->stack <= MAX_CHUNK_HEADER &&
           found->oop_shift < 32;
}

void pm_hotspot_continuations_init(PmHotspotContinuations *continuations,
                                   const PmHotspotCodeCache *cache)
{
    const PmHotspotVm *vm = cache->vm;
    *continuations = (PmHotspotContinuations){vm};
    PmHotspotBlob blob;
    if (vm->layout.continuations.known_classes == 0 ||
        !pm_hotspot_blob_find_early(cache, "continuation", &blob))
        return;
    continuations->stubs = blob.code;
    continuations->call_stub_return =
        pm_memory_word(vm->memory, vm->layout.statics.call_stub_return);
    guint8 code[MAX_STUB_BYTES];
    gsize size = vm->memory->read(vm->memory, blob.code.start, code,
                                  MIN(blob.code.end - blob.code.start, sizeof code));
    guint offset = 0;
    for (gsize at = 0; at < size && offset == 0; at++)
        offset = pm_arch_hotspot_barrier_offset(code + at, size - at);
    if (find_fields(continuations))
        continuations->entry_in_thread = offset;
}

static gboolean is_in_stubs(const PmHotspotContinuations *continuations, guint64 address)
{
    return address >= continuations->stubs.start && address < continuations->stubs.end;
}

gboolean pm_hotspot_is_return_barrier(const PmHotspotContinuations *continuations, guint64 pc)
{
    const PmMemory *memory = continuations->vm->memory;
    guint8 code[2 * WORD];
    return is_in_stubs(continuations, pc) &&
           pm_arch_hotspot_barrier_offset(code, memory->read(memory, pc, code, sizeof code)) != 0;
}

/*
 * The thread's ContinuationEntry, if a barrier may be on the stack; else 0. The call stub's frame,
 * which is above that, has the JavaThread.
 */
static guint64 find_entry(const PmHotspotContinuations *continuations, const PmMemory *stack,
                          const PmRegion *region)
{
    guint64 barrier = 0, word;
    for (gsize at = 0, guesses = 0; at + WORD <= region->size && guesses < MAX_THREAD_GUESSES;
         at += WORD) {
        memcpy(&word, region->bytes + at, WORD);
        guint64 slot = region->start + at;
        if (barrier == 0 && is_in_stubs(continuations, word))
            barrier = slot;
        if (barrier == 0 || word != continuations->call_stub_return)
            continue;
        guint64 fp = pm_memory_word(stack, slot - WORD);
        guint64 thread = pm_memory_word(stack, fp + (guint64)pm_hotspot_abi.thread_slot * WORD);
        guint64 entry =
            pm_memory_word(continuations->vm->memory, thread + continuations->entry_in_thread);
        if (entry > barrier && entry - region->start < region->size)
            return entry;
        guesses++;
    }
    return 0;
}

static guint64 read_oop(const PmHotspotContinuations *continuations, const PmMemory *memory,
                        guint64 address)
{
    if (!continuations->has_narrow_oops)
        return pm_memory_word(memory, address);
    guint64 narrow = pm_hotspot_number(memory, address, sizeof(guint32));
    return narrow != 0 ? continuations->oop_base + (narrow << continuations->oop_shift) : 0;
}

/* Appends the frames of `*chunk`, if it has any, and moves on to its parent. */
static gboolean stage_chunk(const PmHotspotContinuations *at, guint64 *chunk, guint8 *buffer,
                            gsize capacity, gsize *used)
{
    const PmMemory *memory = at->vm->memory;
    guint8 bytes[MAX_CHUNK_HEADER];
    if (!pm_memory_read(memory, *chunk, bytes, at->stack))
        return FALSE;
    PmHotspotCopy header = pm_hotspot_copy(0, bytes, at->stack);
    gint64 sp = pm_hotspot_int(&header.memory, at->sp);
    gint64 bottom = at->bottom != 0 ? pm_hotspot_int(&header.memory, at->bottom)
                                    : (gint64)pm_hotspot_int(&header.memory, at->size) -
                                          pm_hotspot_int(&header.memory, at->argument_size);
    guint64 start = *chunk + at->stack + (guint64)sp * WORD - PM_HOTSPOT_CHUNK_LINK_BYTES;
    *chunk = read_oop(at, &header.memory, at->parent);
    if (sp >= bottom)
        return TRUE;
    guint64 size = (guint64)(bottom - sp) * WORD + PM_HOTSPOT_CHUNK_LINK_BYTES;
    if (size + WORD > capacity - *used ||
        !pm_memory_read(memory, start, buffer + *used + WORD, size))
        return FALSE;
    memcpy(buffer + *used, &size, WORD);
    *used += WORD + size;
    return TRUE;
}

gsize pm_hotspot_continuations_stage(const PmHotspotContinuations *continuations,
                                     const PmRegion *stack, guint8 *buffer, gsize capacity)
{
    if (continuations->entry_in_thread == 0 || !stack)
        return 0;
    PmHotspotCopy copy = pm_hotspot_copy(stack->start, stack->bytes, stack->size);
    guint64 entry = find_entry(continuations, &copy.memory, stack);
    if (entry == 0)
        return 0;
    guint64 object = pm_memory_word(&copy.memory, entry + CONTINUATION_IN_ENTRY);
    guint64 chunk =
        read_oop(continuations, continuations->vm->memory, object + continuations->tail);
    memcpy(buffer, &(guint64){entry + ENTRY_BYTES}, WORD);
    gsize used = WORD;
    for (int i = 0; chunk != 0; i++)
        if (i == MAX_CHUNKS || !stage_chunk(continuations, &chunk, buffer, capacity, &used))
            return 0;
    return used > WORD ? used : 0;
}
