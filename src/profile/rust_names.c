#include "profile/rust_names.h"

#include <string.h>

enum { MAX_NESTING = 16 };

#define DROP_GLUE "core::ptr::drop_in_place"

typedef struct {
    const char *at, *end;
} Span;

static gboolean begins(Span text, const char *prefix)
{
    gsize size = strlen(prefix);
    return (gsize)(text.end - text.at) >= size && memcmp(text.at, prefix, size) == 0;
}

static gboolean take(Span *text, const char *prefix)
{
    gboolean found = begins(*text, prefix);
    text->at += found ? strlen(prefix) : 0;
    return found;
}

/* Takes the text up to the first `separator` outside brackets, and that too; or all of it. */
static Span take_until(Span *text, const char *separator)
{
    Span head = {text->at, text->at};
    for (int depth = 0; text->at < text->end; head.end = text->at) {
        if (depth == 0 && take(text, separator))
            break;
        /* The legacy mangling has ".>" for the arrow. */
        if (take(text, "->") || take(text, ".>"))
            continue;
        depth += (strchr("<([{", *text->at) != NULL) - (strchr(">)]}", *text->at) != NULL);
        text->at++;
    }
    return head;
}

static void append_span(GString *name, Span text)
{
    g_string_append_len(name, text.at, text.end - text.at);
}

static void append_path(GString *name, Span path, int nesting);

/* What a type is made of is a parameter in one mangling and its argument in the other. */
static void append_type(GString *name, Span type, int nesting)
{
    static const char *const shapes[][2] = {
        {"&mut ", "&mut _"},  {"&", "&_"},          {"*const ", "*const _"}, {"*mut ", "*mut _"},
        {"()", "()"},         {"(", "(_)"},         {"fn(", "fn(_)"},        {"for<", "fn(_)"},
        {"unsafe ", "fn(_)"}, {"extern ", "fn(_)"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (begins(type, shapes[i][0])) {
            g_string_append(name, shapes[i][1]);
            return;
        }
    if (take(&type, "[")) {
        take_until(&type, ";");
        g_string_append(name, type.at < type.end ? "[_; _]" : "[_]");
        return;
    }
    if (take(&type, "dyn ")) {
        g_string_append(name, "dyn ");
        if (take(&type, "for<"))
            take_until(&type, "> ");
        type = take_until(&type, "+");
        type = take_until(&type, " ");
    }
    append_path(name, type, nesting + 1);
}

/* `trait` is empty for a type's own impl. */
static void append_impl(GString *name, Span type, Span trait, int nesting)
{
    gsize start = name->len;
    append_type(name, type, nesting);
    const char *spelled = name->str + start;
    if (trait.at < trait.end)
        append_path(g_string_append(name, " as "), trait, nesting + 1);
    else if (strstr(spelled, "::") && !g_str_has_prefix(spelled, "dyn "))
        return;
    g_string_append_c(g_string_insert_c(name, (gssize)start, '<'), '>');
}

/* The legacy "<impl Trait for Type>" or "<impl Type>", without its first word and brackets. */
static void append_distant_impl(GString *name, Span text, int nesting)
{
    Span first = take_until(&text, " for ");
    if (text.at < text.end)
        append_impl(name, text, first, nesting);
    else
        append_impl(name, first, text, nesting);
}

/* An identifier, or what the compiler made: "{closure#0}", "{shim:vtable#0}". */
static void append_item(GString *name, Span item, const char *separator)
{
    if (take(&item, "{shim:")) {
        append_span(g_string_append(name, "{{"), take_until(&item, "#"));
        g_string_append(name, ".shim}}");
    } else if (begins(item, "{closure") || begins(item, "{async_")) {
        g_string_append_printf(name, "%s{{closure}}", separator);
    } else if (item.at < item.end) {
        append_span(g_string_append(name, separator), item);
    }
}

static void append_path(GString *name, Span path, int nesting)
{
    gsize start = name->len;
    while (nesting < MAX_NESTING && path.at < path.end) {
        Span segment = take_until(&path, "::"), item = take_until(&segment, "<");
        Span inner = take_until(&segment, ">");
        if (item.at == item.end && take(&inner, "impl ")) {
            append_distant_impl(g_string_truncate(name, start), inner, nesting);
        } else if (item.at == item.end && name->len == start) {
            Span type = take_until(&inner, " as ");
            append_impl(name, type, inner, nesting);
        } else {
            append_item(name, item, name->len > start ? "::" : "");
            /* Here both manglings have the argument, and the name says little without it. */
            if (inner.at < inner.end && g_str_equal(name->str, DROP_GLUE)) {
                append_type(g_string_append_c(name, '<'), inner, nesting);
                g_string_append_c(name, '>');
            }
        }
    }
}

/* In v0, a path's root follows the tags of its arguments and nested items. Y is a trait's own. */
static gboolean is_default_method(const char *symbol)
{
    if (!symbol || !g_str_has_prefix(symbol, "_R"))
        return FALSE;
    const char *tag = symbol + strlen("_R");
    while (*tag == 'I' || (*tag == 'N' && tag[1]))
        tag += *tag == 'I' ? 1 : 2;
    return *tag == 'Y';
}

char *pm_rust_name(const char *demangled, const char *symbol)
{
    GString *name = g_string_new(NULL);
    Span path = {demangled, demangled + strlen(demangled)};
    if (is_default_method(symbol) && take(&path, "<")) {
        Span trait = take_until(&path, ">");
        take_until(&trait, " as ");
        append_path(name, trait, 0);
        take(&path, "::");
        /* What follows has no root of its own. */
        while (path.at < path.end) {
            Span segment = take_until(&path, "::");
            append_item(name, take_until(&segment, "<"), "::");
        }
    }
    append_path(name, path, 0);
    return g_string_free(name, FALSE);
}

gboolean pm_rust_name_is_evident(const char *demangled)
{
    static const char *const marks[] = {"::{{closure}}", "::{closure#", "::<impl ", DROP_GLUE};
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
        if (strstr(demangled, marks[i]))
            return TRUE;
    if (*demangled == '<')
        return strstr(demangled, ">::") != NULL;
    /* GCC calls a closure "::<lambda()>", and .NET has methods such as "::<Main>$". */
    const char *arguments = strstr(demangled, "::<");
    return arguments && g_str_has_suffix(demangled, ">") && !strstr(demangled, "<lambda") &&
           arguments == demangled + strspn(demangled, G_CSET_a_2_z G_CSET_DIGITS "_:") - 2;
}
