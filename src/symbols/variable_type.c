#include "symbols/variables.h"

#include "symbols/dwarf_scopes.h"

#include <dwarf.h>

enum { MAX_NESTING = 32 };

typedef struct {
    const PmVariable *variable;
    const char *last_name;
    Dwarf_Die type;
    gboolean has_type;
} Search;

/* Without typedefs and qualifiers. */
static gboolean type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
           dwarf_peel_type(type, type) == 0;
}

static Dwarf_Word encoding_of(Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    Dwarf_Word encoding = 0;
    dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding);
    return encoding;
}

static PmValueKind integer_kind(Dwarf_Die *type)
{
    switch (encoding_of(type)) {
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return PM_VALUE_SIGNED;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_boolean:
        return PM_VALUE_UNSIGNED;
    default:
        return PM_VALUE_UNKNOWN;
    }
}

static gboolean is_of_characters(Dwarf_Die *type)
{
    Dwarf_Die element;
    return type_of(type, &element) && dwarf_tag(&element) == DW_TAG_base_type &&
           dwarf_bytesize(&element) == 1 && encoding_of(&element) != DW_ATE_boolean;
}

/* std::atomic<T> is laid out as T. For a pointer, its parameter is in the name of the class. */
static gboolean unwrap_atomic(Dwarf_Die *type)
{
    Dwarf_Die child;
    for (int end = dwarf_child(type, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return type_of(&child, type);
    return FALSE;
}

static PmValueKind kind_of(Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    if (name && g_str_has_prefix(name, "basic_string<char,"))
        return PM_VALUE_STRING;
    if (name && g_str_has_prefix(name, "atomic<") && !unwrap_atomic(type))
        return PM_VALUE_UNKNOWN;
    Dwarf_Die underlying;
    switch (dwarf_tag(type)) {
    case DW_TAG_base_type:
        return integer_kind(type);
    case DW_TAG_enumeration_type:
        return type_of(type, &underlying) ? integer_kind(&underlying) : PM_VALUE_SIGNED;
    case DW_TAG_array_type:
        return is_of_characters(type) ? PM_VALUE_CHARS : PM_VALUE_UNKNOWN;
    case DW_TAG_pointer_type:
        return is_of_characters(type) ? PM_VALUE_POINTER : PM_VALUE_UNKNOWN;
    default:
        return PM_VALUE_UNKNOWN;
    }
}

/* An address, or a thread-local's offset, is the operand of the first operation. */
static gboolean find_location(Dwarf_Die *die, Dwarf_Addr *location)
{
    Dwarf_Attribute attribute, indexed;
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &attribute), &operations, &count) != 0 ||
        count == 0)
        return FALSE;
    *location = operations->number;
    return operations->atom != DW_OP_addrx ||
           (dwarf_getlocation_attr(&attribute, operations, &indexed) == 0 &&
            dwarf_formaddr(&indexed, location) == 0);
}

/* Returns whether this is its definition. A declaration serves if there is none. */
static gboolean consider(Search *search, Dwarf_Die *die)
{
    if (g_strcmp0(pm_dwarf_text(die, DW_AT_name), search->last_name) != 0)
        return FALSE;
    const char *linkage_name = pm_dwarf_text(die, DW_AT_linkage_name);
    Dwarf_Addr location;
    gboolean is_defined = find_location(die, &location);
    /* For AArch64, compilers give no thread-local a location. */
    gboolean matches = is_defined ? location == search->variable->value
                                  : (dwarf_hasattr_integrate(die, DW_AT_external) ||
                                     search->variable->is_thread_local) &&
                                        g_str_equal(linkage_name ? linkage_name : search->last_name,
                                                    search->variable->symbol);
    Dwarf_Die type;
    if (!matches || !type_of(die, &type))
        return FALSE;
    search->type = type;
    search->has_type = TRUE;
    return is_defined;
}

static gboolean search_unit(Search *search, Dwarf_Die *unit)
{
    Dwarf_Die path[MAX_NESTING];
    for (int depth = dwarf_child(unit, path) == 0 ? 0 : -1; depth >= 0;) {
        int tag = dwarf_tag(&path[depth]);
        if (tag == DW_TAG_variable && consider(search, &path[depth]))
            return TRUE;
        if (tag == DW_TAG_namespace && depth + 1 < MAX_NESTING &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0)
            depth++;
        else
            while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    }
    return FALSE;
}

typedef struct {
    gboolean is_described;
    PmValueType type;
} Answer;

static void find_type(Dwarf *dwarf, const void *data, void *answer)
{
    const PmVariable *variable = data;
    g_autofree char *name = pm_variable_name(variable->symbol);
    Search search = {variable, pm_variable_last_name(name)};
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (search_unit(&search, &unit))
            break;
    if (!search.has_type)
        return;
    /* A type may be declared only; and a sanitizer may count its padding in the symbol's size. */
    Dwarf_Word size;
    if (dwarf_aggregate_size(&search.type, &size) != 0 || size == 0)
        size = variable->size;
    *(Answer *)answer = (Answer){TRUE, {kind_of(&search.type), (guint)MIN(size, G_MAXUINT)}};
}

gboolean pm_variable_type(const PmBinary *binary, const PmVariable *variable, PmValueType *type)
{
    g_autofree char *question =
        g_strdup_printf("type of %s at %" G_GUINT64_FORMAT, variable->symbol, variable->value);
    Answer answer;
    pm_debug_info_ask(pm_binary_debug_info(binary), question, find_type, variable, &answer,
                      sizeof answer);
    if (answer.is_described)
        *type = answer.type;
    return answer.is_described;
}
