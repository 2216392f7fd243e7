/*
 * In the Itanium C++ ABI, an object with virtual functions begins with a pointer into its vtable.
 * Before that spot stand its offset in the whole object, and its type_info, which has the name.
 */
#include "heap/census/block_types.h"

#include "base/progress.h"
#include "profile/names.h"
#include "symbols/lookup.h"

#include <libiberty/demangle.h>
#include <unistd.h>

#define UNTYPED "untyped-"
enum { WORD = 8, MAX_MANGLED = 4096 };

typedef struct {
    PmGraph *graph;
    const PmMemorySnapshot *snapshot;
    PmSpace *space;
    GHashTable *by_vtable, *by_size; /* one more than the type's number; 0 for none */
} Typer;

static gboolean is_in_file(const Typer *typer, guint64 address)
{
    const PmMapping *mapping = pm_maps_find(typer->snapshot->maps, address);
    return mapping && mapping->inode != 0 && !mapping->shared;
}

static guint64 pointer_at(const Typer *typer, guint64 address)
{
    guint64 word = 0;
    return is_in_file(typer, address) &&
                   pm_memory_read(&typer->snapshot->memory, address, &word, WORD)
               ? word
               : 0;
}

static char *mangled_name(const Typer *typer, guint64 type_info)
{
    const PmMemory *memory = &typer->snapshot->memory;
    guint64 address = pointer_at(typer, type_info + WORD);
    char name[MAX_MANGLED] = "";
    gsize size = is_in_file(typer, address) ? memory->read(memory, address, name, sizeof name) : 0;
    /* GCC marks the name of a type that is local to its file. */
    return memchr(name, '\0', size) ? g_strdup(name + (*name == '*')) : NULL;
}

static char *name_by_type_info(const Typer *typer, guint64 type_info)
{
    guint64 own_type_info = pointer_at(typer, pointer_at(typer, type_info) - WORD);
    g_autofree char *kind = mangled_name(typer, own_type_info);
    if (!kind || !g_str_has_prefix(kind, "N10__cxxabiv1"))
        return NULL;
    g_autofree char *mangled = mangled_name(typer, type_info);
    g_autofree char *name = mangled ? pm_name_demangle(mangled, DMGL_TYPES | DMGL_PARAMS) : NULL;
    return g_strdup(name ? name : mangled);
}

/* Without RTTI, only the vtable's symbol tells. */
static char *name_by_symbol(const Typer *typer, guint64 vtable)
{
    static const char prefix[] = "vtable for ";
    guint64 offset;
    g_autofree char *name = pm_data_name(typer->space, vtable, &offset);
    return name && g_str_has_prefix(name, prefix) ? g_strdup(name + strlen(prefix)) : NULL;
}

static guint type_by_vtable(const Typer *typer, guint64 vtable)
{
    enum { MOST_REMEMBERED = 1 << 20 };
    void *known;
    if (vtable % WORD != 0 || !is_in_file(typer, vtable))
        return 0;
    if (g_hash_table_lookup_extended(typer->by_vtable, GSIZE_TO_POINTER(vtable), NULL, &known))
        return GPOINTER_TO_UINT(known);
    guint64 before[2];
    g_autofree char *name = NULL;
    if (pm_memory_read(&typer->snapshot->memory, vtable - sizeof before, before, sizeof before) &&
        before[0] == 0)
        name = before[1] != 0 ? name_by_type_info(typer, before[1]) : name_by_symbol(typer, vtable);
    guint type = name ? pm_graph_type(typer->graph, name) + 1 : 0;
    if (g_hash_table_size(typer->by_vtable) < MOST_REMEMBERED)
        g_hash_table_insert(typer->by_vtable, GSIZE_TO_POINTER(vtable), GUINT_TO_POINTER(type));
    return type;
}

static guint type_by_size(const Typer *typer, guint64 size)
{
    guint type = GPOINTER_TO_UINT(g_hash_table_lookup(typer->by_size, GSIZE_TO_POINTER(size)));
    if (type == 0) {
        g_autofree char *name = g_strdup_printf(UNTYPED "%lu", size);
        type = pm_graph_type(typer->graph, name) + 1;
        g_hash_table_insert(typer->by_size, GSIZE_TO_POINTER(size), GUINT_TO_POINTER(type));
    }
    return type;
}

void pm_block_types_assign(PmGraph *graph, const PmMemorySnapshot *snapshot, PmSpace *space)
{
    g_autoptr(GHashTable) by_vtable = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_size = g_hash_table_new(NULL, NULL);
    Typer typer = {graph, snapshot, space, by_vtable, by_size};
    for (guint i = 0; i < graph->objects->len; i++) {
        if (i % (1 << 16) == 0)
            pm_progress_step("Finding types", i, graph->objects->len);
        PmObject *object = pm_graph_object(graph, i);
        const guint8 *bytes = pm_memory_snapshot_at(snapshot, object->address, WORD);
        guint type = bytes ? type_by_vtable(&typer, pm_word_at(bytes)) : 0;
        object->type = (type != 0 ? type : type_by_size(&typer, object->size)) - 1;
    }
}

char *pm_block_type_for(const PmGraph *graph, const char *text)
{
    enum { SMALLEST = 24, LEAST_MAPPED = 64 << 10 };
    guint64 request, best = G_MAXUINT64;
    if (graph->source->is_managed ||
        !g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &request, NULL))
        return g_strdup(text);
    /* A block with a mapping of its own is rounded up to pages, and any other to 16 bytes. */
    guint64 most =
        MAX(request + (request < LEAST_MAPPED ? 2 * WORD - 1 : (guint64)getpagesize() + WORD),
            SMALLEST);
    for (guint i = 0; i < graph->types->len; i++) {
        const char *name = graph->types->pdata[i];
        guint64 size = g_str_has_prefix(name, UNTYPED)
                           ? g_ascii_strtoull(name + strlen(UNTYPED), NULL, 10)
                           : 0;
        best = size >= MAX(request, 1) && size <= most ? MIN(best, size) : best;
    }
    return best != G_MAXUINT64 ? g_strdup_printf(UNTYPED "%lu", best)
                               : g_strdup_printf("blocks of %lu bytes", request);
}
