#include "protocol/packed_stacks.h"

#include "base/error.h"
#include "base/index.h"
#include "protocol/checks.h"
#include "protocol/packed_numbers.h"

enum { FUNCTION, FILE_NAME, MODULE, BUILD_ID, RUNTIME, LINE, FLAGS, ADDRESS, FIELD_COUNT };

/* A string with an escape in it is slow to parse, so the texts are spread over many. */
enum { TEXT_RUN = 2048, MAX_TEXTS = 500000 };

typedef struct {
    GHashTable *text_indexes, *frame_indexes;
    json_t *runs;
    GString *run;
    PmListWriter frames;
} Encoder;

static void end_run(Encoder *encoder)
{
    json_array_append_new(encoder->runs, json_string(encoder->run->str));
    g_string_truncate(encoder->run, 0);
}

/* Counts from 1, since 0 stands for none. */
static guint add_text(Encoder *encoder, const char *text)
{
    guint index;
    if (!text)
        return 0;
    if (pm_index_assign(encoder->text_indexes, text, &index)) {
        pm_list_add_whole(&(PmListWriter){encoder->run}, strlen(text));
        g_string_append(g_string_append_c(encoder->run, ','), text);
    }
    if (encoder->run->len >= TEXT_RUN)
        end_run(encoder);
    return index + 1;
}

static guint add_frame(Encoder *encoder, const PmFrame *frame)
{
    guint index;
    if (!pm_index_assign(encoder->frame_indexes, frame, &index))
        return index;
    const char *texts[] = {frame->function, frame->file, frame->module, frame->build_id,
                           frame->runtime};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        pm_list_add_whole(&encoder->frames, add_text(encoder, texts[i]));
    pm_list_add_whole(&encoder->frames, (guint)frame->line);
    pm_list_add_whole(&encoder->frames, frame->flags);
    pm_list_add_whole(&encoder->frames, frame->address);
    return index;
}

void pm_packed_stacks_encode(const PmStack *const *stacks, json_t *document)
{
    g_autoptr(GHashTable) text_indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) frame_indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) run = g_string_new(NULL), frames = g_string_new(NULL),
                       paths = g_string_new(NULL);
    Encoder encoder = {text_indexes, frame_indexes, json_array(), run, {frames, TRUE}};
    for (PmListWriter list = {paths, TRUE}; *stacks; stacks++) {
        pm_list_add_whole(&list, (guint)(*stacks)->complete);
        pm_list_add_whole(&list, (*stacks)->depth);
        for (guint i = 0; i < (*stacks)->depth; i++)
            pm_list_add_whole(&list, add_frame(&encoder, (*stacks)->frames[i]));
    }
    end_run(&encoder);
    json_object_update_new(document, json_pack("{so ss ss}", "texts", encoder.runs, "frames",
                                               frames->str, "stacks", paths->str));
}

static gboolean read_run(const json_t *run, GPtrArray *texts, PmPool *pool, GError **error)
{
    PmListReader list = pm_list_read(json_is_string(run) ? run : NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint64 size; *list.text; list.text += size) {
        if (!pm_list_next_unsigned(&list, &size) || strnlen(list.text, size) < size)
            return pm_fail(error, PM_ERROR_INVALID,
                           "each of the 'texts' must follow its length and a comma");
        if (texts->len > MAX_TEXTS)
            return pm_fail(error, PM_ERROR_LIMIT, "there are more texts than the limit of %d",
                           MAX_TEXTS);
        g_string_append_len(g_string_truncate(text, 0), list.text, (gssize)size);
        g_ptr_array_add(texts, (void *)pm_pool_text(pool, text->str));
    }
    return TRUE;
}

/* With NULL in front. */
static GPtrArray *read_texts(json_t *document, PmPool *pool, GError **error)
{
    json_t *runs = pm_json_array_member(document, "texts", error);
    if (!runs)
        return NULL;
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_ptr_array_add(texts, NULL);
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (!read_run(json_array_get(runs, i), texts, pool, error))
            return NULL;
    return g_steal_pointer(&texts);
}

static gboolean read_fields(PmListReader *list, guint text_count, guint64 field[FIELD_COUNT])
{
    for (int i = 0; i < FIELD_COUNT; i++)
        if (!pm_list_next_unsigned(list, &field[i]) || (i <= RUNTIME && field[i] >= text_count))
            return FALSE;
    return field[FUNCTION] > 0 && field[LINE] <= G_MAXINT && field[FLAGS] <= PM_FRAME_ALL_FLAGS;
}

/* `*checked` is the last build ID that was found valid. */
static const PmFrame *read_frame(PmListReader *list, const GPtrArray *texts, const char **checked,
                                 PmPool *pool, GError **error)
{
    guint64 field[FIELD_COUNT];
    if (!read_fields(list, texts->len, field)) {
        pm_fail(error, PM_ERROR_INVALID,
                "a packed frame must be five places in 'texts', a line, flags and an address");
        return NULL;
    }
    PmFrame frame = {texts->pdata[field[FUNCTION]],
                     pm_unless_empty(texts->pdata[field[FILE_NAME]]),
                     pm_unless_empty(texts->pdata[field[MODULE]]),
                     (int)field[LINE],
                     (guint)field[FLAGS],
                     texts->pdata[field[BUILD_ID]],
                     field[ADDRESS],
                     pm_unless_empty(texts->pdata[field[RUNTIME]])};
    if (frame.build_id != *checked && !pm_check_build_id(frame.build_id, error))
        return NULL;
    *checked = frame.build_id;
    return pm_pool_frame_of_texts(pool, &frame);
}

static GPtrArray *read_frames(json_t *document, PmPool *pool, GError **error)
{
    g_autoptr(GPtrArray) texts = read_texts(document, pool, error);
    if (!texts)
        return NULL;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const char *checked = NULL;
    for (PmListReader list = pm_list_read(json_object_get(document, "frames"));
         pm_list_has_more(&list);) {
        const PmFrame *frame = read_frame(&list, texts, &checked, pool, error);
        if (!frame)
            return NULL;
        g_ptr_array_add(frames, (void *)frame);
    }
    return g_steal_pointer(&frames);
}

/* Leaves the stack's frames in `path`. */
static gboolean read_path(PmListReader *list, const GPtrArray *frames, GPtrArray *path,
                          guint64 *complete, GError **error)
{
    guint64 depth, index;
    if (!pm_list_next_unsigned(list, complete) || *complete > 1 ||
        !pm_list_next_unsigned(list, &depth))
        return pm_fail(error, PM_ERROR_INVALID,
                       "a packed stack must begin with 0 or 1, and its depth");
    if (!pm_check_depth(depth, error))
        return FALSE;
    g_ptr_array_set_size(path, (int)depth);
    for (guint i = 0; i < depth; i++) {
        if (!pm_list_next_unsigned(list, &index) || index >= frames->len)
            return pm_fail(error, PM_ERROR_INVALID,
                           "a frame is referred to that is not in the document");
        path->pdata[i] = frames->pdata[index];
    }
    return TRUE;
}

GPtrArray *pm_packed_stacks_read(json_t *document, PmPool *pool, GError **error)
{
    g_autoptr(GPtrArray) frames = read_frames(document, pool, error);
    if (!frames)
        return NULL;
    g_autoptr(GPtrArray) stacks = g_ptr_array_new(), path = g_ptr_array_new();
    for (PmListReader list = pm_list_read(json_object_get(document, "stacks"));
         pm_list_has_more(&list);) {
        guint64 complete = 0;
        if (!read_path(&list, frames, path, &complete, error))
            return NULL;
        g_ptr_array_add(stacks, (void *)pm_pool_stack(pool, path, complete != 0));
    }
    return g_steal_pointer(&stacks);
}
