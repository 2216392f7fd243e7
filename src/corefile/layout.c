#include "corefile/layout.h"

#include "arch/core_header.h"

#include <unistd.h>

/* ext4 ends a file at 16 TiB, and ext3 at 2 TiB. */
#define MAX_HOLE_BYTES (G_GUINT64_CONSTANT(1) << 40)

/* A reader takes two of its own mappings for each long gap, and has about 65,000. */
enum { LEAST_LONG_GAP = 16 << 20, MAX_LONG_GAPS = 16384 };

typedef struct {
    GArray *loads;
    const PmCoreRun *run, *runs_end; /* those that are left */
    guint64 page, long_gap;
} Builder;

typedef struct {
    guint long_count;
    guint64 short_bytes;
} Gaps;

static Gaps measure_gaps(const GArray *runs, guint64 long_gap)
{
    const PmCoreRun *all = (const PmCoreRun *)runs->data;
    Gaps gaps = {0};
    for (guint i = 1; i < runs->len; i++) {
        guint64 size =
            all[i].mapping == all[i - 1].mapping ? all[i].range.start - all[i - 1].range.end : 0;
        gaps.long_count += size >= long_gap;
        gaps.short_bytes += size < long_gap ? size : 0;
    }
    return gaps;
}

static guint64 choose_long_gap(const GArray *runs)
{
    guint64 gap = LEAST_LONG_GAP;
    while (measure_gaps(runs, gap).long_count > MAX_LONG_GAPS &&
           measure_gaps(runs, 2 * gap).short_bytes <= MAX_HOLE_BYTES)
        gap *= 2;
    return gap;
}

static void add_load(const Builder *builder, const PmMapping *mapping, PmRange range,
                     guint64 data_end)
{
    PmCoreLoad load = {range, mapping, .file_size = data_end - range.start};
    g_array_append_val(builder->loads, load);
}

static gboolean has_run(const Builder *builder, const PmMapping *mapping)
{
    return builder->run < builder->runs_end && builder->run->mapping == mapping;
}

static void add_mapping(Builder *builder, const PmMappingUsage *usage)
{
    const PmMapping *mapping = usage->mapping;
    gboolean has_file = pm_mapping_has_named_file(mapping);
    if (!has_run(builder, mapping) && (has_file || !usage->is_dumped || !mapping->readable)) {
        add_load(builder, mapping, (PmRange){mapping->start, mapping->end}, mapping->start);
        return;
    }
    /* A hole would stand for zeros, where a reader should turn to the file. */
    guint64 long_gap = has_file ? builder->page : builder->long_gap;
    /* The first page tells a mapping that is all zeros from one that is left out. */
    guint64 start = mapping->start, data_end = start + (has_file ? 0 : builder->page);
    for (; has_run(builder, mapping); data_end = builder->run++->range.end) {
        if (builder->run->range.start >= data_end + long_gap) {
            add_load(builder, mapping, (PmRange){start, builder->run->range.start}, data_end);
            start = builder->run->range.start;
        }
    }
    add_load(builder, mapping, (PmRange){start, mapping->end},
             mapping->end - data_end >= long_gap ? data_end : mapping->end);
}

static guint64 assign_offsets(GArray *loads, GArray *runs, guint64 page)
{
    guint64 headers = sizeof(PmCoreHeader) + (loads->len + 1) * sizeof(Elf64_Phdr);
    guint64 end = (headers + page - 1) / page * page;
    for (guint i = 0; i < loads->len; i++) {
        PmCoreLoad *load = &g_array_index(loads, PmCoreLoad, i);
        load->offset = end;
        end += load->file_size;
    }
    for (guint i = 0; i < runs->len; i++) {
        PmCoreRun *run = &g_array_index(runs, PmCoreRun, i);
        const PmCoreLoad *load = pm_ranges_find(loads, run->range.start);
        run->offset = load->offset + (run->range.start - load->range.start);
    }
    return end;
}

GArray *pm_core_layout(PmPageSelection *selection, guint64 *end)
{
    const PmCoreRun *runs = (const PmCoreRun *)selection->runs->data;
    Builder builder = {g_array_new(FALSE, FALSE, sizeof(PmCoreLoad)), runs,
                       runs + selection->runs->len, (guint64)sysconf(_SC_PAGESIZE),
                       choose_long_gap(selection->runs)};
    for (guint i = 0; i < selection->smaps.usages->len; i++)
        add_mapping(&builder, &g_array_index(selection->smaps.usages, PmMappingUsage, i));
    *end = assign_offsets(builder.loads, selection->runs, builder.page);
    return builder.loads;
}
