#include "symbols/cxx_names.h"

#include "profile/names.h"
#include "profile/stack.h"
#include "symbols/closures.h"
#include "symbols/gcc_spelling.h"

#include <dwarf.h>
#include <libiberty/demangle.h>
#include <string.h>

enum { MAX_NESTING = 128, MAX_STEPS = 20000, MAX_LIST = 256, MAX_HOPS = 32 };

typedef struct {
    PmScopes *scopes;
    GString *name;
    int nesting, steps; /* types can refer to each other in circles */
    /* In a generic lambda's signature: the type that its next `auto` stands for, and its number. */
    void *auto_type;
    guint auto_number;
} Speller;

static void append_type(Speller *speller, Dwarf_Die *type, const char *declarator);
static void append_qualified(Speller *speller, Dwarf_Die *die);

static gboolean enter(Speller *speller)
{
    if (speller->nesting >= MAX_NESTING || speller->steps++ >= MAX_STEPS ||
        speller->name->len > PM_MAX_NAME)
        return FALSE;
    speller->nesting++;
    return TRUE;
}

static void append(Speller *speller, const char *text)
{
    g_string_append_len(speller->name, text, (gssize)MIN(strlen(text), PM_MAX_NAME));
}

/* NULL, which is also how DWARF says void, if it has no such attribute. */
static Dwarf_Die *referred(Dwarf_Die *die, guint name, Dwarf_Die *result)
{
    Dwarf_Attribute attribute;
    return die ? dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), result) : NULL;
}

static gboolean is_qualifier(int tag)
{
    return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type;
}

/* Peels `*type` in place, but keeps the typedef that gives a structure its only name. */
static Dwarf_Die *unqualified(Dwarf_Die *type, gboolean *is_const)
{
    Dwarf_Die inner;
    for (int i = 0; type && i < MAX_HOPS; i++) {
        int tag = dwarf_tag(type);
        if (!is_qualifier(tag) && tag != DW_TAG_typedef)
            break;
        *is_const |= tag == DW_TAG_const_type;
        if (!referred(type, DW_AT_type, &inner))
            return NULL;
        if (tag == DW_TAG_typedef && dwarf_hasattr(&inner, DW_AT_linkage_name))
            break;
        *type = inner;
    }
    return type;
}

typedef gboolean (*Filter)(int tag);

static gboolean is_parameter(int tag)
{
    return tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters ||
           tag == DW_TAG_GNU_formal_parameter_pack;
}

static gboolean is_argument(int tag)
{
    return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
           tag == DW_TAG_GNU_template_template_param || tag == DW_TAG_GNU_template_parameter_pack;
}

static gboolean is_pack(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_GNU_formal_parameter_pack ||
           dwarf_tag(die) == DW_TAG_GNU_template_parameter_pack;
}

/* Adds the children that pass, with packs spread out. Returns whether the last is an empty pack. */
static gboolean list_children(Dwarf_Die *die, Filter filter, GArray *list)
{
    gboolean ends_empty = FALSE;
    const char *first = NULL;
    Dwarf_Die child, member;
    for (int end = dwarf_child(die, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (!filter(dwarf_tag(&child)) || list->len >= MAX_LIST)
            continue;
        /* GCC lists the template arguments of a generic lambda twice. */
        const char *name = dwarf_diename(&child);
        if (first && g_strcmp0(name, first) == 0)
            break;
        first = list->len == 0 && filter == is_argument ? name : first;
        guint before = list->len;
        if (!is_pack(&child))
            g_array_append_val(list, child);
        else
            for (int done = dwarf_child(&child, &member); !done;
                 done = dwarf_siblingof(&member, &member)) {
                if (list->len < MAX_LIST)
                    g_array_append_val(list, member);
            }
        ends_empty = list->len == before;
    }
    return ends_empty;
}

static GArray *children_of(Dwarf_Die *die, Filter filter)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    if (die->addr)
        list_children(die, filter, list);
    return list;
}

static void append_value(Speller *speller, Dwarf_Die *argument, Dwarf_Die *type)
{
    static const char *const integers[] = {
        "int", "unsigned int", "long", "unsigned long", "long long", "unsigned long long", NULL};
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(argument, DW_AT_const_value, &attribute), &value);
    GString *name = speller->name;
    gsize start = name->len;
    append_type(speller, type, "");
    g_autofree char *spelled = g_strdup(name->str + start);
    g_string_truncate(name, start);
    if (g_str_equal(spelled, "bool")) {
        append(speller, value ? "true" : "false");
        return;
    }
    if (!g_strv_contains(integers, spelled))
        g_string_append_printf(name, "(%s)", spelled);
    g_string_append_printf(name, *spelled == 'u' ? "%" G_GUINT64_FORMAT : "%" G_GINT64_FORMAT,
                           value);
}

static void append_argument(Speller *speller, Dwarf_Die *argument)
{
    Dwarf_Die type;
    if (dwarf_tag(argument) == DW_TAG_GNU_template_template_param)
        append(speller, pm_dwarf_text(argument, DW_AT_GNU_template_name) ?: "");
    else if (dwarf_tag(argument) == DW_TAG_template_value_parameter)
        append_value(speller, argument, referred(argument, DW_AT_type, &type));
    else
        append_type(speller, referred(argument, DW_AT_type, &type), "");
}

/* A pointer as an argument is only in the text. */
static gboolean are_spellable(const GArray *arguments)
{
    for (guint i = 0; i < arguments->len; i++) {
        Dwarf_Die *argument = &g_array_index(arguments, Dwarf_Die, i);
        if (dwarf_tag(argument) == DW_TAG_template_value_parameter &&
            !dwarf_hasattr(argument, DW_AT_const_value))
            return FALSE;
    }
    return TRUE;
}

/* GCC leaves the pack of std::tuple empty, but not that of its base. */
static void borrow_pack(Dwarf_Die *class, guint count, GArray *arguments)
{
    Dwarf_Die first, base, child;
    if (dwarf_child(class, &first) != 0 || dwarf_tag(&first) != DW_TAG_inheritance ||
        !referred(&first, DW_AT_type, &base) ||
        !g_str_has_prefix(dwarf_diename(&base) ?: "", "_Tuple_impl<"))
        return;
    for (int end = dwarf_child(&base, &child); !end; end = dwarf_siblingof(&child, &child))
        if (is_pack(&child))
            list_children(&child, is_argument, arguments);
    if (arguments->len != count)
        g_array_set_size(arguments, 0);
}

/* The entries tell more than the text, but a class that is only declared has none. */
static void append_with_arguments(Speller *speller, Dwarf_Die *die, const char *text)
{
    gsize stem = pm_gcc_spelling_stem(text);
    g_autoptr(GArray) arguments = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    gboolean ends_empty = text[stem] && list_children(die, is_argument, arguments);
    guint count = pm_gcc_spelling_count_arguments(text);
    if (arguments->len == 0 && count > 0) {
        borrow_pack(die, count, arguments);
        ends_empty = FALSE;
    }
    if (!text[stem] || arguments->len < count || !are_spellable(arguments)) {
        pm_gcc_spelling_append(speller->name, text, strnlen(text, PM_MAX_NAME));
        return;
    }
    g_string_append_c(g_string_append_len(speller->name, text, (gssize)stem), '<');
    for (guint i = 0; i < arguments->len && speller->name->len <= PM_MAX_NAME; i++) {
        append(speller, i > 0 ? ", " : "");
        append_argument(speller, &g_array_index(arguments, Dwarf_Die, i));
    }
    append(speller, !ends_empty && g_str_has_suffix(speller->name->str, ">") ? " >" : ">");
}

static void expect_auto(Speller *speller, const GArray *autos)
{
    Dwarf_Die type;
    gboolean is_left =
        autos && speller->auto_number < autos->len &&
        referred(&g_array_index(autos, Dwarf_Die, speller->auto_number), DW_AT_type, &type);
    speller->auto_type = is_left ? type.addr : NULL;
}

/* Returns whether it is a const member function. `autos` are a generic lambda's, or NULL. */
static gboolean append_parameters(Speller *speller, Dwarf_Die *function, const GArray *autos)
{
    g_autoptr(GArray) parameters = children_of(function, is_parameter);
    Speller own = {speller->scopes, speller->name, speller->nesting, speller->steps};
    gboolean is_const = FALSE, ignored = FALSE;
    append(&own, "(");
    for (guint i = 0, shown = 0; i < parameters->len && own.name->len <= PM_MAX_NAME; i++) {
        Dwarf_Die *parameter = &g_array_index(parameters, Dwarf_Die, i), outer, inner;
        Dwarf_Die *type = unqualified(referred(parameter, DW_AT_type, &outer), &ignored);
        if (dwarf_hasattr_integrate(parameter, DW_AT_artificial)) {
            unqualified(i == 0 ? referred(type, DW_AT_type, &inner) : NULL, &is_const);
            continue;
        }
        append(&own, shown++ > 0 ? ", " : "");
        expect_auto(&own, autos);
        if (dwarf_tag(parameter) == DW_TAG_unspecified_parameters)
            append(&own, "...");
        else
            append_type(&own, type, "");
    }
    append(&own, ")");
    speller->steps = own.steps;
    return is_const;
}

static void append_closure_signature(Speller *speller, Dwarf_Die *closure)
{
    Dwarf_Die call;
    pm_closure_find_call(closure, &call);
    g_autoptr(GArray) autos = children_of(&call, is_argument);
    append_parameters(speller, &call, autos);
}

static guint closure_number(Speller *speller, Dwarf_Die *closure, gsize signature_at)
{
    Dwarf_Die scope;
    if (!pm_scopes_parent(speller->scopes, closure, &scope))
        return 1;
    g_autoptr(GArray) earlier = pm_closures_before(closure, &scope);
    if (!pm_closure_is_numbered_by_signature(closure))
        return earlier->len + 1;
    GString *name = speller->name;
    gsize end = name->len, size = end - signature_at;
    guint number = 1;
    for (guint i = 0; i < earlier->len && speller->steps++ < MAX_STEPS; i++) {
        append_closure_signature(speller, &g_array_index(earlier, Dwarf_Die, i));
        number +=
            name->len - end == size && memcmp(name->str + signature_at, name->str + end, size) == 0;
        g_string_truncate(name, end);
    }
    return number;
}

static void append_unqualified(Speller *speller, Dwarf_Die *die)
{
    const char *text = pm_dwarf_text(die, DW_AT_name);
    Dwarf_Die call;
    if (text) {
        append_with_arguments(speller, die, text);
    } else if (pm_closure_find_call(die, &call)) {
        append(speller, "{lambda");
        gsize signature_at = speller->name->len;
        append_closure_signature(speller, die);
        g_string_append_printf(speller->name, "#%u}", closure_number(speller, die, signature_at));
    } else {
        append(speller,
               dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type#1}");
    }
}

static gboolean append_demangled(Speller *speller, const char *mangled, int options, gsize excess)
{
    g_autofree char *text = pm_name_demangle(mangled, options);
    if (!text || strlen(text) < excess)
        return FALSE;
    g_string_append_len(speller->name, text, (gssize)(strlen(text) - excess));
    return TRUE;
}

/* As a scope, a function has its parameters but no return type, unless it is C's. */
static void append_enclosing_function(Speller *speller, Dwarf_Die *function)
{
    const char *symbol = pm_dwarf_linkage_name(function);
    g_autofree char *local = symbol && g_str_has_prefix(symbol, "_Z")
                                 ? g_strdup_printf("_ZZ%.*sE1x", PM_MAX_NAME, symbol + strlen("_Z"))
                                 : NULL;
    if (local && append_demangled(speller, local, DMGL_AUTO, strlen("::x")))
        return;
    Dwarf_Die declaration = pm_dwarf_declaration(*function);
    append_qualified(speller, &declaration);
    if (!dwarf_hasattr(&declaration, DW_AT_external) &&
        append_parameters(speller, &declaration, NULL))
        append(speller, " const");
}

/* Its symbol is then the same in any namespace. */
static gboolean has_c_linkage(Dwarf_Die *declaration, Dwarf_Die *scope)
{
    return dwarf_tag(scope) == DW_TAG_namespace && dwarf_hasattr(declaration, DW_AT_external) &&
           !pm_dwarf_linkage_name(declaration) && !strchr(dwarf_diename(declaration) ?: "", '<');
}

static void append_qualified(Speller *speller, Dwarf_Die *die)
{
    if (!enter(speller))
        return;
    Dwarf_Die declaration = pm_dwarf_declaration(*die), scope, whole;
    if (pm_scopes_parent(speller->scopes, &declaration, &scope) &&
        !has_c_linkage(&declaration, &scope)) {
        if (dwarf_tag(&scope) == DW_TAG_subprogram)
            append_enclosing_function(speller, &scope);
        else
            append_qualified(speller, referred(&scope, DW_AT_signature, &whole) ?: &scope);
        append(speller, "::");
    }
    append_unqualified(speller, die);
    speller->nesting--;
}

/* Returns the declarator for the type of its elements, or of its result. */
static char *wrap_declarator(Speller *speller, Dwarf_Die *type, const char *declarator)
{
    GString *name = speller->name;
    gsize start = name->len;
    if (*declarator)
        g_string_append_printf(name, " (%s)", declarator + (*declarator == ' '));
    append(speller, !*declarator || dwarf_tag(type) == DW_TAG_array_type ? " " : "");
    Dwarf_Die range;
    Dwarf_Attribute attribute;
    if (dwarf_tag(type) == DW_TAG_subroutine_type)
        append(speller, append_parameters(speller, type, NULL) ? " const" : "");
    else
        for (int end = dwarf_child(type, &range); !end; end = dwarf_siblingof(&range, &range)) {
            Dwarf_Word last;
            if (dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &attribute), &last) == 0)
                g_string_append_printf(name, "[%" G_GUINT64_FORMAT "]", last + 1);
            else
                append(speller, "[]");
            if (name->len > PM_MAX_NAME)
                break;
        }
    char *wrapped = g_strdup(name->str + start);
    g_string_truncate(name, start);
    return wrapped;
}

static char *member_declarator(Speller *speller, Dwarf_Die *pointer, const char *declarator)
{
    gsize start = speller->name->len;
    Dwarf_Die owner;
    append_type(speller, referred(pointer, DW_AT_containing_type, &owner), "");
    char *result = g_strconcat(" ", speller->name->str + start, "::*", declarator, NULL);
    g_string_truncate(speller->name, start);
    return result;
}

/* What is written after the type that `type` is derived from; NULL if it has a name of its own. */
static char *derive_declarator(Speller *speller, Dwarf_Die *type, const char *declarator)
{
    Dwarf_Die inner;
    gboolean has_inner = referred(type, DW_AT_type, &inner) != NULL;
    switch (dwarf_tag(type)) {
    case DW_TAG_typedef:
        return has_inner && dwarf_hasattr(&inner, DW_AT_linkage_name) ? NULL : g_strdup(declarator);
    case DW_TAG_const_type:
        /* An array's elements are marked too. */
        return g_strconcat(g_str_has_prefix(declarator, " const") ||
                                   (has_inner && dwarf_tag(&inner) == DW_TAG_array_type)
                               ? ""
                               : " const",
                           declarator, NULL);
    case DW_TAG_volatile_type:
        return g_strconcat(" volatile", declarator, NULL);
    case DW_TAG_restrict_type:
        return g_strconcat(" restrict", declarator, NULL);
    case DW_TAG_pointer_type:
        return g_strconcat("*", declarator, NULL);
    case DW_TAG_reference_type:
        return g_strconcat("&", declarator, NULL);
    case DW_TAG_rvalue_reference_type:
        return g_strconcat("&&", declarator, NULL);
    case DW_TAG_ptr_to_member_type:
        return member_declarator(speller, type, declarator);
    case DW_TAG_subroutine_type:
    case DW_TAG_array_type:
        return wrap_declarator(speller, type, declarator);
    default:
        return NULL;
    }
}

static void append_type(Speller *speller, Dwarf_Die *type, const char *declarator)
{
    if (strlen(declarator) > PM_MAX_NAME || !enter(speller))
        return;
    gboolean is_auto = type && type->addr == speller->auto_type;
    g_autofree char *derived =
        type && !is_auto ? derive_declarator(speller, type, declarator) : NULL;
    Dwarf_Die inner;
    if (is_auto) {
        /* Only a forwarding reference can stand for a reference. */
        g_string_append_printf(speller->name, "auto:%u%s", ++speller->auto_number,
                               dwarf_tag(type) == DW_TAG_reference_type ? "&&" : "");
    } else if (derived) {
        append_type(speller, referred(type, DW_AT_type, &inner), derived);
    } else if (type) {
        void *auto_type = g_steal_pointer(&speller->auto_type);
        append_qualified(speller, referred(type, DW_AT_signature, &inner) ?: type);
        speller->auto_type = auto_type;
    } else {
        append(speller, "void");
    }
    append(speller, derived ? "" : declarator);
    speller->nesting--;
}

char *pm_cxx_function_name(PmScopes *scopes, Dwarf_Die *function)
{
    static const char *const abbreviations[][2] = {
        {"std::basic_ostream<char, std::char_traits<char> >", "std::ostream"},
        {"std::basic_istream<char, std::char_traits<char> >", "std::istream"},
        {"std::basic_iostream<char, std::char_traits<char> >", "std::iostream"},
        {"stream >", "stream>"},
    };
    Speller speller = {scopes, g_string_new(NULL)};
    Dwarf_Die declaration = pm_dwarf_declaration(*function);
    append_qualified(&speller, &declaration);
    for (gsize i = 0; i < G_N_ELEMENTS(abbreviations); i++)
        g_string_replace(speller.name, abbreviations[i][0], abbreviations[i][1], 0);
    return pm_name_simplify_cxx(g_string_free(speller.name, FALSE));
}
