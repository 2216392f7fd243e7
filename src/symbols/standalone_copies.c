#include "symbols/standalone_copies.h"

#include "profile/names.h"
#include "profile/rust_names.h"
#include "symbols/dwarf_scopes.h"
#include "symbols/gcc_spelling.h"
#include "symbols/symtab.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_RANGES = 16 };

/* A line that has code in a function. */
typedef struct {
    PmRange line;
    const char *file; /* libdw has one string for each */
    const PmSymbol *symbol;
} Row;

struct PmCopies {
    const GArray *symbols;
    Dwarf_Die unit;
    GHashTable *by_declaration; /* PmSymbol, by where the entry is in memory */
    GHashTable *described;      /* the PmSymbol that have an entry */
    GArray *rows;               /* Row, of the others; built when it is first needed */
};

PmCopies *pm_copies_create(const GArray *symbols, Dwarf_Die *unit)
{
    PmCopies *copies = g_new(PmCopies, 1);
    *copies =
        (PmCopies){symbols, *unit, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return copies;
}

void pm_copies_destroy(PmCopies *copies)
{
    g_hash_table_unref(copies->by_declaration);
    g_hash_table_unref(copies->described);
    g_clear_pointer(&copies->rows, g_array_unref);
    g_free(copies);
}

void pm_copies_add(PmCopies *copies, Dwarf_Die *function, guint64 start)
{
    void *symbol = (void *)pm_ranges_find(copies->symbols, start);
    if (!symbol)
        return;
    g_hash_table_add(copies->described, symbol);
    if (dwarf_hasattr(function, DW_AT_abstract_origin))
        g_hash_table_insert(copies->by_declaration, pm_dwarf_declaration(*function).addr, symbol);
}

static gboolean read_row(Dwarf_Line *source, Row *row)
{
    int line = 0;
    dwarf_lineno(source, &line);
    *row = (Row){{(guint64)line, (guint64)line + 1}, dwarf_linesrc(source, NULL, NULL)};
    return line > 0;
}

/* clang writes no entry for a function into which nothing is inlined. */
static GArray *list_rows(PmCopies *copies)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Row));
    Dwarf_Lines *lines;
    size_t count = 0;
    dwarf_getsrclines(&copies->unit, &lines, &count);
    const PmSymbol *symbol = NULL;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address = 0;
        bool is_end = true;
        dwarf_lineaddr(line, &address);
        dwarf_lineendsequence(line, &is_end);
        if (!symbol || address >= symbol->range.end)
            symbol = pm_ranges_find(copies->symbols, address);
        Row row;
        if (symbol && !is_end && !g_hash_table_contains(copies->described, symbol) &&
            read_row(line, &row)) {
            row.symbol = symbol;
            g_array_append_val(rows, row);
        }
    }
    pm_ranges_sort(rows);
    return rows;
}

/* The instances of a C++ template share their lines, so these do not tell which it is. */
static gboolean is_named(const PmSymbol *symbol, const char *plain, gboolean is_rust)
{
    g_autofree char *name = pm_name_normalize(symbol->name);
    g_autofree char *own = is_rust ? pm_rust_name(plain, NULL) : g_strdup(plain);
    if (!g_str_has_suffix(name, own))
        return FALSE;
    name[strlen(name) - strlen(own)] = '\0';
    return g_str_has_suffix(name, "::") && (is_rust || !strchr(name, '<'));
}

static const PmSymbol *find_by_line(PmCopies *copies, const Row *wanted, const char *plain)
{
    if (!copies->rows)
        copies->rows = list_rows(copies);
    gboolean is_rust = dwarf_srclang(&copies->unit) == DW_LANG_Rust;
    const Row *last = pm_ranges_find(copies->rows, wanted->line.start);
    const Row *all = (const Row *)copies->rows->data;
    const PmSymbol *tried = NULL;
    for (gsize i = last ? (gsize)(last - all) + 1 : 0;
         i-- > 0 && all[i].line.start == wanted->line.start;)
        if (all[i].file == wanted->file && all[i].symbol != tried &&
            is_named(tried = all[i].symbol, plain, is_rust))
            return tried;
    return NULL;
}

static gboolean is_in_child(Dwarf_Die *call, guint64 address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(call, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_haspc(&child, address) > 0)
            return TRUE;
    return FALSE;
}

/* Tries the lines at both ends of the call's ranges, except those of a further inlined call. */
static const PmSymbol *find_by_lines(PmCopies *copies, Dwarf_Die *call, const char *plain)
{
    const PmSymbol *symbol = NULL;
    Dwarf_Addr base, ends[2];
    ptrdiff_t at = 0;
    for (int i = 0;
         !symbol && i < MAX_RANGES && (at = dwarf_ranges(call, at, &base, &ends[0], &ends[1])) > 0;
         i++)
        for (guint side = 0; !symbol && side < G_N_ELEMENTS(ends); side++) {
            guint64 address = ends[side] - side;
            Row row;
            if (read_row(dwarf_getsrc_die(&copies->unit, address), &row) &&
                !is_in_child(call, address))
                symbol = find_by_line(copies, &row, plain);
        }
    return symbol;
}

char *pm_copies_name(PmCopies *copies, Dwarf_Die *call)
{
    const char *plain = pm_dwarf_text(call, DW_AT_name);
    Dwarf_Die declaration = pm_dwarf_declaration(*call);
    if (!plain)
        return NULL;
    const PmSymbol *symbol = g_hash_table_lookup(copies->by_declaration, declaration.addr);
    if (!symbol && (symbol = find_by_lines(copies, call, plain)))
        g_hash_table_insert(copies->by_declaration, declaration.addr, (void *)symbol);
    if (!symbol)
        return NULL;
    /* A linker can fold the copy into another function with the same code. */
    g_autofree char *name = pm_name_normalize(symbol->name);
    g_autofree char *stem = g_strndup(plain, *plain == '{' ? 1 : pm_gcc_spelling_stem(plain));
    return strstr(name, stem) ? g_steal_pointer(&name) : NULL;
}
