#include "symbols/binary.h"

#include "base/log.h"
#include "proc/memory_reservation.h"
#include "profile/names.h"
#include "symbols/extents.h"
#include "symbols/plt.h"
#include "symbols/symtab.h"

#include <sys/stat.h>

/* Past this many, binaries that no process uses any more are let go. */
enum { CACHE_SIZE = 128 };

struct PmBinary {
    guint references;
    char *name; /* for messages */
    char **debug_dirs;
    PmElfFile *file, *debug;
    Dwarf_CFI *eh_frame;
    PmDebugInfo *info;
    PmGoTable *go;
    PmPlt *plt;
    GArray *symbols, *extents, *variables[2];
    gboolean lacks_symbols; /* for want of memory */
    GHashTable *unwind_cache;
    struct timespec modified; /* of `file`, when it was opened */
};

struct PmBinaries {
    char **debug_dirs;
    GHashTable *by_identity;
    PmSymbolCache *cache;
    GPtrArray *unsaved; /* PmBinary; with a cache, all since it was last saved */
};

PmBinaries *pm_binaries_create(char **debug_dirs)
{
    PmBinaries *binaries = g_new0(PmBinaries, 1);
    binaries->unsaved = g_ptr_array_new_with_free_func((GDestroyNotify)pm_binary_unref);
    binaries->debug_dirs = debug_dirs;
    binaries->by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)pm_binary_unref);
    return binaries;
}

void pm_binaries_destroy(PmBinaries *binaries)
{
    g_hash_table_unref(binaries->by_identity);
    g_ptr_array_unref(binaries->unsaved);
    g_free(binaries);
}

void pm_binaries_use_cache(PmBinaries *binaries, PmSymbolCache *cache)
{
    binaries->cache = cache;
}

void pm_binaries_save(PmBinaries *binaries, gint64 deadline)
{
    for (guint i = 0; i < binaries->unsaved->len; i++) {
        PmBinary *binary = binaries->unsaved->pdata[i];
        /* Some inlined calls are named by the symbol table. */
        if (binary->symbols && !binary->lacks_symbols)
            pm_debug_info_save(binary->info, binary->symbols, deadline);
    }
    g_ptr_array_set_size(binaries->unsaved, 0);
}

static struct timespec modification_time(const PmElfFile *file)
{
    struct stat status = {0};
    fstat(file->fd, &status);
    return status.st_mtim;
}

gboolean pm_binary_is_intact(const PmBinary *binary)
{
    struct timespec now = modification_time(binary->file);
    return now.tv_sec == binary->modified.tv_sec && now.tv_nsec == binary->modified.tv_nsec;
}

static PmBinary *binary_create(PmBinaries *binaries, PmElfFile *file, const PmDebugSearch *search)
{
    PmBinary *binary = g_new0(PmBinary, 1);
    binary->references = 1;
    binary->name = g_strdup(search->path);
    binary->debug_dirs = search->debug_dirs;
    binary->file = file;
    binary->modified = modification_time(file);
    binary->eh_frame = dwarf_getcfi_elf(file->elf);
    binary->go = pm_go_table_open(file);
    binary->plt = pm_plt_open(file);
    binary->unwind_cache = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    GElf_Shdr header;
    if (!pm_elf_file_section(file, ".debug_info", &header))
        binary->debug = pm_debug_file_find(search, file);
    binary->info = pm_debug_info_create(file, binary->debug, binary->name, search, binaries->cache);
    if (binaries->cache)
        g_ptr_array_add(binaries->unsaved, pm_binary_ref(binary));
    return binary;
}

PmBinary *pm_binary_ref(PmBinary *binary)
{
    binary->references++;
    return binary;
}

void pm_binary_unref(PmBinary *binary)
{
    if (--binary->references > 0)
        return;
    g_hash_table_unref(binary->unwind_cache);
    g_clear_pointer(&binary->symbols, g_array_unref);
    g_clear_pointer(&binary->extents, g_array_unref);
    for (gsize i = 0; i < G_N_ELEMENTS(binary->variables); i++)
        g_clear_pointer(&binary->variables[i], g_array_unref);
    pm_debug_info_destroy(binary->info);
    dwarf_cfi_end(binary->eh_frame);
    g_free(binary->go);
    pm_plt_close(binary->plt);
    g_clear_pointer(&binary->debug, pm_elf_file_close);
    pm_elf_file_close(binary->file);
    g_free(binary->name);
    g_free(binary);
}

static gboolean is_unused(void *key G_GNUC_UNUSED, void *binary, void *data G_GNUC_UNUSED)
{
    return ((PmBinary *)binary)->references == 1;
}

PmBinary *pm_binaries_adopt(PmBinaries *binaries, PmElfFile *file, const PmProcess *process,
                            const char *path)
{
    PmDebugSearch search = {process, path, binaries->debug_dirs};
    if (!file->build_id)
        return binary_create(binaries, file, &search);
    /* A stripped copy has the build ID of its original. */
    g_autofree char *identity = g_strdup_printf("%s-%zu", file->build_id, file->size);
    PmBinary *binary = g_hash_table_lookup(binaries->by_identity, identity);
    if (binary && pm_binary_is_intact(binary)) {
        pm_elf_file_close(file);
    } else {
        if (g_hash_table_size(binaries->by_identity) >= CACHE_SIZE)
            g_hash_table_foreach_remove(binaries->by_identity, is_unused, NULL);
        binary = binary_create(binaries, file, &search);
        g_hash_table_insert(binaries->by_identity, g_steal_pointer(&identity), binary);
    }
    return pm_binary_ref(binary);
}

const PmElfFile *pm_binary_file(const PmBinary *binary)
{
    return binary->file;
}

const PmElfFile *pm_binary_debug_file(const PmBinary *binary)
{
    return binary->debug;
}

PmDebugInfo *pm_binary_debug_info(const PmBinary *binary)
{
    return binary->info;
}

GHashTable *pm_binary_unwind_cache(const PmBinary *binary)
{
    return binary->unwind_cache;
}

Dwarf_Frame *pm_binary_unwind_row(PmBinary *binary, guint64 address)
{
    Dwarf_Frame *row;
    if (dwarf_cfi_addrframe(binary->eh_frame, address, &row) == 0)
        return row;
    Dwarf_CFI *debug_frame = pm_debug_info_cfi(binary->info);
    return dwarf_cfi_addrframe(debug_frame, address, &row) == 0 ? row : NULL;
}

static const PmRange *find_extent(PmBinary *binary, guint64 address)
{
    if (!binary->extents)
        binary->extents = pm_extents_build(binary->file);
    return pm_ranges_find(binary->extents, address);
}

static GArray *build_symbols(PmBinary *binary, int type)
{
    PmElfFile *files[] = {binary->file, binary->debug};
    gsize count = G_N_ELEMENTS(files);
    if (pm_reserve(PM_MEMORY_ESSENTIAL, pm_symtab_memory(files, count)))
        return pm_symtab_build(files, count, type);
    pm_log_once(PM_NO_HEADROOM " for the symbol table of %s, so it counts as stripped",
                binary->name);
    binary->lacks_symbols = TRUE;
    return pm_symtab_build(NULL, 0, type);
}

static const GArray *functions_of(PmBinary *binary)
{
    if (!binary->symbols)
        binary->symbols = build_symbols(binary, STT_FUNC);
    return binary->symbols;
}

/* A symbol without a size gets the benefit of the doubt only for a short stretch of its section. */
static gboolean may_extend(PmBinary *binary, const PmSymbol *symbol, guint64 address)
{
    enum { ASSEMBLY_STUB = 64 };
    guint64 start = symbol->range.start;
    if (symbol->range.end > start)
        return FALSE;
    const PmRange *extent = find_extent(binary, address);
    return extent ? extent->start == start
                  : address - start < ASSEMBLY_STUB &&
                        pm_elf_file_section_start(binary->file, address) <= start;
}

/* What holds an address: a symbol, an entry of the PLT, or only an entry of the unwind table. */
typedef struct {
    guint64 start; /* 0 if it is not known */
    const char *symbol;
    gboolean is_in_plt;
} Function;

static Function find_function(PmBinary *binary, guint64 address)
{
    const PmSymbol *symbol = pm_ranges_before(functions_of(binary), address);
    if (symbol && address < symbol->range.end)
        return (Function){symbol->range.start, symbol->name};
    const PmRange *extent = find_extent(binary, address);
    guint64 start = extent ? extent->start : 0;
    PmPltEntry entry;
    if (pm_plt_find(binary->plt, address, start, &entry)) {
        const PmSymbol *own = pm_ranges_before(functions_of(binary), entry.resolver);
        const char *target = own && own->range.start == entry.resolver ? own->name : NULL;
        return (Function){entry.start ?: start, entry.symbol ?: target, TRUE};
    }
    return symbol && may_extend(binary, symbol, address)
               ? (Function){symbol->range.start, symbol->name}
               : (Function){start};
}

gboolean pm_binary_go_function(const PmBinary *binary, guint64 address, PmGoFunction *function)
{
    return binary->go && pm_go_table_lookup(binary->go, address, function);
}

guint64 pm_binary_function_start(PmBinary *binary, guint64 address)
{
    PmGoFunction go;
    if (pm_binary_go_function(binary, address, &go))
        return go.start;
    return find_function(binary, address).start;
}

/* Go's own names come first, being the same with and without symbols. */
static char *function_name(PmBinary *binary, guint64 address, PmPosition *outermost)
{
    PmGoFunction go;
    if (pm_binary_go_function(binary, address, &go)) {
        if (!outermost->file) {
            outermost->file = g_strdup(go.file);
            outermost->line = go.line;
        }
        return pm_name_simplify_go(go.name);
    }
    Function function = find_function(binary, address);
    if (!function.symbol)
        return function.is_in_plt ? g_strdup("[plt]") : NULL;
    g_autofree char *name = pm_name_normalize(function.symbol);
    return g_strconcat(name, function.is_in_plt ? PM_PLT_SUFFIX : "", NULL);
}

static GArray *name_outermost(PmBinary *binary, guint64 address, GArray *positions)
{
    PmPosition *all = (PmPosition *)positions->data;
    g_autofree char *name = function_name(binary, address, &all[positions->len - 1]);
    for (guint i = 0; name && i < positions->len; i++)
        if (all[i].is_outermost || i + 1 == positions->len) {
            g_free(all[i].function);
            all[i].function = g_strdup(name);
        }
    return positions;
}

GArray *pm_binary_describe(PmBinary *binary, const PmProcess *process, const char *path,
                           guint64 address)
{
    PmDebugSearch search = {process, path, binary->debug_dirs};
    return name_outermost(
        binary, address,
        pm_debug_info_lookup(binary->info, &search, functions_of(binary), address));
}

GArray *pm_binary_describe_by_symbols(PmBinary *binary, guint64 address)
{
    return name_outermost(binary, address, pm_position_list_of(NULL, NULL, 0));
}

const GArray *pm_binary_variables(PmBinary *binary, gboolean thread_local)
{
    if (!binary->variables[thread_local])
        binary->variables[thread_local] =
            build_symbols(binary, thread_local ? STT_TLS : STT_OBJECT);
    return binary->variables[thread_local];
}
