/* Types and their fields. */
#include "base/error.h"
#include "runtime/dotnet/dac_protocol.h"
#include "runtime/dotnet/element_types.h"
#include "runtime/dotnet/sandbox/heap_sos.h"

enum { MAX_DEPTH = 64, METADATA_NAME_OF_TOKEN = 45, OBJECT_IS_ARRAY = 3 };

typedef struct {
    guint16 instance; /* with the inherited ones */
    guint16 statics;  /* with the thread statics */
    guint16 thread_statics;
    guint64 first;
    guint16 unused[2];
} FieldCounts;

typedef struct {
    guint64 type;
    guint32 kind;
    guint64 size, element_type;
    guint32 element, rank;
    guint64 length, element_size, data, bounds, lower_bounds, wrappers[2];
} Object;

GArray *pm_dotnet_sos_fields(PmDacSession *session, guint64 type)
{
    GArray *fields = g_array_new(FALSE, FALSE, sizeof(PmSosField));
    PmSosType data = {0};
    FieldCounts own = {0}, inherited = {0};
    /* .NET 8 crashes when asked for the fields of free space. */
    if (PM_COM_CALL(session->sos, PM_SOS_TYPE, type, &data) < 0 || data.is_free ||
        PM_COM_CALL(session->sos, PM_SOS_TYPE_FIELDS, type, &own) < 0 ||
        (data.parent && PM_COM_CALL(session->sos, PM_SOS_TYPE_FIELDS, data.parent, &inherited) < 0))
        return fields;
    PmSosField field = {.next = own.first};
    for (int left = own.instance - inherited.instance + own.statics;
         left > 0 && PM_COM_CALL(session->sos, PM_SOS_FIELD, field.next, &field) >= 0; left--)
        g_array_append_val(fields, field);
    return fields;
}

char *pm_dotnet_sos_field_name(PmDacSession *session, guint64 module, const PmSosField *field)
{
    static const PmGuid import = {
        0x7dac8207, 0xd3ae, 0x4c75, {0x9b, 0x67, 0x92, 0x80, 0x1a, 0x49, 0x7d, 0x44}};
    /* Opening a module's metadata copies all of it, so the last one stays open. */
    static guint64 open_module;
    static void *metadata;
    void *object = NULL;
    if (module != open_module) {
        if (metadata)
            PM_COM_CALL(metadata, PM_COM_RELEASE);
        PM_COM_CALL(session->sos, PM_SOS_MODULE_OBJECT, module, &object);
        metadata = object ? pm_dotnet_com_query(object, &import) : NULL;
        open_module = module;
    }
    if (object)
        PM_COM_CALL(object, PM_COM_RELEASE);
    const char *name = NULL;
    if (metadata && PM_COM_CALL(metadata, METADATA_NAME_OF_TOKEN, field->token, &name) >= 0 && name)
        return g_utf8_make_valid(name, -1);
    return g_strdup_printf("[field 0x%x]", field->token);
}

gboolean pm_dotnet_sos_may_unload(const PmDacSession *session, guint64 type, guint64 *keeper)
{
    static const PmGuid sos6 = {
        0x11206399, 0x4b66, 0x4edb, {0x98, 0xea, 0x85, 0x65, 0x4e, 0x59, 0xad, 0x45}};
    enum { COLLECTIBLE_DATA = 3 };
    struct {
        guint64 handle;
        gint32 is_collectible;
    } data = {0};
    void *sos = pm_dotnet_com_query(session->sos, &sos6);
    PmResult result = sos ? PM_COM_CALL(sos, COLLECTIBLE_DATA, type, &data) : -1;
    if (sos)
        PM_COM_CALL(sos, PM_COM_RELEASE);
    *keeper = data.is_collectible ? data.handle : 0;
    return result < 0 || data.is_collectible;
}

json_t *pm_dotnet_sos_answer_type(PmDacSession *session, json_t *question, GError **error)
{
    guint64 type = pm_dotnet_sos_argument(question, "type");
    PmSosType data = {0};
    if (PM_COM_CALL(session->sos, PM_SOS_TYPE, type, &data) < 0) {
        pm_fail(error, PM_ERROR_UNAVAILABLE, "an object was half made, or is damaged");
        return NULL;
    }
    g_autofree char *name = pm_dotnet_com_name(session->sos, PM_SOS_TYPE_NAME, type);
    guint64 keeper = 0;
    if (!data.is_free)
        pm_dotnet_sos_may_unload(session, type, &keeper);
    return json_pack("{so sb sb sI}", "name",
                     name ? json_string(name) : json_sprintf("[type 0x%lx]", type), "is_free",
                     data.is_free, "has_references", data.has_references, "keeper",
                     (json_int_t)keeper);
}

static json_t *name_type(PmDacSession *session, guint64 type)
{
    g_autofree char *name = type ? pm_dotnet_com_name(session->sos, PM_SOS_TYPE_NAME, type) : NULL;
    return json_string(name ? name : "?");
}

/* Where a struct lies in the object, and under what name. */
typedef struct {
    const char *prefix;
    guint64 declarer; /* 0 at the top */
    guint offset, depth;
} Place;

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static void flatten(PmDacSession *session, guint64 type, Place place, json_t *out)
{
    PmSosType data = {0};
    if (place.depth++ > MAX_DEPTH || PM_COM_CALL(session->sos, PM_SOS_TYPE, type, &data) < 0)
        return;
    if (data.parent)
        flatten(session, data.parent, place, out);
    g_autoptr(GArray) fields = pm_dotnet_sos_fields(session, type);
    guint64 declarer = place.declarer ? place.declarer : type;
    for (guint i = 0; i < fields->len && json_array_size(out) < PM_WIRE_MAX_FIELDS; i++) {
        const PmSosField *field = &g_array_index(fields, PmSosField, i);
        if (field->is_static || field->is_thread_static)
            continue;
        g_autofree char *own = pm_dotnet_sos_field_name(session, data.module, field);
        g_autofree char *name = g_strconcat(place.prefix, *place.prefix ? "." : "", own, NULL);
        Place inner = {name, declarer, place.offset + field->offset, place.depth};
        gsize before = json_array_size(out);
        if (field->element == PM_ELEMENT_STRUCT && field->type)
            flatten(session, field->type, inner, out);
        if (json_array_size(out) == before)
            json_array_append_new(out, json_pack("{ss so so si si}", "name", name, "class",
                                                 name_type(session, declarer), "type",
                                                 name_type(session, field->type), "element",
                                                 field->element, "offset", inner.offset));
    }
}

json_t *pm_dotnet_sos_answer_fields(PmDacSession *session, json_t *question, GError **error)
{
    guint64 address = pm_dotnet_sos_argument(question, "object");
    Object object = {0};
    if (PM_COM_CALL(session->sos, PM_SOS_OBJECT, address, &object) < 0) {
        pm_fail(error, PM_ERROR_FAILED, "the object at 0x%lx cannot be read", address);
        return NULL;
    }
    json_t *fields = json_array();
    gboolean is_array = object.kind == OBJECT_IS_ARRAY;
    if (!is_array || object.element == PM_ELEMENT_STRUCT)
        flatten(session, is_array ? object.element_type : object.type, (Place){""}, fields);
    if (is_array && json_array_size(fields) == 0)
        json_array_append_new(fields, json_pack("{ss so si si}", "name", "", "type",
                                                name_type(session, object.element_type), "element",
                                                object.element, "offset", 0));
    return json_pack("{si sI so}", "rank", is_array ? object.rank : 0, "start",
                     (json_int_t)(is_array ? object.data - address : sizeof address), "fields",
                     fields);
}
