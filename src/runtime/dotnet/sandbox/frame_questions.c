/* Questions about managed code. */
#include "runtime/dotnet/sandbox/heap_sos.h"

#include <string.h>

enum { WORD = 8, METHOD_WORDS = 2, DYNAMIC_METHOD_WORDS = 12, MAX_VALIDATOR_BYTES = 256 };

/* DacpCodeHeaderData. */
typedef struct {
    guint64 gc_info;
    guint32 kind;
    guint64 method, start;
    guint32 size;
    guint64 cold_start;
    guint32 cold_size, hot_size;
} CodeHeader;

/* DacpMethodDescData. */
typedef struct {
    guint32 has_code, is_dynamic;
    guint16 slot;
    guint64 code, code_slot, method, type;
    guint64 rest[32];
} MethodData;

/* The bytes come from the pages that the library has just read, so they are of the same time. */
static void add_validator(const PmDacSession *session, json_t *validators, guint64 address,
                          gsize size)
{
    guint8 bytes[MAX_VALIDATOR_BYTES];
    size = session->memory->read(session->memory, address, bytes, MIN(size, sizeof bytes));
    g_autofree char *text = g_base64_encode(bytes, size);
    json_array_append_new(validators, json_pack("[Is]", (json_int_t)address, text));
}

/* A dynamic method's record is used again for the next one, and points at its name. */
static gboolean add_name_validator(const PmDacSession *session, json_t *validators, guint64 method,
                                   const char *name)
{
    const char *dot = name ? strchr(name, '.') : NULL;
    for (guint64 at = method; dot && at < method + DYNAMIC_METHOD_WORDS * sizeof at; at += WORD) {
        guint64 pointer = 0;
        char text[MAX_VALIDATOR_BYTES] = "";
        pm_memory_read(session->memory, at, &pointer, sizeof pointer);
        session->memory->read(session->memory, pointer, text, sizeof text - 1);
        if (*text && g_str_has_prefix(dot + 1, text) && dot[1 + strlen(text)] == '(') {
            add_validator(session, validators, at, WORD);
            add_validator(session, validators, pointer, strlen(text) + 1);
            return TRUE;
        }
    }
    return FALSE;
}

/* NULL unless the library can be sure. */
static json_t *describe(const PmDacSession *session, guint64 address)
{
    /* The library has nothing stale of code that it has never met. */
    static GHashTable *met;
    if (!met)
        met = g_hash_table_new(NULL, NULL);
    CodeHeader code = {0};
    MethodData data = {0};
    if (PM_COM_CALL(session->sos, PM_SOS_CODE_HEADER, address, &code) < 0 || code.method == 0)
        return NULL;
    gboolean is_new = g_hash_table_add(met, GSIZE_TO_POINTER(code.start));
    if (address - code.start >= code.size ||
        PM_COM_CALL(session->sos, PM_SOS_METHOD, code.method, 0, &data, 0, NULL, NULL) < 0)
        return NULL;
    guint64 keeper;
    gboolean may_unload = pm_dotnet_sos_may_unload(session, data.type, &keeper);
    if (session->is_stale && (!is_new || data.is_dynamic || may_unload))
        return NULL;
    g_autofree char *name = pm_dotnet_com_name(session->sos, PM_SOS_METHOD_NAME, code.method);
    g_autofree char *type = pm_dotnet_com_name(session->sos, PM_SOS_TYPE_NAME, data.type);
    if (!name && session->is_stale)
        return NULL;
    json_t *validators = json_array();
    if (!may_unload &&
        (!data.is_dynamic || add_name_validator(session, validators, code.method, name))) {
        /* The word before compiled code leads to its method. */
        add_validator(session, validators, code.start - WORD, WORD + (gsize)code.size);
        add_validator(session, validators, code.method, METHOD_WORDS * sizeof(guint64));
    }
    return json_pack("{ss? ss? sI sI so}", "method", name, "type", type, "start",
                     (json_int_t)code.start, "size", (json_int_t)code.size, "validators",
                     validators);
}

/* Once freshened, the library reads megabytes of metadata again. So that is the second resort. */
json_t *pm_dotnet_sos_answer_code(PmDacSession *session, json_t *question,
                                  GError **error G_GNUC_UNUSED)
{
    guint64 address = pm_dotnet_sos_argument(question, "address");
    json_t *answer = describe(session, address);
    if (!answer && session->is_stale) {
        pm_dotnet_dac_session_freshen(session);
        answer = describe(session, address);
    }
    return answer ? answer : json_object();
}
