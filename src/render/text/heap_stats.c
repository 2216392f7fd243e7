#include "render/text/heap_stats.h"

#include "base/text.h"
#include "base/units.h"
#include "protocol/capture_json.h"

static PmQuantity size_text(gint64 bytes)
{
    return bytes < 0 ? (PmQuantity){"unknown"} : pm_size_text((guint64)bytes);
}

static void write_memory(GString *out, const gint64 *figure)
{
    if (figure[PM_HEAP_RSS] >= 0)
        g_string_append_printf(out, "Memory: %s resident (RSS), %s anonymous, %s in swap\n",
                               size_text(figure[PM_HEAP_RSS]).text,
                               size_text(figure[PM_HEAP_ANONYMOUS]).text,
                               size_text(figure[PM_HEAP_SWAP]).text);
}

static void write_allocator(GString *out, const PmHeap *heap)
{
    const gint64 *figure = heap->figure;
    if (figure[PM_HEAP_SYSTEM] < 0) {
        if (heap->allocator)
            g_string_append_printf(out, "Heap:   %s, whose totals were not read\n",
                                   heap->allocator);
        return;
    }
    g_string_append_printf(out, "Heap:   %s: %s in use, %s free, of %s from the system",
                           heap->allocator, size_text(figure[PM_HEAP_IN_USE]).text,
                           size_text(figure[PM_HEAP_FREE]).text,
                           size_text(figure[PM_HEAP_SYSTEM]).text);
    if (figure[PM_HEAP_ARENAS] >= 0)
        g_string_append_printf(out, " (%ld arena%s, %s mmapped)", figure[PM_HEAP_ARENAS],
                               pm_plural(figure[PM_HEAP_ARENAS]),
                               size_text(figure[PM_HEAP_MMAPPED]).text);
    g_string_append_c(out, '\n');
}

static void write_managed(GString *out, const gint64 *figure)
{
    if (figure[PM_HEAP_MANAGED] >= 0)
        g_string_append_printf(
            out, ".NET:   %s managed: %s in gen 0, %s in gen 1, %s in gen 2, %s large, %s pinned\n",
            size_text(figure[PM_HEAP_MANAGED]).text, size_text(figure[PM_HEAP_GEN0]).text,
            size_text(figure[PM_HEAP_GEN1]).text, size_text(figure[PM_HEAP_GEN2]).text,
            size_text(figure[PM_HEAP_LARGE]).text, size_text(figure[PM_HEAP_PINNED]).text);
}

void pm_heap_write_text(GString *out, const PmHeap *heap)
{
    write_memory(out, heap->figure);
    write_allocator(out, heap);
    write_managed(out, heap->figure);
}

static gint64 in_use_bytes(const PmArenaStats *arena)
{
    return arena->free_bytes < 0 ? PM_UNKNOWN : arena->system_bytes - arena->free_bytes;
}

/* The share of the arena that is free, but lies between blocks in use. */
static double fragmentation(const PmArenaStats *arena)
{
    return (double)(arena->free_bytes - arena->top_bytes) / (double)MAX(arena->system_bytes, 1);
}

static void write_arena(GString *out, guint number, const PmArenaStats *arena)
{
    g_string_append_printf(out, "%5u %10s %10s %10s", number, size_text(arena->system_bytes).text,
                           size_text(in_use_bytes(arena)).text, size_text(arena->free_bytes).text);
    if (arena->free_bytes >= 0)
        g_string_append_printf(out, " %10s %9ld %10s %10.1f%%", size_text(arena->top_bytes).text,
                               arena->holes, size_text(arena->largest_hole_bytes).text,
                               100 * fragmentation(arena));
    g_string_append_c(out, '\n');
}

void pm_heap_stats_write_text(GString *out, int pid, const char *program, const PmHeapStats *stats)
{
    g_string_append_printf(out, "Process %d: ", pid);
    g_autofree char *title =
        stats->runtime ? g_strdup_printf("%s (%s)", program, stats->runtime) : g_strdup(program);
    pm_text_append_line(out, title);
    pm_heap_write_text(out, &stats->heap);
    if (stats->missing) {
        g_autofree char *line = pm_text_inert(stats->missing);
        g_string_append_printf(out, "Missing: %s\n", line);
    }
    if (stats->arenas->len == 0)
        return;
    g_string_append_printf(out, "\n%5s %10s %10s %10s %10s %9s %10s %11s\n", "arena", "system",
                           "in use", "free", "at top", "holes", "largest", "fragmented");
    for (guint i = 0; i < stats->arenas->len; i++)
        write_arena(out, i, &g_array_index(stats->arenas, PmArenaStats, i));
}

static json_t *figure_to_json(gint64 figure)
{
    return figure < 0 ? json_null() : json_integer(figure);
}

static json_t *arena_to_json(const PmArenaStats *arena)
{
    g_autofree char *address = g_strdup_printf("0x%lx", arena->address);
    return json_pack(
        "{ss so so so so so so so}", "address", address, "system_bytes",
        figure_to_json(arena->system_bytes), "in_use_bytes", figure_to_json(in_use_bytes(arena)),
        "free_bytes", figure_to_json(arena->free_bytes), "top_bytes",
        figure_to_json(arena->top_bytes), "holes", figure_to_json(arena->holes),
        "largest_hole_bytes", figure_to_json(arena->largest_hole_bytes), "fragmentation",
        arena->free_bytes < 0 ? json_null() : json_real(fragmentation(arena)));
}

void pm_heap_stats_write_json(GString *out, int pid, const char *program, const PmHeapStats *stats)
{
    json_t *arenas = json_array();
    for (guint i = 0; i < stats->arenas->len; i++)
        json_array_append_new(arenas,
                              arena_to_json(&g_array_index(stats->arenas, PmArenaStats, i)));
    g_autofree char *name = g_utf8_make_valid(program, -1);
    g_autofree char *missing = stats->missing ? g_utf8_make_valid(stats->missing, -1) : NULL;
    g_autoptr(json_t) document =
        json_pack("{si si ss so so ss?}", "version", 1, "pid", pid, "program", name, "heap",
                  pm_heap_to_json(&stats->heap), "arenas", arenas, "missing", missing);
    if (stats->runtime)
        json_object_set_new(document, "runtime", json_string(stats->runtime));
    pm_json_append_pretty(out, document);
}
