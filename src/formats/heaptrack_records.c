#include "formats/heaptrack_records.h"

#include "base/index.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

void pm_heaptrack_records_init(PmHeaptrackRecords *records, GString *out, const char *program)
{
    *records = (PmHeaptrackRecords){out, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                                    g_hash_table_new(NULL, NULL)};
    g_autofree char *inert = pm_text_inert(program);
    g_string_append_printf(out, "v 10400 3\nX %s\nI %lx %lx\n", inert, sysconf(_SC_PAGESIZE),
                           sysconf(_SC_PHYS_PAGES));
}

void pm_heaptrack_records_deinit(PmHeaptrackRecords *records)
{
    g_hash_table_unref(records->strings);
    g_hash_table_unref(records->frames);
    g_hash_table_unref(records->traces);
}

static guint string_number(PmHeaptrackRecords *records, const char *text)
{
    guint index;
    if (text && pm_index_assign(records->strings, text, &index)) {
        g_autofree char *inert = pm_text_inert(text);
        g_string_append_printf(records->out, "s %zx %s\n", strlen(inert), inert);
    }
    return text ? index + 1 : 0;
}

static guint frame_number(PmHeaptrackRecords *records, const PmFrame *frame)
{
    guint index;
    if (pm_index_assign(records->frames, frame, &index)) {
        guint module = string_number(records, frame->module);
        guint function = string_number(records, frame->function);
        guint file = string_number(records, frame->file);
        g_string_append_printf(records->out, "i %x %x %x %x %x\n", index + 1, module, function,
                               file, frame->line);
    }
    return index + 1;
}

guint pm_heaptrack_trace(PmHeaptrackRecords *records, const PmStack *stack)
{
    guint parent = 0;
    for (guint i = stack->depth; i-- > 0;) {
        guint index, frame = frame_number(records, stack->frames[i]);
        if (pm_index_assign(records->traces, pm_index_pair(parent, frame), &index))
            g_string_append_printf(records->out, "t %x %x\n", frame, parent);
        parent = index + 1;
    }
    return parent;
}

guint pm_heaptrack_allocation(PmHeaptrackRecords *records, guint64 size, guint trace)
{
    g_string_append_printf(records->out, "a %lx %x\n", size, trace);
    return records->allocations++;
}
