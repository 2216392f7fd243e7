#include "formats/heaptrack.h"

#include "base/index.h"
#include "base/text.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* Each table indexes the records that have been written. The file numbers them from 1. */
typedef struct {
    GString *out;
    GHashTable *strings, *frames, *traces;
    guint allocations;
    GString *freed[PM_MAX_MOMENTS], *made[PM_MAX_MOMENTS];
} Writer;

static guint string_number(Writer *writer, const char *text)
{
    guint index;
    if (text && pm_index_assign(writer->strings, text, &index)) {
        g_autofree char *inert = pm_text_inert(text);
        g_string_append_printf(writer->out, "s %zx %s\n", strlen(inert), inert);
    }
    return text ? index + 1 : 0;
}

static guint frame_number(Writer *writer, const PmFrame *frame)
{
    guint index;
    if (pm_index_assign(writer->frames, frame, &index)) {
        guint module = string_number(writer, frame->module);
        guint function = string_number(writer, frame->function);
        guint file = string_number(writer, frame->file);
        g_string_append_printf(writer->out, "i %x %x %x %x %x\n", index + 1, module, function, file,
                               frame->line);
    }
    return index + 1;
}

static guint trace_number(Writer *writer, const PmStack *stack)
{
    guint parent = 0;
    for (guint i = stack->depth; i-- > 0;) {
        guint index, frame = frame_number(writer, stack->frames[i]);
        /* The table's hash is the lower half, so both numbers go into that. */
        const void *key = GSIZE_TO_POINTER((gsize)frame << 32 | (parent ^ frame * 0x9e3779b1U));
        if (pm_index_assign(writer->traces, key, &index))
            g_string_append_printf(writer->out, "t %x %x\n", frame, parent);
        parent = index + 1;
    }
    return parent;
}

static void write_site(Writer *writer, const PmAllocationSite *site, guint moments)
{
    PmLiveSize levels[PM_MAX_MOMENTS];
    pm_allocation_site_levels(site, levels);
    guint trace = trace_number(writer, site->stack);
    long before = 0;
    for (guint i = 0; i < moments; i++) {
        long bytes = lround(levels[i].bytes);
        if (bytes != before && before > 0)
            g_string_append_printf(writer->freed[i], "- %x\n", writer->allocations - 1);
        if (bytes != before && bytes > 0) {
            g_string_append_printf(writer->out, "a %lx %x\n", bytes, trace);
            g_string_append_printf(writer->made[i], "+ %x\n", writer->allocations++);
        }
        before = bytes;
    }
}

void pm_heaptrack_write(GString *out, const PmHeapTimeline *timeline)
{
    g_autoptr(GHashTable) strings = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) traces = g_hash_table_new(NULL, NULL);
    Writer writer = {out, strings, frames, traces};
    g_autofree char *program = pm_text_inert(timeline->program);
    g_string_append_printf(out, "v 10400 3\nX %s\nI %lx %lx\n", program, sysconf(_SC_PAGESIZE),
                           sysconf(_SC_PHYS_PAGES));
    const PmPoint *moments = (const PmPoint *)timeline->moments->data;
    for (guint i = 0; i < timeline->moments->len; i++) {
        writer.freed[i] = g_string_new(NULL);
        writer.made[i] = g_string_new(NULL);
    }
    for (guint i = 0; i < timeline->sites->len; i++)
        if (((const PmAllocationSite *)timeline->sites->pdata[i])->peak > 0)
            write_site(&writer, timeline->sites->pdata[i], timeline->moments->len);
    /* Frees come first, or the reader would see a peak that never was. */
    for (guint i = 0; i < timeline->moments->len; i++) {
        g_autoptr(GString) freed = writer.freed[i];
        g_autoptr(GString) made = writer.made[i];
        g_string_append_printf(out, "%s%sc %lx\n", freed->str, made->str,
                               (moments[i].time_us - moments->time_us) / G_TIME_SPAN_MILLISECOND);
    }
}
