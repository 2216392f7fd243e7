#include "profile/names.h"

#include "base/text.h"
#include "profile/rust_names.h"
#include "profile/stack.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

/* Rust's generic arguments are dropped afterwards, and can come before the function's own name. */
enum { MAX_RUST_PATH = 256 << 10 };

/* Compilers add these to the pieces and variants of a function, often with a number. */
static gsize length_without_clone_suffix(const char *name, gsize whole)
{
    static const char *const suffixes[] = {".isra",     ".constprop",   ".part", ".cold",
                                           ".lto_priv", ".localalias",  ".llvm", ".clone",
                                           ".__uniq",   ".specialized", ".abi0", NULL};
    const char *dot = memrchr(name, '.', whole);
    if (!dot)
        return whole;
    gsize length = whole;
    if (dot[1] && !dot[1 + strspn(dot + 1, G_CSET_DIGITS)])
        length = (gsize)(dot - name);
    else if (g_str_equal(dot, ".clone") || g_str_equal(dot, ".part"))
        return whole; /* compilers number these two, so this is a method of Go or Java */
    for (const char *const *suffix = suffixes; *suffix; suffix++) {
        gsize size = strlen(*suffix);
        if (length > size && memcmp(name + length - size, *suffix, size) == 0)
            return length - size;
    }
    return whole;
}

typedef struct {
    GString *text;
    gsize limit;
    gboolean is_rust;
    jmp_buf when_full;
} Demangling;

static void take_piece(const char *piece, size_t size, void *data)
{
    Demangling *demangling = data;
    GString *text = g_string_append_len(demangling->text, piece, (gssize)size);
    /* The demanglers hold memory only while they hand over a Rust name that is not ASCII. */
    if (text->len > demangling->limit && g_str_is_ascii(text->str + text->len - size))
        longjmp(demangling->when_full, 1);
}

static gboolean demangle(const char *mangled, int options, Demangling *demangling)
{
    if (setjmp(demangling->when_full) != 0)
        return TRUE;
    demangling->is_rust = TRUE;
    if (rust_demangle_callback(mangled, options, take_piece, demangling))
        return TRUE;
    demangling->is_rust = FALSE;
    demangling->limit = PM_MAX_NAME;
    g_string_truncate(demangling->text, 0);
    return cplus_demangle_v3_callback(mangled, options, take_piece, demangling);
}

char *pm_name_demangle(const char *mangled, int options)
{
    Demangling demangling = {g_string_new(NULL), PM_MAX_NAME};
    gboolean is_done = demangle(mangled, options, &demangling);
    return g_string_free(demangling.text, !is_done);
}

static gsize abi_tag_length(const char *text)
{
    gsize end = g_str_has_prefix(text, "[abi:") ? strcspn(text + 1, "[]") + 1 : 0;
    return end > 0 && text[end] == ']' ? end + 1 : 0;
}

/* `text` is the start of a template argument. Sets `*digits` if it is a number with a suffix. */
static gsize number_suffix_length(const char *text, gsize *digits)
{
    *digits = strspn(text, "-" G_CSET_DIGITS);
    gsize suffix = *digits > 0 ? strspn(text + *digits, "ul") : 0;
    return text[*digits + suffix] == ',' || text[*digits + suffix] == '>' ? suffix : 0;
}

char *pm_name_simplify_cxx(char *name)
{
    char *kept = name;
    for (const char *at = name; *(at += abi_tag_length(at));) {
        gsize digits = 0;
        gsize suffix = *at == '<' || *at == ' ' ? number_suffix_length(at + 1, &digits) : 0;
        if (abi_tag_length(at) > 0)
            continue;
        memmove(kept, at, 1 + digits);
        kept += 1 + digits;
        at += 1 + digits + suffix;
    }
    *kept = '\0';
    return name;
}

char *pm_name_simplify_go(const char *name)
{
    const char *first = strstr(name, "[go.shape."), *last = first ? strrchr(first, ']') : NULL;
    return last ? g_strdup_printf("%.*s[...%s", (int)(first - name), name, last) : g_strdup(name);
}

static char *demangle_function(const char *mangled)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Demangling demangling = {text, MAX_RUST_PATH};
    if (!demangle(mangled, DMGL_AUTO, &demangling))
        return NULL;
    return demangling.is_rust ? pm_rust_name(text->str, mangled)
                              : pm_name_simplify_cxx(g_strdup(text->str));
}

static char *normalize(const char *symbol, gsize length)
{
    g_autofree char *name = g_strndup(symbol, length);
    for (gsize shorter; (shorter = length_without_clone_suffix(name, length)) < length;)
        name[length = shorter] = '\0';
    gboolean is_mangled = g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R");
    char *demangled = is_mangled ? demangle_function(name) : NULL;
    return demangled ? demangled : g_steal_pointer(&name);
}

char *pm_name_normalize(const char *symbol)
{
    /* The others are mold's symbols for its stubs. */
    static const char *const stub_marks[] = {PM_PLT_SUFFIX, "$plt", "$pltgot"};
    /* glibc's prefix for calls within itself. */
    if (g_str_has_prefix(symbol, "__GI_") && symbol[5])
        symbol += 5;
    gsize length = strcspn(symbol, "@");
    for (gsize i = 0; i < G_N_ELEMENTS(stub_marks); i++)
        if (g_str_has_suffix(symbol, stub_marks[i])) {
            g_autofree char *target =
                normalize(symbol, MIN(length, strlen(symbol) - strlen(stub_marks[i])));
            return g_strconcat(target, PM_PLT_SUFFIX, NULL);
        }
    return normalize(symbol, length);
}

int pm_name_compare_aliases(const char *a, gboolean a_is_local, const char *b, gboolean b_is_local)
{
    /* An exported name is known with and without debug files, so hosts agree on it. */
    int order = PM_COMPARE(a_is_local, b_is_local);
    if (order == 0)
        order = PM_COMPARE(strspn(a, "_"), strspn(b, "_"));
    gsize a_length = strcspn(a, "@"), b_length = strcspn(b, "@");
    if (order == 0)
        order = PM_COMPARE(a_length, b_length);
    return order != 0 ? order : strncmp(a, b, a_length);
}

#define HEX_DIGITS G_CSET_DIGITS "abcdef"

const char *pm_name_unnamed_offset(const char *function)
{
    const char *plus = strrchr(function, '+');
    gsize digits = plus && g_str_has_prefix(plus, "+0x") ? strspn(plus + 3, HEX_DIGITS) : 0;
    return digits > 0 && plus[3 + digits] == '\0' ? plus : NULL;
}

gsize pm_name_unnamed_module(const char *function)
{
    const char *offset = pm_name_unnamed_offset(function);
    gsize length = offset ? (gsize)(offset - function) : 0, tag = PM_BUILD_TAG_DIGITS + 1;
    gboolean has_tag = length > tag && function[length - tag] == '@' &&
                       strspn(offset - PM_BUILD_TAG_DIGITS, HEX_DIGITS) == PM_BUILD_TAG_DIGITS;
    return has_tag ? length - tag : length;
}

char *pm_name_with_build(const char *function, const char *build_id)
{
    int length = build_id ? (int)pm_name_unnamed_module(function) : 0;
    return length > 0 ? g_strdup_printf("%.*s@%.*s%s", length, function, PM_BUILD_TAG_DIGITS,
                                        build_id, pm_name_unnamed_offset(function))
                      : NULL;
}
