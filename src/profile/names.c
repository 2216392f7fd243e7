#include "profile/names.h"

#include "base/text.h"
#include "profile/stack.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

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
    jmp_buf when_full;
} Demangling;

static void take_piece(const char *piece, size_t size, void *data)
{
    Demangling *demangling = data;
    GString *text = g_string_append_len(demangling->text, piece, (gssize)size);
    /* The demanglers hold memory only while they hand over a Rust name that is not ASCII. */
    if (text->len > PM_MAX_NAME && g_str_is_ascii(text->str + text->len - size))
        longjmp(demangling->when_full, 1);
}

static gboolean demangle(const char *mangled, int options, Demangling *demangling)
{
    if (setjmp(demangling->when_full) != 0)
        return TRUE;
    if (rust_demangle_callback(mangled, options, take_piece, demangling))
        return TRUE;
    g_string_truncate(demangling->text, 0);
    return cplus_demangle_v3_callback(mangled, options, take_piece, demangling);
}

char *pm_name_demangle(const char *mangled, int options)
{
    Demangling demangling = {g_string_new(NULL)};
    gboolean is_done = demangle(mangled, options, &demangling);
    return g_string_free(demangling.text, !is_done);
}

char *pm_name_normalize(const char *symbol)
{
    /* glibc's prefix for calls within itself. */
    if (g_str_has_prefix(symbol, "__GI_") && symbol[5])
        symbol += 5;
    gsize length = strcspn(symbol, "@");
    g_autofree char *name = g_strndup(symbol, length);
    for (gsize shorter; (shorter = length_without_clone_suffix(name, length)) < length;)
        name[length = shorter] = '\0';
    gboolean is_mangled = g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R");
    char *demangled = is_mangled ? pm_name_demangle(name, DMGL_AUTO) : NULL;
    return demangled ? demangled : g_steal_pointer(&name);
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
