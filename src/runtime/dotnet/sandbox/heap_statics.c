/* Static fields that can hold objects. .NET 8 keeps them by module, and later versions by type. */
#include "runtime/dotnet/element_types.h"
#include "runtime/dotnet/sandbox/heap_sos.h"

enum { MAX_ASSEMBLIES = 1 << 16, TYPE_STATICS = 3, TYPE_THREAD_STATICS = 4 };

typedef struct {
    PmDacSession *session;
    void *by_type; /* ISOSDacInterface14, or NULL */
    GArray *threads;
    GHashTable *seen;
    json_t *list;
} Search;

typedef struct {
    guint64 keys[2], classes, dynamic_classes, references, primitives;
} ModuleStatics;

/* `thread` is 0 for statics that all threads share. */
static guint64 base_of(const Search *search, guint64 type, const PmSosType *data, guint64 thread)
{
    void *sos = search->session->sos;
    ModuleStatics statics = {0};
    guint64 module[20] = {0}, *index = &module[G_N_ELEMENTS(module) - 1];
    if (search->by_type && thread)
        PM_COM_CALL(search->by_type, TYPE_THREAD_STATICS, type, thread, &statics.primitives,
                    &statics.references);
    else if (search->by_type)
        PM_COM_CALL(search->by_type, TYPE_STATICS, type, &statics.primitives, &statics.references);
    else if (data->has_dynamic_statics)
        return 0;
    else if (!thread)
        PM_COM_CALL(sos, PM_SOS_MODULE_STATICS, data->module, &statics);
    else if (PM_COM_CALL(sos, PM_SOS_MODULE, data->module, module) >= 0)
        PM_COM_CALL(sos, PM_SOS_MODULE_THREAD_STATICS, thread, *index, &statics);
    return statics.references;
}

/* A struct is kept in a box, unless it is constant data in the module's file. */
static gboolean holds_object(const PmMemory *memory, guint64 slot, const PmSosField *field)
{
    guint64 object = 0, type = 0;
    return pm_memory_read(memory, slot, &object, sizeof object) && object != 0 &&
           (field->element != PM_ELEMENT_STRUCT ||
            (pm_memory_read(memory, object, &type, sizeof type) && (type & ~7UL) == field->type));
}

static void add_static(Search *search, guint64 type, const PmSosType *data, const PmSosField *field,
                       guint64 thread)
{
    PmDacSession *session = search->session;
    guint64 base = base_of(search, type, data, thread), slot = base + field->offset;
    if (base == 0 || !holds_object(session->memory, slot, field))
        return;
    g_autofree char *class = pm_dotnet_com_name(session->sos, PM_SOS_TYPE_NAME, type);
    g_autofree char *name = pm_dotnet_sos_field_name(session, data->module, field);
    json_array_append_new(search->list, json_pack("[II s++]", (json_int_t)slot, (json_int_t)thread,
                                                  class ? class : "?", ".", name));
}

static void search_type(Search *search, guint64 type)
{
    PmSosType data = {0};
    if (!g_hash_table_add(search->seen, GSIZE_TO_POINTER(type)) ||
        PM_COM_CALL(search->session->sos, PM_SOS_TYPE, type, &data) < 0)
        return;
    g_autoptr(GArray) fields = pm_dotnet_sos_fields(search->session, type);
    for (guint i = 0; i < fields->len; i++) {
        const PmSosField *field = &g_array_index(fields, PmSosField, i);
        if (field->element != PM_ELEMENT_STRUCT && !pm_dotnet_element_is_reference(field->element))
            continue;
        if (field->is_static && !field->is_thread_static)
            add_static(search, type, &data, field, 0);
        for (guint k = 0; field->is_thread_static && k < search->threads->len; k++)
            add_static(search, type, &data, field, g_array_index(search->threads, guint64, k));
    }
}

static void note_type(guint32 index G_GNUC_UNUSED, guint64 type, void *types)
{
    g_array_append_val(types, type);
}

static GArray *list_types(void *sos)
{
    GArray *types = g_array_new(FALSE, FALSE, sizeof(guint64));
    g_autofree guint64 *assemblies = g_new0(guint64, MAX_ASSEMBLIES);
    guint64 domain = 0;
    guint32 count = 0, unused;
    PM_COM_CALL(sos, PM_SOS_DOMAINS, 1, &domain, &unused);
    PM_COM_CALL(sos, PM_SOS_ASSEMBLIES, domain, MAX_ASSEMBLIES, assemblies, &count);
    for (guint i = 0; i < MIN(count, MAX_ASSEMBLIES); i++) {
        guint64 module = 0;
        if (PM_COM_CALL(sos, PM_SOS_ASSEMBLY_MODULES, assemblies[i], 1, &module, &unused) >= 0)
            PM_COM_CALL(sos, PM_SOS_VISIT_TYPES, 0, module, note_type, types);
    }
    return types;
}

json_t *pm_dotnet_sos_answer_statics(PmDacSession *session, json_t *question, GError **error)
{
    static const PmGuid sos14 = {
        0x9aa22aca, 0x6dc6, 0x4a0c, {0xb4, 0xe0, 0x70, 0xd2, 0x41, 0x6b, 0x98, 0x37}};
    g_autoptr(GArray) threads = pm_dotnet_sos_threads(session, error);
    if (!threads)
        return NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) types = list_types(session->sos);
    Search search = {session, pm_dotnet_com_query(session->sos, &sos14), threads, seen,
                     json_array()};
    for (guint i = 0; i < types->len; i++)
        search_type(&search, g_array_index(types, guint64, i));
    const json_t *more = json_object_get(question, "types");
    for (gsize i = 0; i < json_array_size(more); i++)
        search_type(&search, (guint64)json_integer_value(json_array_get(more, i)));
    return json_pack("{so}", "statics", search.list);
}
