#include "heap/allocator/allocator.h"

#include "base/error.h"
#include "heap/allocator/glibc_layout.h"
#include "symbols/symtab.h"

#include <string.h>

static const struct {
    const char *name, *library, *symbols[3];
} replacements[] = {
    {"jemalloc", "libjemalloc", {"mallctl", "je_mallctl", "_rjem_mallctl"}},
    {"tcmalloc", "libtcmalloc", {"tc_malloc", "TCMallocInternalMalloc"}},
    {"mimalloc", "libmimalloc", {"mi_malloc"}},
};

void pm_heap_read_kernel_figures(const PmProcess *process, PmHeap *heap)
{
    static const struct {
        PmHeapFigure figure;
        const char *key;
    } fields[] = {{PM_HEAP_RSS, "VmRSS"}, {PM_HEAP_ANONYMOUS, "RssAnon"}, {PM_HEAP_SWAP, "VmSwap"}};
    g_autoptr(GString) status = pm_process_read_file(process, "status");
    for (gsize i = 0; status && i < G_N_ELEMENTS(fields); i++) {
        gint64 kibibytes = pm_status_number(status->str, fields[i].key);
        heap->figure[fields[i].figure] =
            kibibytes < 0 || kibibytes > G_MAXINT64 / 1024 ? PM_UNKNOWN : kibibytes * 1024;
    }
}

typedef struct {
    const char *allocator;
    gboolean defines_malloc;
} Evidence;

static gboolean weigh_symbol(const char *name, const GElf_Sym *symbol G_GNUC_UNUSED, void *data)
{
    Evidence *evidence = data;
    if (!strstr(name, "all")) /* every name of interest has it */
        return TRUE;
    evidence->defines_malloc |= g_str_equal(name, "malloc");
    for (gsize i = 0; i < G_N_ELEMENTS(replacements); i++)
        for (gsize j = 0; j < G_N_ELEMENTS(replacements[i].symbols); j++)
            if (g_strcmp0(name, replacements[i].symbols[j]) == 0)
                evidence->allocator = replacements[i].name;
    return !evidence->allocator;
}

const char *pm_heap_detect_allocator(PmSpace *space, const PmModule **libc)
{
    for (gsize i = 0; i < G_N_ELEMENTS(replacements); i++)
        if (pm_space_library(space, replacements[i].library))
            return replacements[i].name;
    const PmModule *program = pm_space_module(space, pm_space_process(space)->entry_point);
    /* A program that a core lacks may have had a malloc of its own. */
    if (pm_space_process(space)->offline && !(program && program->binary))
        return NULL;
    Evidence evidence = {0};
    if (program && program->binary)
        pm_symtab_visit(pm_binary_file(program->binary), weigh_symbol, &evidence);
    if (evidence.allocator)
        return evidence.allocator;

    *libc = pm_space_libc(space);
    if (*libc) {
        /* An idle glibc heap beside another malloc would give figures that mislead. */
        gboolean is_replaced = evidence.defines_malloc || pm_space_library(space, "libasan");
        if (is_replaced || !(*libc)->binary)
            return NULL;
        const char *path = (*libc)->mapping.path;
        return g_str_has_suffix(path, ".so.6") || strstr(path, "/libc-2.") ? "glibc" : "musl";
    }
    *libc = program;
    return program && program->binary && pm_glibc_find_mmap_total(program) != 0 ? "glibc" : NULL;
}

static gboolean find_in_file(const PmElfFile *file, const char *name, GElf_Sym *symbol)
{
    return file && pm_symtab_lookup(file, name, symbol) &&
           GELF_ST_TYPE(symbol->st_info) == STT_FUNC;
}

guint64 pm_heap_find_function(const PmModule *module, const char *name)
{
    GElf_Sym symbol;
    gboolean found = module && module->binary &&
                     (find_in_file(pm_binary_file(module->binary), name, &symbol) ||
                      find_in_file(pm_binary_debug_file(module->binary), name, &symbol));
    return found ? module->bias + symbol.st_value : 0;
}

guint64 pm_heap_find_entry(PmSpace *space, const char *library, const char *const *names)
{
    const PmModule *module = pm_space_library(space, library)
                                 ?: pm_space_module(space, pm_space_process(space)->entry_point);
    guint64 address = 0;
    for (; *names && address == 0; names++)
        address = pm_heap_find_function(module, *names);
    return address;
}

gboolean pm_heap_set_totals(PmHeap *heap, guint64 in_use, guint64 held, GError **error)
{
    if (in_use > held || held > G_MAXINT64)
        return pm_fail(error, PM_ERROR_UNAVAILABLE, "the totals changed while they were read");
    heap->figure[PM_HEAP_IN_USE] = (gint64)in_use;
    heap->figure[PM_HEAP_FREE] = (gint64)(held - in_use);
    heap->figure[PM_HEAP_SYSTEM] = (gint64)held;
    return TRUE;
}
