#include "codec/stack_table.h"

#include "base/error.h"

struct PmStackWriter {
    json_t *frames, *stacks;
    GHashTable *indexes; /* of frames and stacks alike */
};

PmStackWriter *pm_stack_writer_create(json_t *document)
{
    PmStackWriter *writer = g_new(PmStackWriter, 1);
    *writer = (PmStackWriter){json_array(), json_array(), g_hash_table_new(NULL, NULL)};
    json_object_set_new(document, "frames", writer->frames);
    json_object_set_new(document, "stacks", writer->stacks);
    return writer;
}

void pm_stack_writer_destroy(PmStackWriter *writer)
{
    g_hash_table_unref(writer->indexes);
    g_free(writer);
}

static json_int_t append(PmStackWriter *writer, json_t *array, const void *item, json_t *encoded)
{
    gsize index = json_array_size(array);
    json_array_append_new(array, encoded);
    g_hash_table_insert(writer->indexes, (void *)item, GSIZE_TO_POINTER(index));
    return (json_int_t)index;
}

static json_int_t add_frame(PmStackWriter *writer, const PmFrame *frame)
{
    void *index;
    if (g_hash_table_lookup_extended(writer->indexes, frame, NULL, &index))
        return (json_int_t)GPOINTER_TO_SIZE(index);
    return append(writer, writer->frames, frame,
                  json_pack("[ss?is?i]", frame->function, frame->file, frame->line, frame->module,
                            frame->flags));
}

json_int_t pm_stack_writer_add(PmStackWriter *writer, const PmStack *stack)
{
    void *index;
    if (g_hash_table_lookup_extended(writer->indexes, stack, NULL, &index))
        return (json_int_t)GPOINTER_TO_SIZE(index);
    json_t *frames = json_array();
    for (guint i = 0; i < stack->depth; i++)
        json_array_append_new(frames, json_integer(add_frame(writer, stack->frames[i])));
    return append(writer, writer->stacks, stack,
                  json_pack("{sbso}", "complete", stack->complete, "frames", frames));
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
    return pm_pool_frame(pool, &frame);
}

static const PmStack *read_stack(json_t *encoded, const GPtrArray *table, PmPool *pool,
                                 GError **error)
{
    int complete;
    json_t *indexes = pm_json_array_member(encoded, "frames", error);
    if (!indexes || !pm_json_unpack(encoded, "stack", error, "{sb}", "complete", &complete))
        return NULL;
    if (json_array_size(indexes) > PM_MAX_DEPTH) {
        pm_fail(error, PM_ERROR_LIMIT, "a stack is deeper than the limit of %d frames",
                PM_MAX_DEPTH);
        return NULL;
    }
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(indexes); i++) {
        json_t *index = json_array_get(indexes, i);
        const PmFrame *frame = pm_stack_table_at(
            table, json_is_integer(index) ? json_integer_value(index) : -1, error);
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

gboolean pm_document_check_version(json_t *document, const char *what, GError **error)
{
    json_int_t version;
    if (!pm_json_unpack(document, what, error, "{sI}", "version", &version))
        return FALSE;
    return version == 1 ||
           pm_fail(error, PM_ERROR_INVALID,
                   "the %s has format version %lld, and this pmprof reads version 1; upgrade it",
                   what, version);
}
