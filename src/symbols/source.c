#include "symbols/source.h"

#include "base/log.h"
#include "proc/memory_reservation.h"
#include "symbols/dwarf_memory.h"
#include "symbols/dwarf_names.h"
#include "symbols/split_dwarf.h"
#include "symbols/standalone_copies.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

enum { MAX_NESTING = 256 };

typedef struct {
    PmRange range;
    Dwarf_Die die;
} Scope;

/* An entry of .debug_aranges. */
typedef struct {
    Scope scope; /* with no entry if the unit disowns it */
    Dwarf_Off unit;
    gboolean is_checked;
} Arange;

/* A function, block or inlined call that was asked about. */
typedef struct {
    PmInlineFrame own;
    const PmInlineFrame *frame; /* a block has that of its parent */
    const void *outermost;      /* the declaration of the function that holds it */
    GArray *children;           /* Scope, in the order of their entries */
} Node;

/* A unit that was asked about. */
typedef struct {
    Dwarf_Die lines, entries; /* they differ in split DWARF */
    GArray *functions;        /* Scope */
    PmCopies *copies;
    GHashTable *nodes; /* Node, by where its entry is in memory */
    GHashTable *paths; /* by libdw's string */
    gboolean is_split;
} Unit;

struct PmSource {
    const PmElfFile *file;
    const char *name;
    Dwarf *dwarf, *shared;
    PmScopes *scopes;
    GArray *aranges;
    GArray *units; /* Scope; built only if .debug_aranges does not answer */
    PmSplitDwarf *split;
    GHashTable *read; /* Unit, by its Dwarf_CU; NULL if there was no memory for it */
    /* Any number of functions can name one long list. Honest ranges take a byte each at least. */
    gsize ranges_left;
    guint64 memory;
    GStringChunk *text;
    GHashTable *names; /* by libdw's string of the linkage name */
};

/* libdw unpacks every compressed section on opening. These are large and of no use here. */
static void hide_unused_sections(const PmElfFile *file)
{
    static const char *const names[] = {".debug_loc", ".debug_loclists", ".debug_macro",
                                        ".debug_macinfo", ".debug_pubnames"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        GElf_Shdr header;
        Elf_Scn *section = pm_elf_file_section(file, names[i], &header);
        if (section && header.sh_flags & SHF_COMPRESSED) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

static gboolean reserve(const char *name, guint64 bytes)
{
    if (pm_reserve(PM_MEMORY_OPTIONAL, bytes))
        return TRUE;
    pm_log_once(PM_NO_HEADROOM " for the debug information of %s, so its functions are named by "
                               "its symbol table, without lines and inlined calls",
                name);
    return FALSE;
}

static Dwarf *open_dwarf(const PmElfFile *file, const char *name)
{
    if (!reserve(name, pm_dwarf_memory_to_open(file)))
        return NULL;
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (dwarf && !reserve(name, pm_dwarf_memory_to_index(file, dwarf)))
        g_clear_pointer(&dwarf, dwarf_end);
    return dwarf;
}

static void node_destroy(void *data)
{
    Node *node = data;
    g_array_unref(node->children);
    g_free(node);
}

static void unit_destroy(void *data)
{
    Unit *unit = data;
    if (!unit)
        return;
    g_array_unref(unit->functions);
    pm_copies_destroy(unit->copies);
    g_hash_table_unref(unit->nodes);
    g_hash_table_unref(unit->paths);
    g_free(unit);
}

static gboolean has_link(Dwarf *dwarf)
{
    const char *path;
    const void *id;
    return dwelf_dwarf_gnu_debugaltlink(dwarf, &path, &id) > 0;
}

/* libdw would follow any link that is left by itself, outside the target's root. */
static gboolean join_shared(PmSource *source, const PmElfFile *shared)
{
    source->shared = shared ? open_dwarf(shared, source->name) : NULL;
    if (!source->shared || has_link(source->shared))
        return FALSE;
    dwarf_setalt(source->dwarf, source->shared);
    return TRUE;
}

PmSource *pm_source_open(const PmElfFile *file, const PmElfFile *shared, const char *name)
{
    hide_unused_sections(file);
    Dwarf *dwarf = open_dwarf(file, name);
    if (!dwarf)
        return NULL;
    PmSource *source = g_new0(PmSource, 1);
    source->file = file;
    source->name = name;
    source->dwarf = dwarf;
    source->scopes = pm_scopes_create();
    source->split = pm_split_dwarf_create(file);
    source->ranges_left = file->size;
    source->read = g_hash_table_new_full(NULL, NULL, NULL, unit_destroy);
    source->text = g_string_chunk_new(4096);
    source->names = g_hash_table_new(NULL, NULL);
    if (has_link(dwarf) && !join_shared(source, shared))
        g_clear_pointer(&source, pm_source_close);
    return source;
}

void pm_source_close(PmSource *source)
{
    g_clear_pointer(&source->units, g_array_unref);
    g_clear_pointer(&source->aranges, g_array_unref);
    g_hash_table_unref(source->read);
    g_hash_table_unref(source->names);
    g_string_chunk_free(source->text);
    pm_split_dwarf_destroy(source->split);
    pm_scopes_destroy(source->scopes);
    dwarf_end(source->dwarf);
    dwarf_end(source->shared);
    g_free(source);
}

Dwarf *pm_source_dwarf(const PmSource *source)
{
    return source->dwarf;
}

guint64 pm_source_memory(const PmSource *source)
{
    return source->memory;
}

/* The linker leaves code that it dropped at address 0 or 1. */
static gboolean is_linked(PmRange range)
{
    return range.start > 1 && range.start < range.end;
}

static void add_ranges(PmSource *source, GArray *table, Dwarf_Die *die)
{
    Scope scope = {.die = *die};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0;
         source->ranges_left > 0 &&
         (at = dwarf_ranges(die, at, &base, &scope.range.start, &scope.range.end)) > 0;
         source->ranges_left--)
        if (is_linked(scope.range))
            g_array_append_val(table, scope);
}

/* Cuts `span` so that `edge` is not inside it. */
static void narrow(PmRange *span, guint64 address, guint64 edge)
{
    if (edge <= address)
        span->start = MAX(span->start, edge);
    else
        span->end = MIN(span->end, edge);
}

/* As pm_ranges_find. It narrows `span` to the addresses that have the same answer. */
static void *find_in_table(const GArray *table, guint64 address, PmRange *span)
{
    gsize size = g_array_get_element_size((GArray *)table);
    const PmRange *before = pm_ranges_before(table, address);
    gsize next = before ? (gsize)((const char *)before - table->data) + size : 0;
    if (next < size * table->len)
        narrow(span, address, ((const PmRange *)(table->data + next))->start);
    if (!before)
        return NULL;
    narrow(span, address, before->start);
    narrow(span, address, before->end);
    return address < before->end ? (void *)before : NULL;
}

/* They come sorted. Each unit with a copy of an inline function lists it, and the first's is kept.
 */
static void add_arange(GArray *aranges, const Arange *arange)
{
    Arange *last = aranges->len > 0 ? &g_array_index(aranges, Arange, aranges->len - 1) : NULL;
    if (!last || last->scope.range.start != arange->scope.range.start)
        g_array_append_vals(aranges, arange, 1);
    else if (arange->unit < last->unit)
        *last = *arange;
}

static GArray *list_aranges(Dwarf *dwarf)
{
    Dwarf_Aranges *all;
    size_t count = 0;
    if (dwarf_getaranges(dwarf, &all, &count) != 0)
        count = 0;
    GArray *aranges = g_array_sized_new(FALSE, FALSE, sizeof(Arange), (guint)count);
    for (size_t i = 0; i < count; i++) {
        Arange arange = {0};
        PmRange *range = &arange.scope.range;
        dwarf_getarangeinfo(dwarf_onearange(all, i), &range->start, &range->end, &arange.unit);
        range->end += range->start;
        if (is_linked(*range))
            add_arange(aranges, &arange);
    }
    return aranges;
}

static Dwarf_Die *find_by_aranges(PmSource *source, guint64 address, PmRange *span)
{
    if (!source->aranges)
        source->aranges = list_aranges(source->dwarf);
    Arange *arange = find_in_table(source->aranges, address, span);
    if (!arange)
        return NULL;
    Dwarf_Die *unit = &arange->scope.die;
    if (!arange->is_checked && !(dwarf_offdie(source->dwarf, arange->unit, unit) &&
                                 dwarf_haspc(unit, arange->scope.range.start) > 0))
        unit->addr = NULL;
    arange->is_checked = TRUE;
    return unit->addr ? unit : NULL;
}

static Dwarf_Die *find_unit(PmSource *source, guint64 address, PmRange *span)
{
    *span = (PmRange){0, G_MAXUINT64};
    Dwarf_Die *listed = find_by_aranges(source, address, span), unit;
    if (listed)
        return listed;
    if (!source->units) {
        source->units = g_array_new(FALSE, FALSE, sizeof(Scope));
        for (Dwarf_CU *at = NULL;
             dwarf_get_units(source->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
            add_ranges(source, source->units, &unit);
        pm_ranges_sort(source->units);
    }
    Scope *scope = find_in_table(source->units, address, span);
    return scope ? &scope->die : NULL;
}

PmSourceSpan pm_source_span(PmSource *source, guint64 address)
{
    PmSourceSpan span;
    Dwarf_Die *unit = find_unit(source, address, &span.range);
    span.unit = unit ? dwarf_dieoffset(unit) : 0;
    return span;
}

static void collect_functions(PmSource *source, Dwarf_Die *parent, int nesting, GArray *table)
{
    Dwarf_Die child;
    if (nesting > MAX_NESTING || dwarf_child(parent, &child) != 0)
        return;
    do {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            add_ranges(source, table, &child);
        collect_functions(source, &child, nesting + 1, table);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static gboolean is_split(Dwarf_Die *unit)
{
    return dwarf_hasattr(unit, DW_AT_dwo_name) || dwarf_hasattr(unit, DW_AT_GNU_dwo_name);
}

static Unit *read_unit(PmSource *source, const PmDebugSearch *search, const GArray *symbols,
                       Dwarf_Die *die)
{
    Dwarf_Die entries = pm_split_dwarf_entries(source->split, search, die);
    guint64 memory = pm_dwarf_memory_of_unit(source->file, die);
    if (!reserve(source->name, memory))
        return NULL;
    source->memory += memory;
    Unit *unit = g_new(Unit, 1);
    *unit = (Unit){*die,
                   entries,
                   g_array_new(FALSE, FALSE, sizeof(Scope)),
                   pm_copies_create(symbols, die),
                   g_hash_table_new_full(NULL, NULL, NULL, node_destroy),
                   g_hash_table_new_full(NULL, NULL, NULL, g_free),
                   is_split(die)};
    collect_functions(source, &entries, 0, unit->functions);
    pm_ranges_sort(unit->functions);
    for (guint i = 0; i < unit->functions->len; i++) {
        Scope *function = &g_array_index(unit->functions, Scope, i);
        pm_copies_add(unit->copies, &function->die, function->range.start);
    }
    return unit;
}

/* A refusal stands, so that an address keeps its frames throughout a recording. */
static Unit *unit_of(PmSource *source, const PmDebugSearch *search, const GArray *symbols,
                     Dwarf_Die *die)
{
    void *unit = NULL;
    if (!g_hash_table_lookup_extended(source->read, die->cu, NULL, &unit) &&
        (search || !is_split(die)))
        g_hash_table_insert(source->read, die->cu, unit = read_unit(source, search, symbols, die));
    return unit;
}

static gboolean number_attribute(Dwarf_Die *die, guint name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static const char *full_path(Unit *unit, const char *file)
{
    char *path = g_hash_table_lookup(unit->paths, file);
    if (path || !file)
        return path;
    const char *directory = pm_dwarf_text(&unit->lines, DW_AT_comp_dir);
    path = !g_path_is_absolute(file) && directory && g_path_is_absolute(directory)
               ? g_canonicalize_filename(file, directory)
               : g_strdup(file);
    g_hash_table_insert(unit->paths, (void *)file, path);
    return path;
}

static void locate_call(Unit *unit, Dwarf_Die *call, PmInlineFrame *frame)
{
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (number_attribute(call, DW_AT_call_file, &file) &&
        dwarf_getsrcfiles(&unit->lines, &files, NULL) == 0)
        frame->call_file = full_path(unit, dwarf_filesrc(files, file, NULL, NULL));
    if (number_attribute(call, DW_AT_call_line, &line))
        frame->call_line = (int)MIN(line, G_MAXINT);
}

/* As dwarf_getsrc_die, which does not tell where its answer ends. */
static Dwarf_Line *find_line(Unit *unit, guint64 address, PmRange *span)
{
    Dwarf_Lines *lines;
    size_t low = 0, high = 0;
    if (dwarf_getsrclines(&unit->lines, &lines, &high) != 0)
        return NULL;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        Dwarf_Addr start = 0;
        dwarf_lineaddr(dwarf_onesrcline(lines, middle), &start);
        narrow(span, address, start);
        if (start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    Dwarf_Line *line = low > 0 ? dwarf_onesrcline(lines, low - 1) : NULL;
    bool is_end = true;
    dwarf_lineendsequence(line, &is_end);
    return is_end ? NULL : line;
}

static const char *name_function(PmSource *source, Unit *unit, Dwarf_Die *die, gboolean is_call)
{
    const char *linkage_name = pm_dwarf_linkage_name(die);
    char *kept = g_hash_table_lookup(source->names, linkage_name);
    if (kept)
        return kept;
    g_autofree char *name = is_call && !linkage_name && pm_dwarf_has_scopes(die, &unit->entries)
                                ? pm_copies_name(unit->copies, die)
                                : NULL;
    name = name ?: pm_dwarf_function_name(source->scopes, die, &unit->entries);
    kept = name ? g_string_chunk_insert_const(source->text, name) : NULL;
    if (linkage_name)
        g_hash_table_insert(source->names, (void *)linkage_name, kept);
    return kept;
}

static GArray *list_children(PmSource *source, Dwarf_Die *die)
{
    GArray *children = g_array_new(FALSE, FALSE, sizeof(Scope));
    Dwarf_Die child;
    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
            add_ranges(source, children, &child);
    }
    return children;
}

/* `parent` is NULL for a function. */
static const Node *node_of(PmSource *source, Unit *unit, Dwarf_Die *die, const Node *parent)
{
    Node *node = g_hash_table_lookup(unit->nodes, die->addr);
    if (node)
        return node;
    node = g_new0(Node, 1);
    g_hash_table_insert(unit->nodes, die->addr, node);
    const void *declaration = pm_dwarf_declaration(*die).addr;
    node->children = list_children(source, die);
    node->outermost = parent ? parent->outermost : declaration;
    node->frame = parent && dwarf_tag(die) == DW_TAG_lexical_block ? parent->frame : &node->own;
    if (node->frame != &node->own)
        return node;
    node->own = (PmInlineFrame){parent ? parent->frame : NULL,
                                name_function(source, unit, die, parent != NULL),
                                .is_outermost = declaration == node->outermost};
    if (parent)
        locate_call(unit, die, &node->own);
    return node;
}

static Scope *find_child(const Node *node, guint64 address, PmRange *span)
{
    for (guint i = 0; i < node->children->len; i++) {
        Scope *child = &g_array_index(node->children, Scope, i);
        narrow(span, address, child->range.start);
        narrow(span, address, child->range.end);
        if (address >= child->range.start && address < child->range.end)
            return child;
    }
    return NULL;
}

static const PmInlineFrame *find_frame(PmSource *source, Unit *unit, guint64 address, PmRange *span)
{
    const Node *node = NULL;
    Scope *scope = find_in_table(unit->functions, address, span);
    for (int nesting = 0; scope && nesting <= MAX_NESTING; nesting++) {
        node = node_of(source, unit, &scope->die, node);
        scope = find_child(node, address, span);
    }
    return node ? node->frame : NULL;
}

PmSourceRow pm_source_lookup(PmSource *source, const PmDebugSearch *search, const GArray *symbols,
                             guint64 address)
{
    PmSourceRow row = {0};
    PmRange span;
    Dwarf_Die *die = find_unit(source, address, &span);
    Unit *unit = die ? unit_of(source, search, symbols, die) : NULL;
    if (unit) {
        row.frame = find_frame(source, unit, address, &span);
        Dwarf_Line *line = find_line(unit, address, &span);
        if (line && dwarf_lineno(line, &row.line) == 0)
            row.file = full_path(unit, dwarf_linesrc(line, NULL, NULL));
        row.line = MAX(row.line, 0);
    }
    row.end = span.end;
    row.is_provisional = (die && (!unit || unit->is_split)) || source->ranges_left == 0;
    return row;
}
