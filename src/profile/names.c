#include "profile/names.h"

#include "base/text.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* Compilers add these to the pieces and variants of a function, often with a number. */
static gboolean strip_clone_suffix(char *name)
{
    static const char *const suffixes[] = {".isra",     ".constprop",   ".part", ".cold",
                                           ".lto_priv", ".localalias",  ".llvm", ".clone",
                                           ".__uniq",   ".specialized", ".abi0", NULL};
    char *dot = strrchr(name, '.');
    if (!dot)
        return FALSE;
    gsize length = strlen(name);
    if (dot[1] && !dot[1 + strspn(dot + 1, G_CSET_DIGITS)])
        length = (gsize)(dot - name);
    else if (g_str_equal(dot, ".clone") || g_str_equal(dot, ".part"))
        return FALSE; /* compilers number these two, so this is a method of Go or Java */
    for (const char *const *suffix = suffixes; *suffix; suffix++) {
        gsize size = strlen(*suffix);
        if (length > size && memcmp(name + length - size, *suffix, size) == 0) {
            name[length - size] = '\0';
            return TRUE;
        }
    }
    return FALSE;
}

char *pm_name_normalize(const char *symbol)
{
    /* glibc's prefix for calls within itself. */
    if (g_str_has_prefix(symbol, "__GI_") && symbol[5])
        symbol += 5;
    char *name = g_strndup(symbol, strcspn(symbol, "@"));
    while (strip_clone_suffix(name))
        continue;
    gboolean is_mangled = g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R");
    char *demangled = is_mangled ? cplus_demangle(name, DMGL_AUTO) : NULL;
    if (demangled) {
        g_free(name);
        name = g_strdup(demangled);
        free(demangled);
    }
    return name;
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
