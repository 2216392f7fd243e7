#include "symbols/source.h"

#include "base/log.h"
#include "base/ranges.h"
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

/* A unit that was asked about. */
typedef struct {
    Dwarf_Die lines, entries; /* they differ in split DWARF */
    GArray *functions;        /* Scope */
    PmCopies *copies;
} Unit;

struct PmSource {
    const PmElfFile *file;
    const char *name;
    Dwarf *dwarf, *shared;
    PmScopes *scopes;
    GArray *units; /* Scope; built only if .debug_aranges does not answer */
    PmSplitDwarf *split;
    GHashTable *read; /* Unit, by its Dwarf_CU; NULL if there was no memory for it */
    /* Any number of functions can name one long list. Honest ranges take a byte each at least. */
    gsize ranges_left;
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

static void unit_destroy(void *data)
{
    Unit *unit = data;
    if (!unit)
        return;
    g_array_unref(unit->functions);
    pm_copies_destroy(unit->copies);
    g_free(unit);
}

PmSource *pm_source_open(const PmElfFile *file, const char *name)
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
    return source;
}

void pm_source_close(PmSource *source)
{
    g_clear_pointer(&source->units, g_array_unref);
    g_hash_table_unref(source->read);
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

char *pm_source_shared_file(const PmSource *source, const char **path)
{
    const void *id = NULL;
    gssize size = dwelf_dwarf_gnu_debugaltlink(source->dwarf, path, &id);
    if (size <= 0)
        return NULL;
    char *text = pm_build_id_format(id, size);
    return text ? text : g_strdup("invalid");
}

gboolean pm_source_set_shared_file(PmSource *source, const PmElfFile *file)
{
    source->shared = open_dwarf(file, source->name);
    const char *path;
    const void *id;
    /* libdw would follow a further link by itself, outside the target's root. */
    if (!source->shared || dwelf_dwarf_gnu_debugaltlink(source->shared, &path, &id) > 0)
        return FALSE;
    dwarf_setalt(source->dwarf, source->shared);
    return TRUE;
}

static void add_ranges(PmSource *source, GArray *table, Dwarf_Die *die)
{
    Scope scope = {.die = *die};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0;
         source->ranges_left > 0 &&
         (at = dwarf_ranges(die, at, &base, &scope.range.start, &scope.range.end)) > 0;
         source->ranges_left--)
        /* The linker leaves code that it dropped at address 0 or 1. */
        if (scope.range.start > 1 && scope.range.start < scope.range.end)
            g_array_append_val(table, scope);
}

static gboolean find_unit(PmSource *source, guint64 address, Dwarf_Die *unit)
{
    if (dwarf_addrdie(source->dwarf, address, unit) && dwarf_haspc(unit, address) > 0)
        return TRUE;
    if (!source->units) {
        source->units = g_array_new(FALSE, FALSE, sizeof(Scope));
        for (Dwarf_CU *at = NULL;
             dwarf_get_units(source->dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
            add_ranges(source, source->units, unit);
        pm_ranges_sort(source->units);
    }
    const Scope *scope = pm_ranges_find(source->units, address);
    if (scope)
        *unit = scope->die;
    return scope != NULL;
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

static Unit *read_unit(PmSource *source, const PmDebugSearch *search, const GArray *symbols,
                       Dwarf_Die *die)
{
    Dwarf_Die entries = pm_split_dwarf_entries(source->split, search, die);
    if (!reserve(source->name, pm_dwarf_memory_of_unit(source->file, die)))
        return NULL;
    Unit *unit = g_new(Unit, 1);
    *unit = (Unit){*die, entries, g_array_new(FALSE, FALSE, sizeof(Scope)),
                   pm_copies_create(symbols, die)};
    collect_functions(source, &entries, 0, unit->functions);
    pm_ranges_sort(unit->functions);
    for (guint i = 0; i < unit->functions->len; i++) {
        Scope *function = &g_array_index(unit->functions, Scope, i);
        pm_copies_add(unit->copies, &function->die, function->range.start);
    }
    return unit;
}

/* A refusal stands, so that an address keeps its frames throughout a recording. */
static Unit *unit_at(PmSource *source, const PmDebugSearch *search, const GArray *symbols,
                     guint64 address)
{
    Dwarf_Die die;
    void *unit = NULL;
    if (find_unit(source, address, &die) &&
        !g_hash_table_lookup_extended(source->read, die.cu, NULL, &unit))
        g_hash_table_insert(source->read, die.cu, unit = read_unit(source, search, symbols, &die));
    return unit;
}

/* Replaces `*scope` with its block or inlined call that holds `address`. */
static gboolean descend(Dwarf_Die *scope, guint64 address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean number_attribute(Dwarf_Die *die, guint name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
    const char *directory = pm_dwarf_text(unit, DW_AT_comp_dir);
    if (file && !g_path_is_absolute(file) && directory && g_path_is_absolute(directory))
        return g_canonicalize_filename(file, directory);
    return g_strdup(file);
}

static void locate_call(Dwarf_Die *call, Dwarf_Die *unit, PmPosition *position)
{
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (number_attribute(call, DW_AT_call_file, &file) &&
        dwarf_getsrcfiles(unit, &files, NULL) == 0)
        position->file = full_path(unit, dwarf_filesrc(files, file, NULL, NULL));
    if (number_attribute(call, DW_AT_call_line, &line))
        position->line = (int)MIN(line, G_MAXINT);
}

static void locate_address(guint64 address, Dwarf_Die *unit, PmPosition *position)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    if (row && dwarf_lineno(row, &position->line) == 0)
        position->file = full_path(unit, dwarf_linesrc(row, NULL, NULL));
    position->line = MAX(position->line, 0);
}

static void position_deinit(void *data)
{
    PmPosition *position = data;
    g_free(position->function);
    g_free(position->file);
}

GArray *pm_position_list_create(void)
{
    GArray *positions = g_array_new(FALSE, TRUE, sizeof(PmPosition));
    g_array_set_clear_func(positions, position_deinit);
    return positions;
}

static char *name_call(PmSource *source, Unit *unit, Dwarf_Die *call)
{
    char *name = !pm_dwarf_linkage_name(call) && pm_dwarf_has_scopes(call, &unit->entries)
                     ? pm_copies_name(unit->copies, call)
                     : NULL;
    return name ?: pm_dwarf_function_name(source->scopes, call, &unit->entries);
}

GArray *pm_source_lookup(PmSource *source, const PmDebugSearch *search, const GArray *symbols,
                         guint64 address)
{
    GArray *positions = pm_position_list_create();
    Unit *unit = unit_at(source, search, symbols, address);
    if (!unit)
        return positions;
    PmPosition position = {.is_outermost = TRUE};
    const Scope *function = pm_ranges_find(unit->functions, address);
    if (function) {
        Dwarf_Die scope = function->die, outermost = pm_dwarf_declaration(scope);
        position.function = pm_dwarf_function_name(source->scopes, &scope, &unit->entries);
        for (int nesting = 0; nesting < MAX_NESTING && descend(&scope, address); nesting++) {
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
                continue;
            locate_call(&scope, &unit->lines, &position);
            g_array_prepend_val(positions, position);
            position =
                (PmPosition){.function = name_call(source, unit, &scope),
                             .is_outermost = pm_dwarf_declaration(scope).addr == outermost.addr};
        }
    }
    locate_address(address, &unit->lines, &position);
    return g_array_prepend_val(positions, position);
}
