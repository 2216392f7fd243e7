#include "symbols/source.h"

#include "base/log.h"
#include "base/ranges.h"
#include "proc/memory_reservation.h"
#include "profile/names.h"
#include "profile/stack.h"
#include "symbols/dwarf_memory.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

enum { MAX_NESTING = 256, MAX_QUALIFIERS = 32 };

typedef struct {
    PmRange range;
    Dwarf_Die die;
} Scope;

struct PmSource {
    const PmElfFile *file;
    const char *name;
    Dwarf *dwarf, *shared;
    GArray *units;         /* Scope; built only if .debug_aranges does not answer */
    GHashTable *functions; /* a table of Scope for each unit that was asked about */
    GHashTable *refused;   /* the units for which there was no memory */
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
    source->refused = g_hash_table_new(NULL, NULL);
    source->ranges_left = file->size;
    source->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return source;
}

void pm_source_close(PmSource *source)
{
    g_clear_pointer(&source->units, g_array_unref);
    g_hash_table_unref(source->functions);
    g_hash_table_unref(source->refused);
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

/* The answer stands, so that an address keeps its frames throughout a recording. */
static gboolean may_read_unit(PmSource *source, Dwarf_Die *unit)
{
    if (g_hash_table_contains(source->functions, unit->cu))
        return TRUE;
    if (!g_hash_table_contains(source->refused, unit->cu) &&
        reserve(source->name, pm_dwarf_memory_of_unit(source->file, unit)))
        return TRUE;
    g_hash_table_add(source->refused, unit->cu);
    return FALSE;
}

static const Scope *find_function(PmSource *source, Dwarf_Die *unit, guint64 address)
{
    GArray *table = g_hash_table_lookup(source->functions, unit->cu);
    if (!table) {
        table = g_array_new(FALSE, FALSE, sizeof(Scope));
        collect_functions(source, unit, 0, table);
        pm_ranges_sort(table);
        g_hash_table_insert(source->functions, unit->cu, table);
    }
    return pm_ranges_find(table, address);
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

const char *pm_dwarf_text(Dwarf_Die *die, guint name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static gboolean number_attribute(Dwarf_Die *die, guint name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

/* Replaces `*scope` with its child that is, or holds, the entry at `offset`. */
static gboolean enter_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
    Dwarf_Die child;
    if (dwarf_child(scope, &child) != 0)
        return FALSE;
    do
        *scope = child;
    while (dwarf_siblingof(scope, &child) == 0 && dwarf_dieoffset(&child) <= offset);
    return TRUE;
}

/* NULL unless it is a namespace or a class with a name. */
static const char *qualifier_of(Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope);
    const char *name = dwarf_diename(scope);
    if (tag == DW_TAG_namespace)
        return name ? name : "(anonymous namespace)";
    gboolean is_class =
        tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
    return is_class ? name : NULL;
}

/*
 * Appends the namespaces and classes around the function's declaration. dwarf_getscopes_die would
 * find them too, but it recurses as deep as a file tells it to.
 */
static void append_qualifiers(Dwarf_Die declaration, GString *name)
{
    Dwarf_Attribute link;
    for (int hops = 0; hops < MAX_NESTING; hops++)
        if (!(dwarf_attr(&declaration, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&declaration, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &declaration))
            break;
    Dwarf_Off offset = dwarf_dieoffset(&declaration);
    Dwarf_Die scope;
    if (!dwarf_diecu(&declaration, &scope, NULL, NULL))
        return;
    for (int nesting = 0; nesting < MAX_QUALIFIERS && name->len < PM_MAX_NAME &&
                          enter_towards(&scope, offset) && dwarf_dieoffset(&scope) < offset;
         nesting++) {
        const char *qualifier = qualifier_of(&scope);
        if (qualifier)
            g_string_append_printf(name, "%s::", qualifier);
        else
            g_string_truncate(name, 0);
    }
}

static char *function_name(Dwarf_Die *function, Dwarf_Die *unit)
{
    const char *symbol = pm_dwarf_text(function, DW_AT_linkage_name);
    if (!symbol)
        symbol = pm_dwarf_text(function, DW_AT_MIPS_linkage_name);
    if (symbol)
        return pm_name_normalize(symbol);
    const char *plain = pm_dwarf_text(function, DW_AT_name);
    if (!plain)
        return NULL;
    GString *name = g_string_new(NULL);
    int language = dwarf_srclang(unit);
    if (language != DW_LANG_C89 && language != DW_LANG_C99 && language != DW_LANG_C11 &&
        language != DW_LANG_Go)
        append_qualifiers(*function, name);
    return g_string_free(g_string_append(name, plain), FALSE);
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

GArray *pm_source_lookup(PmSource *source, guint64 address)
{
    GArray *positions = pm_position_list_create();
    Dwarf_Die unit;
    if (!find_unit(source, address, &unit) || !may_read_unit(source, &unit))
        return positions;
    PmPosition position = {0};
    const Scope *function = find_function(source, &unit, address);
    if (function) {
        Dwarf_Die scope = function->die;
        position.function = function_name(&scope, &unit);
        for (int nesting = 0; nesting < MAX_NESTING && descend(&scope, address); nesting++) {
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
                continue;
            locate_call(&scope, &unit, &position);
            g_array_prepend_val(positions, position);
            position = (PmPosition){.function = function_name(&scope, &unit)};
        }
    }
    locate_address(address, &unit, &position);
    return g_array_prepend_val(positions, position);
}
