#include "runtime/hotspot/names.h"

#include "profile/stack.h"
#include "runtime/hotspot/values.h"

#include <string.h>

char *pm_hotspot_symbol_read(const PmHotspotVm *vm, const PmMemory *memory, guint64 address)
{
    gsize length = MIN(pm_hotspot_short(memory, address + vm->layout.symbol.length), PM_MAX_NAME);
    g_autofree char *text = g_malloc0(length + 1);
    if (length == 0 || !pm_memory_read(memory, address + vm->layout.symbol.body, text, length))
        return NULL;
    /* Java's UTF-8 has no zero byte, and freed memory has many. */
    return strlen(text) == length ? g_steal_pointer(&text) : NULL;
}

/* Wherever `mark` is followed by `separator` and a number, only the mark stays. */
static void drop_number(char *name, const char *mark, const char *separator)
{
    for (char *at = name; (at = strstr(at, mark));) {
        at += strlen(mark);
        if (!g_str_has_prefix(at, separator))
            continue;
        const char *number = at + strlen(separator), *rest = number + strspn(number, G_CSET_DIGITS);
        if (rest > number && (!*rest || strchr("/$+", *rest)))
            memmove(at, rest, strlen(rest) + 1);
    }
}

static void simplify_class(char *name)
{
    static const char *const numbered[] = {"$Proxy",
                                           "jdk/proxy",
                                           "jdk/MHProxy",
                                           "/GeneratedMethodAccessor",
                                           "/GeneratedConstructorAccessor",
                                           "/GeneratedSerializationConstructorAccessor"};
    /* A hidden class ends in its address. */
    char *plus = strrchr(name, '+');
    if (plus && g_str_has_prefix(plus, "+0x"))
        *plus = '\0';
    drop_number(name, "$$Lambda", "$");
    for (gsize i = 0; i < G_N_ELEMENTS(numbered); i++)
        drop_number(name, numbered[i], "");
}

/* javac numbers the lambdas of a class, so that a new one renames those after it. */
static void simplify_method(char *name)
{
    char *last = strrchr(name, '$');
    if (strstr(name, "lambda$") && last[1] && !last[1 + strspn(last + 1, G_CSET_DIGITS)])
        *last = '\0';
}

char *pm_hotspot_function_name(const char *class_name, const char *method_name)
{
    g_autofree char *holder = g_strdup(class_name);
    g_autofree char *method = g_strdup(method_name);
    simplify_class(holder);
    simplify_method(method);
    return g_strconcat(g_strdelimit(holder, "/", '.'), ".", method, NULL);
}

char *pm_hotspot_file_name(const char *class_name, const char *source_name)
{
    const char *slash = strrchr(class_name, '/');
    return g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - class_name) : 0, class_name,
                           source_name);
}
