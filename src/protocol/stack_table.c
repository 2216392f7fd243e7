#include "protocol/stack_table.h"

#include "base/error.h"
#include "base/index.h"
#include "protocol/checks.h"
#include "protocol/packed_numbers.h"
#include "protocol/packed_stacks.h"

json_int_t pm_stack_table_add(GHashTable *table, const PmStack *stack)
{
    guint index;
    pm_index_assign(table, stack, &index);
    return index;
}

static void put_in_place(void *stack, void *place, void *stacks)
{
    ((const PmStack **)stacks)[GPOINTER_TO_UINT(place) - 1] = stack;
}

/* By index, and then NULL. */
static const PmStack **list_stacks(GHashTable *table)
{
    const PmStack **stacks = g_new0(const PmStack *, g_hash_table_size(table) + 1);
    g_hash_table_foreach(table, put_in_place, (void *)stacks);
    return stacks;
}

static json_t *encode_frame(const PmFrame *frame)
{
    json_t *fields = json_pack("[ss?is?i]", frame->function, frame->file, frame->line,
                               frame->module, frame->flags);
    if (frame->build_id || frame->runtime) {
        json_array_append_new(fields, frame->build_id ? json_string(frame->build_id) : json_null());
        json_array_append_new(fields, json_integer((json_int_t)frame->address));
    }
    if (frame->runtime)
        json_array_append_new(fields, json_string(frame->runtime));
    return fields;
}

static guint add_frame(json_t *frames, GHashTable *indexes, const PmFrame *frame)
{
    guint index;
    if (pm_index_assign(indexes, frame, &index))
        json_array_append_new(frames, encode_frame(frame));
    return index;
}

void pm_stack_table_encode(GHashTable *table, json_t *document)
{
    g_autofree const PmStack **all = list_stacks(table);
    pm_packed_stacks_encode(all, document);
}

void pm_stack_table_write(GString *out, GHashTable *table, gboolean is_packed)
{
    g_autofree const PmStack **all = list_stacks(table);
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(json_t) frames = json_array();
    g_autoptr(GString) stacks = g_string_new(",\"stacks\":[");
    for (guint i = 0; all[i]; i++) {
        g_string_append(stacks, i > 0 ? ",{\"complete\":" : "{\"complete\":");
        g_string_append(stacks, all[i]->complete ? "true,\"frames\":" : "false,\"frames\":");
        PmListWriter list = pm_list_begin(stacks, is_packed);
        for (guint k = 0; k < all[i]->depth; k++)
            pm_list_add_whole(&list, add_frame(frames, indexes, all[i]->frames[k]));
        pm_list_end(&list);
        g_string_append_c(stacks, '}');
    }
    pm_json_append_line(g_string_append(out, ",\"frames\":"), frames);
    g_string_append(g_string_append(out, stacks->str), "]");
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
    enum { BUILD_ID = 5, ADDRESS, RUNTIME };
    frame.build_id = json_string_value(json_array_get(encoded, BUILD_ID));
    frame.address = (guint64)json_integer_value(json_array_get(encoded, ADDRESS));
    frame.runtime = pm_unless_empty(json_string_value(json_array_get(encoded, RUNTIME)));
    return pm_check_build_id(frame.build_id, error) ? pm_pool_frame(pool, &frame) : NULL;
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
    if (json_is_string(json_object_get(document, "frames")))
        return pm_packed_stacks_read(document, pool, error);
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
