/* What the questions use of ISOSDacInterface: see sospriv.idl and dacprivate.h in .NET. */
#pragma once

#include "runtime/dotnet/sandbox/question.h"

enum {
    PM_SOS_THREAD_STORE = 3,
    PM_SOS_DOMAINS = 5,
    PM_SOS_ASSEMBLIES = 9,
    PM_SOS_MODULE_OBJECT = 12,
    PM_SOS_MODULE = 13,
    PM_SOS_VISIT_TYPES = 14,
    PM_SOS_ASSEMBLY_MODULES = 15,
    PM_SOS_THREAD = 17,
    PM_SOS_STACK_LIMITS = 19,
    PM_SOS_METHOD = 20,
    PM_SOS_METHOD_AT = 21,
    PM_SOS_METHOD_NAME = 22,
    PM_SOS_FRAME_METHOD = 23,
    PM_SOS_CODE_HEADER = 26,
    PM_SOS_OBJECT = 33,
    PM_SOS_TYPE_NAME = 36,
    PM_SOS_TYPE = 37,
    PM_SOS_TYPE_FIELDS = 39,
    PM_SOS_FIELD = 42,
    PM_SOS_MODULE_STATICS = 57,
    PM_SOS_MODULE_THREAD_STATICS = 58,
    PM_SOS_HANDLES = 61,
    PM_SOS_STACK_REFERENCES = 79,
};

typedef struct {
    gint32 is_free;
    guint64 module, canonical, parent;
    guint16 counts[4];
    guint32 base_size, component_size, token, attributes;
    gint32 is_shared, has_dynamic_statics, has_references;
} PmSosType;

typedef struct {
    guint32 element, signature_element;
    guint64 type, module;
    guint32 type_token, token;
    guint64 owner;
    guint32 offset;
    gint32 is_thread_static, is_context_static, is_static;
    guint64 next;
} PmSosField;

typedef struct {
    guint32 id, tid, state, is_cooperative;
    guint64 allocation_start, allocation_limit, context, domain, frame;
    guint32 lock_count;
    guint64 nested_exception, teb, fiber, last_thrown, next;
} PmSosThread;

/* The PmSosField that a type declares itself, static ones too. */
GArray *pm_dotnet_sos_fields(PmDacSession *session, guint64 type);

char *pm_dotnet_sos_field_name(PmDacSession *session, guint64 module, const PmSosField *field);

/* TRUE also if the library cannot tell. `*keeper` is the handle that keeps the type loaded, or 0.
 */
gboolean pm_dotnet_sos_may_unload(const PmDacSession *session, guint64 type, guint64 *keeper);

/* The addresses of the runtime's threads. NULL if the list is broken. */
GArray *pm_dotnet_sos_threads(PmDacSession *session, GError **error);

static inline guint64 pm_dotnet_sos_argument(const json_t *question, const char *name)
{
    return (guint64)json_integer_value(json_object_get(question, name));
}
