#include "formats/heaptrack.h"
#include "formats/heaptrack_records.h"

#include <math.h>

typedef struct {
    GString *freed, *made;
} Moment;

static void write_site(PmHeaptrackRecords *records, const PmAllocationSite *site, Moment *moments,
                       guint count)
{
    PmLiveSize levels[PM_MAX_MOMENTS];
    pm_allocation_site_levels(site, levels);
    guint trace = pm_heaptrack_trace(records, site->stack);
    long before = 0;
    for (guint i = 0; i < count; i++) {
        long bytes = lround(levels[i].bytes);
        if (bytes != before && before > 0)
            g_string_append_printf(moments[i].freed, "- %x\n", records->allocations - 1);
        if (bytes != before && bytes > 0)
            g_string_append_printf(moments[i].made, "+ %x\n",
                                   pm_heaptrack_allocation(records, (guint64)bytes, trace));
        before = bytes;
    }
}

void pm_heaptrack_write(GString *out, const PmHeapTimeline *timeline)
{
    g_auto(PmHeaptrackRecords) records;
    pm_heaptrack_records_init(&records, out, timeline->program);
    const PmPoint *points = (const PmPoint *)timeline->moments->data;
    guint count = timeline->moments->len;
    Moment moments[PM_MAX_MOMENTS];
    for (guint i = 0; i < count; i++)
        moments[i] = (Moment){g_string_new(NULL), g_string_new(NULL)};
    for (guint i = 0; i < timeline->sites->len; i++)
        if (((const PmAllocationSite *)timeline->sites->pdata[i])->peak > 0)
            write_site(&records, timeline->sites->pdata[i], moments, count);
    /* Frees come first, or the reader would see a peak that never was. */
    for (guint i = 0; i < count; i++) {
        g_autoptr(GString) freed = moments[i].freed;
        g_autoptr(GString) made = moments[i].made;
        g_string_append_printf(out, "%s%sc %lx\n", freed->str, made->str,
                               (points[i].time_us - points->time_us) / G_TIME_SPAN_MILLISECOND);
    }
}
