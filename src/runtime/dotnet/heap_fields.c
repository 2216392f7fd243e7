/* What is in a managed object: its fields, elements or text. */
#include "base/log.h"
#include "runtime/dotnet/dac_protocol.h"
#include "runtime/dotnet/element_types.h"
#include "runtime/dotnet/heap.h"

enum {
    WORD = sizeof(guint64),
    TEXT_OFFSET = 12,
    BOUNDS_OFFSET = 16,
    PREVIEW_CHARACTERS = 256,
    SHOWN_CHARACTERS = 65536,
    SHOWN_ELEMENTS = 100,
    MAX_RANK = 32,
};

typedef struct {
    const PmDotnetHeap *heap;
    const PmObject *object;
    const guint8 *bytes;
    PmDotnetType *type;
    guint64 length;
    guint64 start, rank; /* these and `fields` are set by learn_fields */
    const json_t *fields;
} View;

static guint64 number_of(const json_t *object, const char *key)
{
    return (guint64)json_integer_value(json_object_get(object, key));
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "?";
}

static View view_of(const PmGraph *graph, guint object)
{
    View view = {(const PmDotnetHeap *)graph, pm_graph_object(graph, object)};
    view.bytes = pm_dotnet_bytes(view.heap, object, &view.type);
    view.length = (guint32)pm_word_at(view.bytes + PM_DOTNET_LENGTH_OFFSET);
    return view;
}

static void learn_fields(View *view)
{
    PmDotnetType *type = view->type;
    if (!type->fields && pm_dotnet_dac_is_alive(view->heap->dac)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_t) question =
            json_pack("{ss sI}", "ask", "fields", "object", (json_int_t)view->object->address);
        if (!(type->fields = pm_dotnet_dac_ask(view->heap->dac, question, &error))) {
            pm_log("%s; fields are left out", error->message);
            type->fields = json_object();
        }
    }
    view->fields = json_object_get(type->fields, "fields");
    if (json_array_size(view->fields) > PM_WIRE_MAX_FIELDS)
        view->fields = NULL;
    view->start = number_of(type->fields, "start");
    view->rank = MIN(number_of(type->fields, "rank"), MAX_RANK);
}

/* FALSE for what is not within the object. */
static gboolean read_value(const View *view, guint64 offset, void *value, gsize size)
{
    guint64 end = view->object->size - WORD;
    if (offset > end || size > end - offset)
        return FALSE;
    memcpy(value, view->bytes + offset, size);
    return TRUE;
}

/* Such as "[3]", "[1,2]" or "[3].key". Indexes count from 0. */
static char *name_element(const View *view, guint64 index, const json_t *field)
{
    GString *name = g_string_new("]");
    for (guint64 dimension = view->rank; dimension > 1; dimension--) {
        guint32 extent = 0;
        read_value(view, BOUNDS_OFFSET + (dimension - 1) * sizeof extent, &extent, sizeof extent);
        g_autofree char *part = g_strdup_printf(",%lu", index % MAX(extent, 1));
        g_string_prepend(name, part);
        index /= MAX(extent, 1);
    }
    g_autofree char *rest = g_string_free(name, FALSE);
    const char *inner = text_of(field, "name");
    return g_strdup_printf("[%lu%s%s%s", index, rest, *inner ? "." : "", inner);
}

char *pm_dotnet_name_reference(const PmGraph *graph, guint object, guint64 offset)
{
    View view = view_of(graph, object);
    if (offset == 0)
        return g_strdup(g_hash_table_contains(view.heap->dependents, GUINT_TO_POINTER(object))
                            ? "(dependent handle)"
                            : "(its type)");
    learn_fields(&view);
    guint64 stride = view.type->element_size, within = offset - view.start;
    for (gsize i = 0; i < json_array_size(view.fields); i++) {
        const json_t *field = json_array_get(view.fields, i);
        if (number_of(field, "offset") == (stride ? within % stride : within))
            return stride ? name_element(&view, within / stride, field)
                          : g_strdup(text_of(field, "name"));
    }
    return NULL;
}

/* A NUL, or half a surrogate pair, becomes U+FFFD. */
static json_t *string_text(const View *view, guint64 limit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint64 i = 0; i < MIN(view->length, limit); i++) {
        gunichar2 pair[2] = {0};
        read_value(view, TEXT_OFFSET + i * sizeof *pair, pair, sizeof pair);
        gunichar character = pair[0];
        if (pair[0] >> 10 == 0xd800 >> 10 && pair[1] >> 10 == 0xdc00 >> 10) {
            character = 0x10000 + ((pair[0] & 0x3ffU) << 10) + (pair[1] & 0x3ffU);
            i++;
        }
        g_string_append_unichar(text,
                                character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return json_string(text->str);
}

/* With the fewest digits that give the same number back. */
static json_t *real_text(double value, gboolean is_single)
{
    char text[32];
    for (int digits = is_single ? 6 : 15; digits <= 17; digits++) {
        g_snprintf(text, sizeof text, "%.*g", digits, value);
        double back = g_ascii_strtod(text, NULL);
        if (is_single ? (float)back == (float)value : back == value)
            break;
    }
    return json_string(text);
}

static json_t *primitive_text(const View *view, guint64 element, guint64 offset)
{
    static const guint8 sizes[] = {[PM_ELEMENT_BOOLEAN] = 1, 2, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
    guint size = element < G_N_ELEMENTS(sizes) ? sizes[element] : WORD, unused = 64 - 8 * size;
    union {
        guint64 bits;
        float single;
        double real;
    } value = {0};
    if (size == 0 || element == PM_ELEMENT_STRUCT || !read_value(view, offset, &value, size))
        return json_string("?");
    switch (element) {
    case PM_ELEMENT_BOOLEAN:
        return json_string(value.bits ? "true" : "false");
    case PM_ELEMENT_CHAR:
        return value.bits < 128 && g_ascii_isprint(value.bits)
                   ? json_sprintf("'%c'", (int)value.bits)
                   : json_sprintf("U+%04lX", value.bits);
    case PM_ELEMENT_I1:
    case PM_ELEMENT_I2:
    case PM_ELEMENT_I4:
    case PM_ELEMENT_I8:
        return json_sprintf("%ld", (gint64)(value.bits << unused) >> unused);
    case PM_ELEMENT_R4:
        return real_text(value.single, TRUE);
    case PM_ELEMENT_R8:
        return real_text(value.real, FALSE);
    default:
        if (pm_dotnet_element_is_reference((guint)element) && value.bits == 0)
            return json_string("null");
        return json_sprintf(element < PM_ELEMENT_STRING ? "%lu" : "0x%lx", value.bits);
    }
}

static gboolean is_string(const PmGraph *graph, guint object)
{
    return g_str_equal(pm_graph_type_of(graph, object), "System.String");
}

/* A reference has the type of what it refers to, which says more than the declared one. */
static json_t *member_to_json(const View *view, const json_t *field, const char *name, guint64 base)
{
    const PmGraph *graph = &view->heap->graph;
    guint64 element = number_of(field, "element"), offset = base + number_of(field, "offset");
    json_t *member =
        json_pack("{ss sI ss so}", "name", name, "offset", (json_int_t)offset, "type",
                  text_of(field, "type"), "value", primitive_text(view, element, offset));
    guint64 address = 0;
    if (!pm_dotnet_element_is_reference((guint)element) ||
        !read_value(view, offset, &address, WORD) || address == 0)
        return member;
    json_object_set_new(member, "address", json_sprintf("0x%lx", address));
    guint target = pm_dotnet_object_at(graph, address);
    if (target == PM_NO_OBJECT)
        return member;
    json_object_set_new(member, "type", json_string(pm_graph_type_of(graph, target)));
    if (is_string(graph, target)) {
        View string = view_of(graph, target);
        g_autoptr(json_t) text = string_text(&string, PREVIEW_CHARACTERS);
        json_object_set_new(member, "value",
                            json_sprintf("\"%s\"%s", json_string_value(text),
                                         string.length > PREVIEW_CHARACTERS ? "..." : ""));
    }
    return member;
}

static json_t *fields_to_json(const View *view)
{
    json_t *list = json_array();
    for (gsize i = 0; i < json_array_size(view->fields); i++) {
        const json_t *field = json_array_get(view->fields, i);
        json_t *member = member_to_json(view, field, text_of(field, "name"), view->start);
        json_object_set_new(member, "class", json_string(text_of(field, "class")));
        json_array_append_new(list, member);
    }
    return list;
}

static json_t *elements_to_json(const View *view)
{
    json_t *list = json_array();
    for (guint64 index = 0; index < MIN(view->length, SHOWN_ELEMENTS); index++) {
        for (gsize i = 0; i < json_array_size(view->fields); i++) {
            const json_t *field = json_array_get(view->fields, i);
            g_autofree char *name = name_element(view, index, field);
            json_array_append_new(
                list,
                member_to_json(view, field, name, view->start + index * view->type->element_size));
        }
    }
    return list;
}

json_t *pm_dotnet_describe(const PmGraph *graph, guint object, gboolean is_whole)
{
    static const char *const generations[] = {"0", "1", "2", "large", "pinned", "frozen"};
    View view = view_of(graph, object);
    json_t *result = json_object();
    if (view.type->element_size != 0)
        json_object_set_new(result, "length", json_integer((json_int_t)view.length));
    if (is_string(graph, object))
        json_object_set_new(result, "text",
                            string_text(&view, is_whole ? SHOWN_CHARACTERS : PREVIEW_CHARACTERS));
    if (!is_whole)
        return result;
    const PmSegment *segment = pm_ranges_find(view.heap->layout.segments, view.object->address);
    json_object_set_new(result, "generation", json_string(generations[segment->generation]));
    if (is_string(graph, object))
        return result;
    learn_fields(&view);
    if (view.type->element_size != 0)
        json_object_set_new(result, "elements", elements_to_json(&view));
    else
        json_object_set_new(result, "fields", fields_to_json(&view));
    return result;
}
