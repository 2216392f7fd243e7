#include "formats/heaptrack.h"

#include "base/text.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* Each table gives the numbers, from 1, of the records that have been written. */
typedef struct {
    GString *out;
    GHashTable *strings, *frames, *traces;
    guint allocations;
    GString *freed[PM_MAX_MOMENTS], *made[PM_MAX_MOMENTS];
} Writer;

static guint find(GHashTable *table, const void *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

static guint enter(GHashTable *table, const void *key)
{
    guint number = g_hash_table_size(table) + 1;
    g_hash_table_insert(table, (void *)key, GUINT_TO_POINTER(number));
    return number;
}

static guint string_number(Writer *writer, const char *text)
{
    if (!text || find(writer->strings, text))
        return find(writer->strings, text);
    g_autofree char *inert = pm_text_inert(text);
    g_string_append_printf(writer->out, "s %zx %s\n", strlen(inert), inert);
    return enter(writer->strings, text);
}

static guint frame_number(Writer *writer, const PmFrame *frame)
{
    if (find(writer->frames, frame))
        return find(writer->frames, frame);
    guint module = string_number(writer, frame->module);
    guint function = string_number(writer, frame->function);
    guint file = string_number(writer, frame->file), number = enter(writer->frames, frame);
    g_string_append_printf(writer->out, "i %x %x %x %x %x\n", number, module, function, file,
                           frame->line);
    return number;
}

static guint trace_number(Writer *writer, const PmStack *stack)
{
    guint parent = 0;
    for (guint i = stack->depth; i-- > 0;) {
        guint frame = frame_number(writer, stack->frames[i]);
        /* The table's hash is the lower half, so both numbers go into that. */
        const void *key = GSIZE_TO_POINTER((gsize)frame << 32 | (parent ^ frame * 0x9e3779b1U));
        if (!find(writer->traces, key)) {
            g_string_append_printf(writer->out, "t %x %x\n", frame, parent);
            enter(writer->traces, key);
        }
        parent = find(writer->traces, key);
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
