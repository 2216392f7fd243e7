#include "runtime/hotspot/code_cache.h"

#include <string.h>

enum { MAX_HEADER = 512, MAX_FRAME_WORDS = 1 << 20, MAX_EARLY_BLOBS = 64 };

gboolean pm_hotspot_code_cache_init(PmHotspotCodeCache *cache, const PmHotspotVm *vm)
{
    enum { MAX_LOG2_SEGMENT_SIZE = 16 };
    const PmMemory *memory = vm->memory;
    const PmHotspotLayout *layout = &vm->layout;
    guint64 list = pm_memory_word(memory, layout->statics.code_heaps);
    guint64 heaps = pm_memory_word(memory, list + layout->growable_array.data);
    *cache = (PmHotspotCodeCache){vm};
    guint count = (guint)pm_hotspot_int(memory, list + layout->growable_array.length);
    for (guint64 i = 0; i < MIN(count, PM_HOTSPOT_MAX_CODE_HEAPS); i++) {
        guint64 heap = pm_memory_word(memory, heaps + i * PM_HOTSPOT_WORD);
        guint64 space = heap + layout->code_heap.memory, map = heap + layout->code_heap.segment_map;
        PmHotspotCodeHeap *found = &cache->heaps[cache->count++];
        *found = (PmHotspotCodeHeap){
            {pm_memory_word(memory, space + layout->code_heap.low),
             pm_memory_word(memory, space + layout->code_heap.high_boundary)},
            pm_memory_word(memory, map + layout->code_heap.low),
            (guint)pm_hotspot_int(memory, heap + layout->code_heap.log2_segment_size)};
        if (found->log2_segment_size > MAX_LOG2_SEGMENT_SIZE)
            return FALSE;
    }
    return count > 0 && count == cache->count && layout->code_heap.block_size < MAX_HEADER;
}

static const PmHotspotCodeHeap *heap_of(const PmHotspotCodeCache *cache, guint64 address)
{
    for (guint i = 0; i < cache->count; i++)
        if (address >= cache->heaps[i].range.start && address < cache->heaps[i].range.end)
            return &cache->heaps[i];
    return NULL;
}

gboolean pm_hotspot_code_cache_holds(const PmHotspotCodeCache *cache, guint64 address)
{
    return heap_of(cache, address) != NULL;
}

/* `base` plus the offset that a field holds. */
static guint64 from(guint64 base, const PmMemory *header, guint64 field)
{
    return base + (guint64)pm_hotspot_int(header, field);
}

/* A field that was an address before Java 23. */
static guint64 address_in(const PmHotspotLayout *layout, guint64 base, const PmMemory *header,
                          guint64 field)
{
    return layout->version < 23 ? pm_memory_word(header, field) : from(base, header, field);
}

static guint64 find_metadata(const PmHotspotLayout *layout, const PmMemory *header,
                             const PmHotspotBlob *blob)
{
    guint64 field = layout->nmethod.metadata;
    if (layout->version >= 25)
        return from(pm_memory_word(header, layout->nmethod.mutable_data), header, field);
    return layout->version >= 23 ? blob->code.end + pm_hotspot_short(header, field)
                                 : from(blob->start, header, field);
}

static void parse_nmethod(const PmHotspotLayout *layout, const PmMemory *header,
                          PmHotspotBlob *blob)
{
    guint64 start = blob->start;
    guint64 data =
        layout->version < 23 ? start : pm_memory_word(header, layout->nmethod.immutable_data);
    blob->method = pm_memory_word(header, layout->nmethod.method);
    blob->compile_id = (guint32)pm_hotspot_int(header, layout->nmethod.compile_id);
    blob->stubs = from(start, header, layout->nmethod.stubs);
    blob->deopt_handlers[0] = address_in(layout, start, header, layout->nmethod.deopt_handler);
    blob->deopt_handlers[1] = address_in(layout, start, header, layout->nmethod.deopt_mh_handler);
    blob->original_pc = pm_hotspot_int(header, layout->nmethod.original_pc);
    blob->pc_descs = (PmRange){from(data, header, layout->nmethod.pcs),
                               from(data, header, layout->nmethod.pcs_end)};
    blob->scopes = address_in(layout, data, header, layout->nmethod.scopes);
    blob->metadata = find_metadata(layout, header, blob);
}

gboolean pm_hotspot_blob_read(const PmHotspotVm *vm, guint64 start, PmHotspotBlob *blob)
{
    const PmHotspotLayout *layout = &vm->layout;
    guint64 before = layout->code_heap.block_size;
    guint8 bytes[2 * MAX_HEADER];
    gsize size = vm->memory->read(vm->memory, start - before, bytes,
                                  before + MIN(layout->nmethod.size, MAX_HEADER));
    PmHotspotCopy copy = pm_hotspot_copy(-before, bytes, size);
    const PmMemory *header = &copy.memory;
    guint64 code = address_in(layout, start, header, layout->blob.code);
    gint64 words = pm_hotspot_int(header, layout->blob.frame_size);
    /* It has 16 bits from Java 23 on, and no prologue is that long. */
    gint16 prologue = (gint16)pm_hotspot_short(header, layout->blob.frame_complete);
    *blob = (PmHotspotBlob){
        .start = start,
        .name = pm_memory_word(header, layout->blob.name),
        .code = {code, from(start, header, layout->blob.data)},
        .frame_size = words > 0 && words < MAX_FRAME_WORDS ? (guint64)words * PM_HOTSPOT_WORD : 0,
        .frame_complete = code + (guint64)MAX(prologue, 0),
    };
    /* In a smaller header, these fields would be code, which may be patched. */
    if (code - start >= layout->nmethod.size)
        parse_nmethod(layout, header, blob);
    return pm_hotspot_number(header, layout->code_heap.block_used - before, 1) == 1 &&
           start < code && code <= blob->code.end &&
           blob->code.end <= from(start, header, layout->blob.size);
}

/* Each segment has a byte that says how many to go back, and 0 at the start of a block. */
static guint64 find_block(const PmMemory *memory, const PmHotspotCodeHeap *heap, guint64 address)
{
    enum { WINDOW = 1024, MAX_WINDOWS = 64, FREE = 0xff };
    guint64 segment = (address - heap->range.start) >> heap->log2_segment_size;
    guint8 hops[WINDOW];
    for (int i = 0; i < MAX_WINDOWS; i++) {
        guint64 first = segment - MIN(segment, WINDOW - 1);
        if (!pm_memory_read(memory, heap->segment_map + first, hops, segment - first + 1))
            return 0;
        while (segment >= first) {
            guint hop = hops[segment - first];
            if (hop == 0)
                return heap->range.start + (segment << heap->log2_segment_size);
            if (hop == FREE || hop > segment)
                return 0;
            segment -= hop;
        }
    }
    return 0;
}

gboolean pm_hotspot_blob_find(const PmHotspotCodeCache *cache, guint64 pc, PmHotspotBlob *blob)
{
    const PmHotspotVm *vm = cache->vm;
    const PmHotspotCodeHeap *heap = heap_of(cache, pc);
    guint64 block = heap ? find_block(vm->memory, heap, pc) : 0;
    return block != 0 && pm_hotspot_blob_read(vm, block + vm->layout.code_heap.block_size, blob) &&
           pc >= blob->code.start && pc < blob->code.end;
}

char *pm_hotspot_blob_name(const PmHotspotVm *vm, const PmHotspotBlob *blob,
                           char name[PM_HOTSPOT_MAX_TEXT])
{
    name[vm->memory->read(vm->memory, blob->name, name, PM_HOTSPOT_MAX_TEXT - 1)] = '\0';
    return name;
}

gboolean pm_hotspot_blob_find_early(const PmHotspotCodeCache *cache, const char *part,
                                    PmHotspotBlob *blob)
{
    const PmHotspotVm *vm = cache->vm;
    /* The call stub is among the first, and a block begins with its length in segments. */
    const PmHotspotCodeHeap *heap =
        heap_of(cache, pm_memory_word(vm->memory, vm->layout.statics.call_stub_return));
    guint64 block = heap ? heap->range.start : 0;
    char name[PM_HOTSPOT_MAX_TEXT];
    for (int i = 0; heap && i < MAX_EARLY_BLOBS; i++) {
        if (pm_hotspot_blob_read(vm, block + vm->layout.code_heap.block_size, blob) &&
            strstr(pm_hotspot_blob_name(vm, blob, name), part))
            return TRUE;
        block += pm_hotspot_number(vm->memory, block, sizeof(guint32)) << heap->log2_segment_size;
    }
    return FALSE;
}
