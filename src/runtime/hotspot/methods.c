#include "runtime/hotspot/methods.h"

#include "base/clock.h"
#include "runtime/hotspot/names.h"
#include "runtime/hotspot/page_cache.h"
#include "runtime/hotspot/values.h"

#include <string.h>

enum { MAX_LINES = 1 << 16, MAX_HEADER = 128, HAS_LINE_TABLE = 1 };

typedef struct {
    guint32 bytecode_index, line;
} Line;

/* What a Method and its ConstMethod say. */
typedef struct {
    guint64 const_method, constants, name_index, code_size, has_lines;
} Header;

typedef struct {
    PmHotspotMethod method;
    Header header;
    guint64 loader;
    GArray *lines;
    gint64 checked_at;
} Entry;

struct PmHotspotMethods {
    const PmHotspotVm *vm;
    PmHotspotLoaders *loaders;
    GHashTable *entries;
    GHashTable *texts;
    gsize bytes;
};

static void entry_destroy(void *data)
{
    Entry *entry = data;
    g_array_unref(entry->lines);
    g_free(entry);
}

PmHotspotMethods *pm_hotspot_methods_create(PmHotspotLoaders *loaders)
{
    PmHotspotMethods *methods = g_new(PmHotspotMethods, 1);
    *methods = (PmHotspotMethods){loaders->vm, loaders,
                                  g_hash_table_new_full(NULL, NULL, NULL, entry_destroy),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return methods;
}

void pm_hotspot_methods_destroy(PmHotspotMethods *methods)
{
    g_hash_table_unref(methods->entries);
    g_hash_table_unref(methods->texts);
    g_free(methods);
}

gsize pm_hotspot_methods_bytes(const PmHotspotMethods *methods)
{
    return methods->bytes;
}

/* Takes over `text`. */
static const char *intern(PmHotspotMethods *methods, char *text)
{
    const char *known = g_hash_table_lookup(methods->texts, text);
    if (known) {
        g_free(text);
        return known;
    }
    methods->bytes += strlen(text);
    g_hash_table_add(methods->texts, text);
    return text;
}

static Header read_header(const PmHotspotVm *vm, guint64 address)
{
    const PmHotspotLayout *layout = &vm->layout;
    guint64 start = pm_memory_word(vm->memory, address + layout->method.const_method);
    guint8 bytes[MAX_HEADER];
    gsize size =
        vm->memory->read(vm->memory, start, bytes, MIN(layout->const_method.size, MAX_HEADER));
    PmHotspotCopy copy = pm_hotspot_copy(0, bytes, size);
    return (Header){
        .const_method = start,
        .constants = pm_memory_word(&copy.memory, layout->const_method.constants),
        .name_index = pm_hotspot_short(&copy.memory, layout->const_method.name_index),
        .code_size = pm_hotspot_short(&copy.memory, layout->const_method.code_size),
        .has_lines = pm_hotspot_short(&copy.memory, layout->const_method.flags) & HAS_LINE_TABLE,
    };
}

/* It follows the bytecodes, as differences: both in one byte, or after an escape as two numbers. */
static GArray *read_lines(const PmHotspotVm *vm, const PmMemory *memory, const Entry *entry)
{
    enum { ESCAPE = 0xff, LINE_BITS = 3 };
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));
    PmHotspotStream stream = {memory, entry->method.bytecodes + entry->method.code_size,
                              pm_hotspot_streams_avoid_zero(vm)};
    Line line = {0};
    for (guint8 byte; entry->header.has_lines && lines->len < MAX_LINES &&
                      (byte = pm_hotspot_stream_byte(&stream)) != 0;) {
        gboolean is_long = byte == ESCAPE;
        line.bytecode_index +=
            is_long ? (guint32)pm_hotspot_stream_signed(&stream) : (guint32)byte >> LINE_BITS;
        line.line +=
            is_long ? (guint32)pm_hotspot_stream_signed(&stream) : byte % (1U << LINE_BITS);
        g_array_append_val(lines, line);
    }
    return lines;
}

static char *read_constant(const PmHotspotVm *vm, const PmMemory *memory, guint64 constants,
                           guint64 index)
{
    if (index == 0 ||
        (gint64)index >= pm_hotspot_int(memory, constants + vm->layout.constants.length))
        return NULL;
    guint64 slot = constants + vm->layout.constants.size + index * PM_HOTSPOT_WORD;
    return pm_hotspot_symbol_read(vm, memory, pm_memory_word(memory, slot));
}

static Entry *read_entry(PmHotspotMethods *methods, const Header *header)
{
    const PmHotspotVm *vm = methods->vm;
    const PmHotspotLayout *layout = &vm->layout;
    PmPageCache cache;
    const PmMemory *memory = pm_page_cache_init(&cache, vm->memory);
    guint64 constants = header->constants;
    guint64 holder = pm_memory_word(memory, constants + layout->constants.holder);
    g_autofree char *name = read_constant(vm, memory, constants, header->name_index);
    g_autofree char *class_name =
        pm_hotspot_symbol_read(vm, memory, pm_memory_word(memory, holder + layout->klass.name));
    if (!name || !class_name)
        return NULL;
    guint64 source_at = layout->klass.source_index != 0
                            ? holder + layout->klass.source_index
                            : constants + layout->constants.source_index;
    g_autofree char *source =
        read_constant(vm, memory, constants, pm_hotspot_short(memory, source_at));
    Entry *entry = g_new0(Entry, 1);
    entry->method = (PmHotspotMethod){
        .bytecodes = header->const_method + layout->const_method.size,
        .code_size = header->code_size,
        .cache = pm_memory_word(memory, constants + layout->constants.cache),
        .function = intern(methods, pm_hotspot_function_name(class_name, name)),
        .file = source ? intern(methods, pm_hotspot_file_name(class_name, source)) : NULL,
    };
    entry->header = *header;
    entry->loader = pm_memory_word(memory, holder + layout->klass.loader);
    entry->lines = read_lines(vm, memory, entry);
    return entry;
}

/* Even the method of a class that stays is freed, if an agent redefines it. */
static Entry *check(PmHotspotMethods *methods, guint64 address, Entry *old)
{
    Header header = read_header(methods->vm, address);
    if (old && memcmp(&header, &old->header, sizeof header) == 0 &&
        pm_hotspot_loader_is_built_in(methods->loaders, old->loader))
        return old;
    Entry *entry = read_entry(methods, &header);
    if (!entry)
        return NULL;
    if (!old)
        methods->bytes += sizeof *entry + entry->lines->len * sizeof(Line);
    g_hash_table_insert(methods->entries, GSIZE_TO_POINTER(address), entry);
    return entry;
}

const PmHotspotMethod *pm_hotspot_methods_find(PmHotspotMethods *methods, guint64 address,
                                               const PmHotspotInstant *instant)
{
    Entry *entry = g_hash_table_lookup(methods->entries, GSIZE_TO_POINTER(address));
    if (!entry || entry->checked_at < instant->time) {
        gint64 now = pm_now();
        if (!(entry = check(methods, address, entry)))
            return NULL;
        entry->checked_at = now;
    }
    return pm_hotspot_loader_may_be_later(methods->loaders, entry->loader, instant)
               ? NULL
               : &entry->method;
}

PmHotspotScope pm_hotspot_method_scope(const PmHotspotMethod *method, gint64 bytecode_index)
{
    const GArray *lines = ((const Entry *)method)->lines;
    const Line *best = NULL;
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = &g_array_index(lines, Line, i);
        if (bytecode_index == PM_HOTSPOT_ANY_BYTECODE && best && line->line != best->line)
            return (PmHotspotScope){method->function, method->file};
        if (line->bytecode_index <= MAX(bytecode_index, 0) &&
            (!best || line->bytecode_index > best->bytecode_index))
            best = line;
    }
    return (PmHotspotScope){method->function, method->file, best ? (guint16)best->line : 0};
}
