#include "tags/request_counts.h"

#include "base/log.h"
#include "profile/experiments.h"
#include "tags/request_file.h"

/* The layout in pmprof.h. */
enum { MAX_SETS = 256, LINES = 16, SETS_AT = 1024 };

typedef struct {
    guint32 threads, sets;
} Header;

typedef struct {
    guint64 counts[LINES][8];
    guint8 length;
    char ids[255];
} Set;

static void complain(const PmRequestReader *reader, const char *why)
{
    pm_log_once("no request counts from %s in process %d: %s", reader->variable ?: "pmprof.h",
                pm_space_process(reader->space)->pid, why);
}

/* IDs that are not valid tag no sample either. */
static void add_set(json_t *counts, const Set *set)
{
    guint64 count = 0;
    for (int line = 0; line < LINES; line++)
        count += set->counts[line][0];
    g_autofree char *list = g_strndup(set->ids, set->length), *ids = g_strdup("");
    pm_experiments_add(&ids, list, NULL);
    count += (guint64)pm_json_integer(counts, ids);
    if (count > 0)
        json_object_set_new(counts, ids, json_integer((json_int_t)count));
}

static gboolean add_table(const PmRequestReader *reader, guint64 table, json_t *counts)
{
    const PmMemory *memory = &pm_space_process(reader->space)->memory;
    Header header;
    if (!pm_memory_read(memory, table, &header, sizeof header))
        return FALSE;
    if (header.sets > MAX_SETS) {
        complain(reader, "it has counted under more than the limit of 256 sets of experiments");
        return FALSE;
    }
    g_autofree Set *sets = g_new(Set, header.sets);
    if (!pm_memory_read(memory, table + SETS_AT, sets, header.sets * sizeof *sets))
        return FALSE;
    for (guint i = 0; i < header.sets; i++)
        add_set(counts, &sets[i]);
    return TRUE;
}

/* Binaries that share the counts each lead to them. */
static json_t *read_tables(const PmRequestReader *reader, const GArray *pointers)
{
    g_autoptr(json_t) counts = json_object();
    g_autoptr(GHashTable) tables = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < pointers->len; i++) {
        guint64 table;
        if (!pm_memory_read(&pm_space_process(reader->space)->memory,
                            g_array_index(pointers, guint64, i), &table, sizeof table) ||
            (g_hash_table_add(tables, GSIZE_TO_POINTER(table)) &&
             !add_table(reader, table, counts)))
            return NULL;
    }
    return g_steal_pointer(&counts);
}

/* Returns whether the binary that is mapped there defines it. */
static gboolean search_binary(PmRequestReader *reader, const PmMapping *mapping)
{
    const PmModule *module = mapping && mapping->executable && mapping->inode != 0
                                 ? pm_space_module(reader->space, mapping->start)
                                 : NULL;
    PmVariable variable;
    guint count = module && module->binary
                      ? pm_variable_find(module->binary, reader->variable, &variable)
                      : 0;
    if (count == 0)
        return FALSE;
    if (count > 1)
        complain(
            reader,
            "several files have a static variable of that name.\nFix: rename the one to read.");
    else if (variable.is_thread_local)
        complain(reader, "it is thread-local, so its count ends with each thread.\nFix: name a "
                         "global, or call pmprof_count_request().");
    else if (variable.size != sizeof(guint32) && variable.size != sizeof(guint64))
        complain(reader, "it is not an integer of 4 or 8 bytes");
    else if (pm_site_find(reader->space, module, &variable, &reader->site))
        reader->size = (guint)variable.size;
    else
        complain(reader, "no code uses it");
    return TRUE;
}

static void search(PmRequestReader *reader)
{
    const PmMaps *maps = pm_space_maps(reader->space);
    guint code = 0;
    for (guint i = 0; i < maps->mappings->len; i++)
        code += g_array_index(maps->mappings, PmMapping, i).executable &&
                g_array_index(maps->mappings, PmMapping, i).inode != 0;
    if (code == reader->searched_mappings)
        return;
    reader->searched_mappings = code;
    gboolean is_defined =
        search_binary(reader, pm_maps_find(maps, pm_space_process(reader->space)->entry_point));
    for (guint i = 0; !is_defined && i < maps->mappings->len; i++)
        is_defined = search_binary(reader, &g_array_index(maps->mappings, PmMapping, i));
    if (!is_defined)
        complain(reader, "neither the program nor a library loaded so far has such a variable.\n"
                         "Fix: check the name, with its namespaces; for a stripped binary, install "
                         "its debug file or give --debug-dir.");
}

static json_t *read_variable(PmRequestReader *reader)
{
    if (reader->size == 0)
        search(reader);
    const PmMemory *memory = &pm_space_process(reader->space)->memory;
    PmPlace place;
    guint64 count = 0;
    return reader->size > 0 &&
                   pm_site_resolve(&reader->site, reader->space, &reader->loader, &place, NULL) &&
                   pm_memory_read(memory, pm_place_address(&place, memory, 0), &count, reader->size)
               ? json_pack("{sI}", "", (json_int_t)count)
               : NULL;
}

static json_t *read_file(const PmRequestReader *reader)
{
    gint64 count = pm_request_file_read(pm_space_process(reader->space));
    return count >= 0 ? json_pack("{sI}", "", (json_int_t)count) : NULL;
}

PmRequestCounts pm_request_counts_read(PmRequestReader *reader, const GArray *pointers)
{
    if (!reader->variable)
        return (PmRequestCounts){
            pointers->len > 0 ? read_tables(reader, pointers) : read_file(reader), sizeof(guint64)};
    json_t *counts = read_variable(reader);
    return (PmRequestCounts){counts, reader->size};
}

gint64 pm_request_counts_since(const PmRequestCounts *now, const PmRequestCounts *before,
                               const char *set)
{
    /* A step of more than this is no count of requests. */
    const guint64 most = now->bytes == sizeof(guint32) ? G_MAXINT32 : G_GUINT64_CONSTANT(1) << 50;
    guint64 step =
        (guint64)pm_json_integer(now->counts, set) - (guint64)pm_json_integer(before->counts, set);
    step = now->bytes == sizeof(guint32) ? (guint32)step : step;
    return step <= most ? (gint64)step : -1;
}
