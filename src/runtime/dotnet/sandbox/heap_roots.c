/* Threads, what their stacks refer to, and handles. */
#include "base/error.h"
#include "runtime/dotnet/sandbox/heap_sos.h"

enum { MAX_THREADS = 1 << 20, BATCH = 256, ENUM_NEXT = 6, ENUM_ERRORS = 7, SOURCE_IS_CODE = 0 };

typedef struct {
    gint32 is_in_register, register_number, offset;
    guint64 slot, object;
    guint32 flags, source_kind;
    guint64 source, sp;
} Reference;

typedef struct {
    guint64 domain, slot, dependent;
    guint32 kind;
    gint32 is_strong;
    guint32 unused[3];
} Handle;

GArray *pm_dotnet_sos_threads(PmDacSession *session, GError **error)
{
    struct {
        gint32 counts[5];
        guint64 first, finalizer, collecting;
        guint32 hosting;
    } store = {0};
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(guint64));
    gboolean is_sound = PM_COM_CALL(session->sos, PM_SOS_THREAD_STORE, &store) >= 0;
    for (PmSosThread thread = {.next = store.first}; is_sound && thread.next != 0;) {
        g_array_append_val(threads, thread.next);
        is_sound = threads->len < MAX_THREADS &&
                   PM_COM_CALL(session->sos, PM_SOS_THREAD, thread.next, &thread) >= 0;
    }
    if (is_sound)
        return g_steal_pointer(&threads);
    pm_fail(error, PM_ERROR_UNAVAILABLE, "the list of threads was being changed, or is damaged");
    return NULL;
}

static void add_context(json_t *contexts, guint64 start, guint64 limit)
{
    if (start != 0)
        json_array_append_new(contexts, json_pack("[II]", (json_int_t)start, (json_int_t)limit));
}

json_t *pm_dotnet_sos_answer_threads(PmDacSession *session, json_t *question G_GNUC_UNUSED,
                                     GError **error)
{
    static const PmGuid sos12 = {
        0x1b93bacc, 0x8ca4, 0x432d, {0x94, 0x3a, 0x3e, 0x6e, 0x7e, 0xc0, 0xb0, 0xa3}};
    enum { SHARED_CONTEXT = 3 };
    g_autoptr(GArray) addresses = pm_dotnet_sos_threads(session, error);
    if (!addresses)
        return NULL;
    json_t *contexts = json_array(), *threads = json_array();
    void *sos = pm_dotnet_com_query(session->sos, &sos12);
    guint64 start = 0, limit = 0;
    if (sos && PM_COM_CALL(sos, SHARED_CONTEXT, &start, &limit) >= 0)
        add_context(contexts, start, limit);
    for (guint i = 0; i < addresses->len; i++) {
        guint64 address = g_array_index(addresses, guint64, i);
        PmSosThread thread = {0};
        PM_COM_CALL(session->sos, PM_SOS_THREAD, address, &thread);
        add_context(contexts, thread.allocation_start, thread.allocation_limit);
        guint64 base = 0, end = 0, frame = 0;
        PM_COM_CALL(session->sos, PM_SOS_STACK_LIMITS, address, &base, &end, &frame);
        json_array_append_new(threads,
                              json_pack("{sI si s[II] sb}", "address", (json_int_t)address, "tid",
                                        thread.tid, "stack", (json_int_t)MIN(base, end),
                                        (json_int_t)MAX(base, end), "is_cooperative",
                                        thread.is_cooperative));
    }
    return json_pack("{so so}", "contexts", contexts, "threads", threads);
}

static json_t *reference_to_json(PmDacSession *session, const Reference *reference)
{
    guint64 method = 0;
    PM_COM_CALL(session->sos,
                reference->source_kind == SOURCE_IS_CODE ? PM_SOS_METHOD_AT : PM_SOS_FRAME_METHOD,
                reference->source, &method);
    g_autofree char *name =
        method ? pm_dotnet_com_name(session->sos, PM_SOS_METHOD_NAME, method) : NULL;
    return json_pack("[IIs]", (json_int_t)(reference->slot ? reference->slot : reference->sp),
                     (json_int_t)reference->object, name ? name : "the runtime");
}

static gboolean has_errors(void *references)
{
    void *errors = NULL;
    guint64 first[3];
    guint32 count = 0;
    if (PM_COM_CALL(references, ENUM_ERRORS, &errors) < 0 || !errors)
        return FALSE;
    PM_COM_CALL(errors, ENUM_NEXT, 1, first, &count);
    PM_COM_CALL(errors, PM_COM_RELEASE);
    return count > 0;
}

json_t *pm_dotnet_sos_answer_stack(PmDacSession *session, json_t *question,
                                   GError **error G_GNUC_UNUSED)
{
    json_t *list = json_array();
    void *references = NULL;
    PmResult result = PM_COM_CALL(session->sos, PM_SOS_STACK_REFERENCES,
                                  pm_dotnet_sos_argument(question, "tid"), &references);
    for (guint32 count = BATCH; result >= 0 && references && count == BATCH;) {
        Reference batch[BATCH];
        count = 0;
        result = PM_COM_CALL(references, ENUM_NEXT, BATCH, batch, &count);
        for (guint i = 0; result >= 0 && i < count; i++)
            if (batch[i].object != 0)
                json_array_append_new(list, reference_to_json(session, &batch[i]));
    }
    gboolean is_whole = result >= 0 && references && !has_errors(references);
    if (references)
        PM_COM_CALL(references, PM_COM_RELEASE);
    return json_pack("{sb so}", "is_whole", is_whole, "references", list);
}

json_t *pm_dotnet_sos_answer_handles(PmDacSession *session, json_t *question G_GNUC_UNUSED,
                                     GError **error)
{
    g_autoptr(json_t) list = json_array();
    void *handles = NULL;
    PmResult result = PM_COM_CALL(session->sos, PM_SOS_HANDLES, &handles);
    for (guint32 count = BATCH; result >= 0 && count == BATCH;) {
        Handle batch[BATCH];
        count = 0;
        result = PM_COM_CALL(handles, ENUM_NEXT, BATCH, batch, &count);
        for (const Handle *at = batch; result >= 0 && at < batch + count; at++)
            if (at->is_strong || at->dependent != 0)
                json_array_append_new(list, json_pack("[iIbI]", at->kind, (json_int_t)at->slot,
                                                      at->is_strong, (json_int_t)at->dependent));
    }
    if (handles)
        PM_COM_CALL(handles, PM_COM_RELEASE);
    if (result >= 0)
        return json_pack("{sO}", "handles", list);
    pm_fail(error, PM_ERROR_UNAVAILABLE, "the table of handles was being changed, or is damaged");
    return NULL;
}
