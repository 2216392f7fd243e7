#include "corefile/page_selection.h"

#include "corefile/unlinked_files.h"
#include "proc/pagemap.h"

#include <unistd.h>

/* Unchanged pages of a file, between changed ones, are copied if they are less than this. */
enum { LEAST_OMITTED = 16 << 20 };

struct PmPageSelector {
    const PmProcess *process;
    PmPagemap *pagemap;
    PmUnlinkedFiles *files;
    guint64 page;
};

typedef struct {
    PmPageSelector *selector;
    PmPageSelection *selection;
    gint64 deadline;
    GArray *ranges; /* PmRange, of the current mapping; they may overlap */
    int fd;         /* for the runs of the current mapping */
} Pass;

PmPageSelector *pm_page_selector_open(const PmProcess *process, GError **error)
{
    PmPagemap *pagemap = pm_pagemap_open(process, error);
    if (!pagemap)
        return NULL;
    PmPageSelector *selector = g_new(PmPageSelector, 1);
    *selector = (PmPageSelector){process, pagemap, pm_unlinked_files_create(process),
                                 (guint64)sysconf(_SC_PAGESIZE)};
    return selector;
}

void pm_page_selector_close(PmPageSelector *selector)
{
    pm_pagemap_close(selector->pagemap);
    pm_unlinked_files_destroy(selector->files);
    g_free(selector);
}

void pm_page_selection_deinit(PmPageSelection *selection)
{
    pm_smaps_deinit(&selection->smaps);
    g_clear_pointer(&selection->runs, g_array_unref);
}

static gboolean select_range(const Pass *pass, guint64 start, guint64 end)
{
    PmRange range = {start, end};
    g_array_append_val(pass->ranges, range);
    return TRUE;
}

static gboolean select_touched(const Pass *pass, const PmMappingUsage *usage, GError **error)
{
    return pm_pagemap_list(pass->selector->pagemap, usage, pass->deadline, pass->ranges, error);
}

static gboolean select_of_unlinked_file(Pass *pass, const PmMappingUsage *usage, GError **error)
{
    const PmMapping *mapping = usage->mapping;
    int fd = pm_unlinked_files_open(pass->selector->files, mapping);
    if (fd >= 0) {
        pm_unlinked_file_list_data(fd, mapping, pass->ranges);
        pass->fd = mapping->shared ? fd : -1;
        return mapping->shared || select_touched(pass, usage, error);
    }
    if (!pm_unlinked_files_may_be_shmem(pass->selector->files, mapping))
        return select_range(pass, mapping->start, mapping->end);
    pass->selection->unexamined += mapping->end - mapping->start - usage->resident;
    PmMapping as_shared = *mapping; /* so that the file's own pages count too */
    as_shared.shared = TRUE;
    PmMappingUsage all = *usage;
    all.mapping = &as_shared;
    return select_touched(pass, &all, error);
}

/* With no changed page, it is dumped for its ELF header, which is all that the kernel keeps too. */
static gboolean select_of_named_file(const Pass *pass, const PmMappingUsage *usage, GError **error)
{
    const PmMapping *mapping = usage->mapping;
    select_range(pass, mapping->start, mapping->start + pass->selector->page);
    if (usage->anonymous + usage->swapped == 0)
        return TRUE;
    if (mapping->end - mapping->start <= LEAST_OMITTED)
        return select_range(pass, mapping->start, mapping->end);
    if (!select_touched(pass, usage, error))
        return FALSE;
    for (guint i = 0; i < pass->ranges->len; i++) {
        PmRange *range = &g_array_index(pass->ranges, PmRange, i);
        guint64 next = i + 1 < pass->ranges->len ? range[1].start : mapping->end;
        if (next < range->end + LEAST_OMITTED)
            range->end = MAX(range->end, next);
    }
    return TRUE;
}

static gboolean select_pages(Pass *pass, const PmMappingUsage *usage, GError **error)
{
    const PmMapping *mapping = usage->mapping;
    if (g_str_equal(mapping->path, "[vdso]"))
        return select_range(pass, mapping->start, mapping->end);
    /* Reading an untouched huge page would take one from the pool. */
    if (usage->is_hugetlb || !mapping->readable)
        return select_touched(pass, usage, error);
    if (pm_mapping_is_unlinked(mapping))
        return select_of_unlinked_file(pass, usage, error);
    return (pm_mapping_has_named_file(mapping) ? select_of_named_file : select_touched)(pass, usage,
                                                                                        error);
}

static void add_runs(const Pass *pass, const PmMappingUsage *usage)
{
    const PmMapping *mapping = usage->mapping;
    pm_ranges_sort(pass->ranges);
    const PmRange *ranges = (const PmRange *)pass->ranges->data;
    for (guint i = 0; i < pass->ranges->len;) {
        PmCoreRun run = {ranges[i], mapping, pass->fd, usage->shared == 0};
        for (; i < pass->ranges->len && ranges[i].start <= run.range.end; i++)
            run.range.end = MAX(run.range.end, ranges[i].end);
        pass->selection->bytes += run.range.end - run.range.start;
        g_array_append_val(pass->selection->runs, run);
    }
}

gboolean pm_page_selector_run(PmPageSelector *selector, gint64 deadline, PmPageSelection *selection,
                              GError **error)
{
    pm_page_selection_deinit(selection);
    *selection = (PmPageSelection){.runs = g_array_new(FALSE, FALSE, sizeof(PmCoreRun))};
    if (!pm_smaps_read(selector->process, &selection->smaps, error))
        return FALSE;
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(PmRange));
    for (guint i = 0; i < selection->smaps.usages->len; i++) {
        const PmMappingUsage *usage = &g_array_index(selection->smaps.usages, PmMappingUsage, i);
        Pass pass = {selector, selection, deadline, g_array_set_size(ranges, 0), -1};
        if (usage->is_dumped && !select_pages(&pass, usage, error))
            return FALSE;
        add_runs(&pass, usage);
    }
    return TRUE;
}
