#include "symbols/debug_info.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbols/dwarf_memory.h"
#include "symbols/source_block.h"
#include "symbols/source_index.h"

#include <string.h>
#include <sys/resource.h>

/* A block has at most this much code. libdw frees no unit, so it is opened anew past this memory.
 */
enum { BLOCK_SPAN = 4096, MAX_SPANS = 1 << 19, MAX_UNITS_MEMORY = 32 << 20 };

/* To index a whole file costs less than this many times what it costs to unpack it. */
enum { READ_AHEAD_FACTOR = 12 };

/* That of glibc is a third of this. */
enum { LARGE_DWARF = 32 << 20 };

#define LEAST_READ_AHEAD (50 * PM_MILLISECOND)
#define SLOW_MISSES (500 * PM_MILLISECOND)

struct PmDebugInfo {
    const PmElfFile *file, *debug, *holder; /* the last is the one with the DWARF */
    const char *name;
    PmElfFile *shared;
    gboolean is_large;
    PmSource *source;
    gboolean has_tried; /* a refusal stands, so that an address keeps its frames */
    PmSymbolCache *cache;
    char *key; /* NULL if nothing is cached */
    PmSourceIndex *index;
    GArray *misses; /* guint64 */
    gint64 miss_cost;
};

static gboolean has_section(const PmElfFile *file, const char *suffix)
{
    g_autofree char *plain = g_strconcat(".debug_", suffix, NULL);
    g_autofree char *packed = g_strconcat(".zdebug_", suffix, NULL);
    GElf_Shdr header;
    return pm_elf_file_section(file, plain, &header) || pm_elf_file_section(file, packed, &header);
}

/* The file to which dwz moved part of the DWARF. The section has its path and its build ID. */
static PmElfFile *find_shared(const PmElfFile *file, const PmDebugSearch *search)
{
    GElf_Shdr header;
    const Elf_Data *link =
        elf_rawdata(pm_elf_file_section(file, ".gnu_debugaltlink", &header), NULL);
    const char *path = link ? link->d_buf : NULL;
    const char *end = path ? memchr(path, '\0', link->d_size) : NULL;
    g_autofree char *id = end ? pm_build_id_format(end + 1, path + link->d_size - (end + 1)) : NULL;
    return id ? pm_debug_file_find_shared(search, id, path) : NULL;
}

static char *cache_key(const PmDebugInfo *info)
{
    const PmElfFile *files[] = {info->file, info->debug, info->shared};
    return pm_symbol_cache_key(files, G_N_ELEMENTS(files));
}

PmDebugInfo *pm_debug_info_create(const PmElfFile *file, const PmElfFile *debug, const char *name,
                                  const PmDebugSearch *search, PmSymbolCache *cache)
{
    PmDebugInfo *info = g_new(PmDebugInfo, 1);
    *info =
        (PmDebugInfo){file, debug,          debug ?: file,
                      name, .cache = cache, .misses = g_array_new(FALSE, FALSE, sizeof(guint64))};
    info->shared = find_shared(info->holder, search);
    GElf_Shdr header;
    guint64 entries =
        pm_elf_file_section(info->holder, ".debug_info", &header) ? header.sh_size : 0;
    info->is_large = MAX(entries, pm_dwarf_memory_to_open(info->holder)) > LARGE_DWARF;
    if (cache && has_section(info->holder, "info") && (info->key = cache_key(info)))
        info->index = pm_source_index_open(cache, info->key);
    return info;
}

void pm_debug_info_destroy(PmDebugInfo *info)
{
    g_clear_pointer(&info->index, pm_source_index_close);
    g_clear_pointer(&info->source, pm_source_close);
    g_clear_pointer(&info->shared, pm_elf_file_close);
    g_array_unref(info->misses);
    g_free(info->key);
    g_free(info);
}

gboolean pm_debug_info_is_large(const PmDebugInfo *info)
{
    return info->is_large;
}

static PmSource *source_of(PmDebugInfo *info)
{
    if (!info->has_tried)
        info->source = pm_source_open(info->holder, info->shared, info->name);
    info->has_tried = TRUE;
    return info->source;
}

/* A file that was written to while it was read may have said anything. */
static gboolean is_unchanged(const PmDebugInfo *info)
{
    g_autofree char *key = cache_key(info);
    return g_strcmp0(key, info->key) == 0;
}

void pm_debug_info_ask(PmDebugInfo *info, const char *question, PmDwarfQuery query,
                       const void *data, void *answer, gsize size)
{
    if (info->key && pm_symbol_cache_recall(info->cache, info->key, question, answer, size))
        return;
    memset(answer, 0, size);
    if (!source_of(info))
        return;
    query(pm_source_dwarf(info->source), data, answer);
    if (info->key && is_unchanged(info))
        pm_symbol_cache_remember(info->cache, info->key, question, answer, size);
}

Dwarf_CFI *pm_debug_info_cfi(PmDebugInfo *info)
{
    return has_section(info->holder, "frame") && source_of(info)
               ? dwarf_getcfi(pm_source_dwarf(info->source))
               : NULL;
}

GArray *pm_debug_info_lookup(PmDebugInfo *info, const PmDebugSearch *search, const GArray *symbols,
                             guint64 address)
{
    GArray *known = info->index ? pm_source_index_lookup(info->index, address) : NULL;
    if (known)
        return known;
    gint64 before = info->index ? pm_cpu_time(RUSAGE_SELF) : 0;
    PmSourceRow row = source_of(info) ? pm_source_lookup(info->source, search, symbols, address)
                                      : (PmSourceRow){.is_provisional = TRUE};
    if (info->index && !row.is_provisional) {
        g_array_append_val(info->misses, address);
        info->miss_cost += pm_cpu_time(RUSAGE_SELF) - before;
    }
    return pm_position_list_of(row.frame, row.file, row.line);
}

typedef struct {
    PmDebugInfo *info;
    const GArray *symbols;
    PmSourceIndex *index;
    GHashTable *added; /* the starts of blocks */
    guint64 max_bytes;
    gint64 deadline, cpu_deadline;
    gint64 rest_at; /* by the CPU time; 0 for never */
} Indexer;

static PmRange block_around(const PmSourceSpan *span, guint64 address)
{
    guint64 start = address - address % BLOCK_SPAN;
    if (span->unit == 0)
        return span->range;
    return (PmRange){MAX(start, span->range.start),
                     start + MIN(BLOCK_SPAN, span->range.end - start)};
}

/* The target may share a CPU quota with the daemon, so long work takes a quarter of the time. */
static void rest_if_due(Indexer *indexer)
{
    enum { REST_FOR_WORK = 3 };
    const gint64 stint = 10 * PM_MILLISECOND;
    gint64 overdue = pm_cpu_time(RUSAGE_SELF) - indexer->rest_at;
    if (indexer->rest_at == 0 || overdue < 0)
        return;
    pm_sleep(MIN(REST_FOR_WORK * (stint + overdue), MAX(indexer->deadline - pm_now(), 0)));
    indexer->rest_at += overdue + stint;
}

static gboolean has_time(const Indexer *indexer)
{
    return pm_now() < indexer->deadline && pm_cpu_time(RUSAGE_SELF) < indexer->cpu_deadline;
}

/* Returns whether there is time and room for more. */
static gboolean add_block(Indexer *indexer, PmRange range)
{
    rest_if_due(indexer);
    if (pm_source_index_has(indexer->index, range.start) ||
        !g_hash_table_add(indexer->added, GSIZE_TO_POINTER(range.start)))
        return TRUE;
    g_autoptr(GBytes) block = pm_source_block_pack(indexer->info->source, indexer->symbols, range);
    return (!block || pm_source_index_add(indexer->index, range, block, indexer->max_bytes)) &&
           g_hash_table_size(indexer->added) < MAX_SPANS && has_time(indexer);
}

static gboolean add_misses(Indexer *indexer)
{
    const GArray *misses = indexer->info->misses;
    for (guint i = 0; i < misses->len; i++) {
        guint64 address = g_array_index(misses, guint64, i);
        PmSourceSpan span = pm_source_span(indexer->info->source, address);
        if (!add_block(indexer, block_around(&span, address)))
            return FALSE;
    }
    return TRUE;
}

static int compare_units(const void *a, const void *b)
{
    return PM_COMPARE(((const PmSourceSpan *)a)->unit, ((const PmSourceSpan *)b)->unit);
}

/* PmSourceSpan, with those of a unit together, so that each is read once. */
static GArray *list_spans(const Indexer *indexer)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(PmSourceSpan));
    for (guint64 at = 0;
         at < G_MAXUINT64 && spans->len < MAX_SPANS && pm_now() < indexer->deadline;) {
        PmSourceSpan span = pm_source_span(indexer->info->source, at);
        g_array_append_val(spans, span);
        at = span.range.end;
    }
    g_array_sort(spans, compare_units);
    return spans;
}

/* The sections stay unpacked. */
static gboolean free_units(PmDebugInfo *info)
{
    if (pm_source_memory(info->source) > MAX_UNITS_MEMORY) {
        g_clear_pointer(&info->source, pm_source_close);
        info->has_tried = FALSE;
    }
    return source_of(info) != NULL;
}

static void read_ahead(Indexer *indexer)
{
    g_autoptr(GArray) spans = list_spans(indexer);
    const PmSourceSpan *all = (const PmSourceSpan *)spans->data;
    for (guint i = 0; i < spans->len; i++) {
        if ((i == 0 || all[i].unit != all[i - 1].unit) && !free_units(indexer->info))
            return;
        for (PmRange block = {.end = all[i].range.start}; block.end < all[i].range.end;)
            if (!add_block(indexer, block = block_around(&all[i], block.end)))
                return;
    }
}

static gboolean is_damaged(const PmSourceIndex *index, const GArray *misses)
{
    for (guint i = 0; i < misses->len; i++) {
        guint64 address = g_array_index(misses, guint64, i);
        g_autoptr(GArray) positions = pm_source_index_lookup(index, address);
        if (!positions && pm_source_index_has(index, address))
            return TRUE;
    }
    return FALSE;
}

static void extend_index(PmDebugInfo *info, const GArray *symbols, gint64 deadline)
{
    /* Another process may have added to it meanwhile. */
    g_autoptr(PmSourceIndex) index = pm_source_index_open(info->cache, info->key);
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    Indexer indexer = {
        info,     symbols, index, added, pm_symbol_cache_room(info->cache, info->key),
        deadline, PM_NEVER};
    gboolean reads_ahead = !pm_source_index_is_empty(index) || info->miss_cost > SLOW_MISSES;
    if (!pm_source_index_begin(index, !is_damaged(index, info->misses)))
        return;
    if (add_misses(&indexer) && reads_ahead) {
        /* What may be needed leaves room for what is. */
        indexer.max_bytes /= 2;
        indexer.cpu_deadline =
            pm_cpu_time(RUSAGE_SELF) + MAX(READ_AHEAD_FACTOR * info->miss_cost, LEAST_READ_AHEAD);
        indexer.rest_at = pm_cpu_time(RUSAGE_SELF) + LEAST_READ_AHEAD;
        read_ahead(&indexer);
    }
    if (is_unchanged(info))
        pm_source_index_commit(index);
}

void pm_debug_info_save(PmDebugInfo *info, const GArray *symbols, gint64 deadline)
{
    if (info->misses->len == 0 || !info->source || !is_unchanged(info) ||
        !pm_symbol_cache_lock(info->cache))
        return;
    extend_index(info, symbols, deadline);
    pm_symbol_cache_unlock(info->cache);
    g_array_set_size(info->misses, 0);
    info->miss_cost = 0;
}
