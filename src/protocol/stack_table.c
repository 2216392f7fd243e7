#include "protocol/stack_table.h"

#include "base/error.h"
#include "protocol/checks.h"
#include "protocol/packed_numbers.h"

struct PmStackWriter {
    json_t *frames, *stacks;
    GString *stack_text; /* in place of `stacks` */
    GHashTable *frame_indexes, *stack_indexes;
    gboolean is_packed;
};

PmStackWriter *pm_stack_writer_create(json_t *document)
{
    PmStackWriter *writer = g_new(PmStackWriter, 1);
    *writer = (PmStackWriter){json_array(), json_array(), NULL, g_hash_table_new(NULL, NULL),
                              g_hash_table_new(NULL, NULL)};
    json_object_set(document, "frames", writer->frames);
    json_object_set(document, "stacks", writer->stacks);
    return writer;
}

PmStackWriter *pm_stack_writer_create_for_text(gboolean is_packed)
{
    PmStackWriter *writer = pm_stack_writer_create(NULL);
    writer->stack_text = g_string_new(NULL);
    writer->is_packed = is_packed;
    return writer;
}

void pm_stack_writer_destroy(PmStackWriter *writer)
{
    json_decref(writer->frames);
    json_decref(writer->stacks);
    if (writer->stack_text)
        g_string_free(writer->stack_text, TRUE);
    g_hash_table_unref(writer->frame_indexes);
    g_hash_table_unref(writer->stack_indexes);
    g_free(writer);
}

/* Returns whether the item is new. */
static gboolean find_index(GHashTable *indexes, const void *item, guint *index)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, item));
    *index = place > 0 ? place - 1 : g_hash_table_size(indexes);
    return place == 0 && g_hash_table_insert(indexes, (void *)item, GUINT_TO_POINTER(*index + 1));
}

static guint add_frame(PmStackWriter *writer, const PmFrame *frame)
{
    guint index;
    if (find_index(writer->frame_indexes, frame, &index))
        json_array_append_new(writer->frames, json_pack("[ss?is?i]", frame->function, frame->file,
                                                        frame->line, frame->module, frame->flags));
    return index;
}

json_int_t pm_stack_writer_add(PmStackWriter *writer, const PmStack *stack)
{
    guint index;
    GString *text = writer->stack_text;
    if (!find_index(writer->stack_indexes, stack, &index))
        return index;
    if (text) {
        g_string_append(text, index > 0 ? ",{\"complete\":" : "{\"complete\":");
        g_string_append(text, stack->complete ? "true,\"frames\":" : "false,\"frames\":");
        PmListWriter list = pm_list_begin(text, writer->is_packed);
        for (guint i = 0; i < stack->depth; i++)
            pm_list_add_whole(&list, add_frame(writer, stack->frames[i]));
        pm_list_end(&list);
        g_string_append_c(text, '}');
        return index;
    }
    json_t *frames = json_array();
    for (guint i = 0; i < stack->depth; i++)
        json_array_append_new(frames, json_integer(add_frame(writer, stack->frames[i])));
    json_array_append_new(writer->stacks,
                          json_pack("{sbso}", "complete", stack->complete, "frames", frames));
    return index;
}

void pm_stack_writer_append(const PmStackWriter *writer, GString *out)
{
    pm_json_append_line(g_string_append(out, ",\"frames\":"), writer->frames);
    g_string_append(g_string_append(out, ",\"stacks\":["), writer->stack_text->str);
    g_string_append_c(out, ']');
}

const void *pm_stack_table_at(const GPtrArray *table, json_int_t index, GError **error)
{
    if (index >= 0 && index < table->len)
        return table->pdata[index];
    pm_fail(error, PM_ERROR_INVALID, "a frame or stack is referred to that is not in the document");
    return NULL;
}

static const PmFrame *read_frame(json_t *encoded, PmPool *pool, GError **error)
{
    PmFrame frame;
    json_t *file, *module;
    json_int_t line, flags;
    if (!pm_json_unpack(encoded, "frame", error, "[soIoI]", &frame.function, &file, &line, &module,
                        &flags))
        return NULL;
    frame.file = json_string_value(file);
    frame.module = json_string_value(module);
    frame.line = (int)line;
    frame.flags = (guint)flags;
    if (line < 0 || line > G_MAXINT || flags & ~(json_int_t)PM_FRAME_ALL_FLAGS ||
        (!frame.file && !json_is_null(file)) || (!frame.module && !json_is_null(module))) {
        pm_fail(error, PM_ERROR_INVALID, "a frame must be [function, file, line, module, flags]");
        return NULL;
    }
    frame.file = pm_unless_empty(frame.file);
    frame.module = pm_unless_empty(frame.module);
    return pm_pool_frame(pool, &frame);
}

static const PmStack *read_stack(json_t *encoded, const GPtrArray *table, PmPool *pool,
                                 GError **error)
{
    int complete;
    json_t *indexes;
    if (!pm_json_unpack(encoded, "stack", error, "{sb so}", "complete", &complete, "frames",
                        &indexes))
        return NULL;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (PmListReader list = pm_list_read(indexes); pm_list_has_more(&list);) {
        if (!pm_check_depth(frames->len + 1, error))
            return NULL;
        const PmFrame *frame = pm_stack_table_at(table, pm_list_next_whole(&list), error);
        if (!frame)
            return NULL;
        g_ptr_array_add(frames, (void *)frame);
    }
    return pm_pool_stack(pool, frames, complete);
}

GPtrArray *pm_stack_table_read(json_t *document, PmPool *pool, GError **error)
{
    json_t *frame_list = pm_json_array_member(document, "frames", error);
    json_t *stack_list = frame_list ? pm_json_array_member(document, "stacks", error) : NULL;
    if (!stack_list)
        return NULL;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(frame_list); i++) {
        const PmFrame *frame = read_frame(json_array_get(frame_list, i), pool, error);
        if (!frame)
            return NULL;
        g_ptr_array_add(frames, (void *)frame);
    }
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(stack_list); i++) {
        const PmStack *stack = read_stack(json_array_get(stack_list, i), frames, pool, error);
        if (!stack)
            return NULL;
        g_ptr_array_add(stacks, (void *)stack);
    }
    return g_steal_pointer(&stacks);
}
