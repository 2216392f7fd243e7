#include "runtime/hotspot/vm_structs.h"

#include "runtime/hotspot/page_cache.h"
#include "runtime/hotspot/values.h"

enum { MAX_ENTRIES = 4096 };

typedef struct {
    const PmMemory *memory;
    PmHotspotLookup lookup;
    const void *data;
    GHashTable *found;
} Reader;

static guint64 exported(const Reader *reader, const char *name)
{
    return pm_memory_word(reader->memory, reader->lookup(reader->data, name));
}

static void read_fields(const Reader *reader)
{
    const PmMemory *memory = reader->memory;
    guint64 entry = exported(reader, "gHotSpotVMStructs");
    guint64 stride = exported(reader, "gHotSpotVMStructEntryArrayStride");
    guint64 type_at = exported(reader, "gHotSpotVMStructEntryTypeNameOffset");
    guint64 field_at = exported(reader, "gHotSpotVMStructEntryFieldNameOffset");
    guint64 is_static_at = exported(reader, "gHotSpotVMStructEntryIsStaticOffset");
    guint64 offset_at = exported(reader, "gHotSpotVMStructEntryOffsetOffset");
    guint64 address_at = exported(reader, "gHotSpotVMStructEntryAddressOffset");
    char type[PM_HOTSPOT_MAX_TEXT], field[PM_HOTSPOT_MAX_TEXT];
    for (int i = 0; i < MAX_ENTRIES && *pm_hotspot_text(memory, entry + type_at, type); i++) {
        gboolean is_static = pm_hotspot_int(memory, entry + is_static_at) != 0;
        guint64 value = pm_memory_word(memory, entry + (is_static ? address_at : offset_at));
        pm_hotspot_text(memory, entry + field_at, field);
        g_hash_table_insert(reader->found, g_strconcat(type, "::", field, NULL),
                            GSIZE_TO_POINTER(value));
        entry += stride;
    }
}

static void read_types(const Reader *reader)
{
    const PmMemory *memory = reader->memory;
    guint64 entry = exported(reader, "gHotSpotVMTypes");
    guint64 stride = exported(reader, "gHotSpotVMTypeEntryArrayStride");
    guint64 type_at = exported(reader, "gHotSpotVMTypeEntryTypeNameOffset");
    guint64 size_at = exported(reader, "gHotSpotVMTypeEntrySizeOffset");
    char type[PM_HOTSPOT_MAX_TEXT];
    for (int i = 0; i < MAX_ENTRIES && *pm_hotspot_text(memory, entry + type_at, type); i++) {
        g_hash_table_insert(reader->found, g_strdup(type),
                            GSIZE_TO_POINTER(pm_memory_word(memory, entry + size_at)));
        entry += stride;
    }
}

GHashTable *pm_hotspot_vm_structs_read(const PmMemory *memory, PmHotspotLookup lookup,
                                       const void *data)
{
    PmPageCache cache;
    Reader reader = {pm_page_cache_init(&cache, memory), lookup, data,
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    read_fields(&reader);
    read_types(&reader);
    return reader.found;
}
