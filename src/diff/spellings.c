#include "diff/spellings.h"

#include "profile/names.h"
#include "profile/rust_names.h"

#include <string.h>

struct PmSpellings {
    GHashTable *names;
    GHashTable *current; /* the names of frames with what version 1 did not store */
    GHashTable *rust_modules;
    GRegex *v8_marks;
};

static gboolean is_rust(const PmFrame *frame)
{
    return (frame->file && g_str_has_suffix(frame->file, ".rs")) ||
           pm_rust_name_is_evident(frame->function);
}

PmSpellings *pm_spellings_create(GPtrArray *const frames[PM_SIDES])
{
    PmSpellings *spellings = g_new(PmSpellings, 1);
    *spellings = (PmSpellings){
        g_hash_table_new(g_str_hash, g_str_equal), g_hash_table_new(g_str_hash, g_str_equal),
        g_hash_table_new(NULL, NULL),
        g_regex_new("^(?|JS:(.+)-\\d+-(?:liftoff|turbofan)|(?:o[*+]'?|')(.*))$", 0, 0, NULL)};
    for (int side = 0; side < PM_SIDES; side++) {
        for (guint i = 0; i < frames[side]->len; i++) {
            const PmFrame *frame = frames[side]->pdata[i];
            g_hash_table_add(spellings->names, (void *)frame->function);
            if (frame->build_id || frame->runtime)
                g_hash_table_add(spellings->current, (void *)frame->function);
            else if (frame->module && is_rust(frame))
                g_hash_table_add(spellings->rust_modules, (void *)frame->module);
        }
    }
    return spellings;
}

void pm_spellings_destroy(PmSpellings *spellings)
{
    g_hash_table_unref(spellings->names);
    g_hash_table_unref(spellings->current);
    g_hash_table_unref(spellings->rust_modules);
    g_regex_unref(spellings->v8_marks);
    g_free(spellings);
}

/* Version 1 kept WebAssembly's tier, and the marks of code for a loop or for one closure. */
static char *respell_generated(const PmSpellings *spellings, const char *name)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(spellings->v8_marks, name, 0, &match))
        return g_strdup(name);
    g_autofree char *plain = g_match_info_fetch(match, 1);
    return *plain ? g_steal_pointer(&plain) : g_strdup("(anonymous)");
}

/* NULL unless it is Rust. A name may not tell, and then it takes a match among the others. */
static char *respell_rust(const PmSpellings *spellings, const PmFrame *frame)
{
    if (!g_hash_table_contains(spellings->rust_modules, frame->module))
        return NULL;
    g_autofree char *name = pm_rust_name(frame->function, NULL);
    if (g_hash_table_contains(spellings->names, name))
        return g_steal_pointer(&name);
    return is_rust(frame) ? g_steal_pointer(&name) : NULL;
}

/* Only its symbol, which is not stored, told a trait's default method from that of an impl. */
static char *as_default_method(const PmSpellings *spellings, const char *function)
{
    g_autofree char *name = *function == '<' ? pm_rust_name(function, "_RY") : NULL;
    return name && g_hash_table_contains(spellings->current, name) ? g_steal_pointer(&name) : NULL;
}

char *pm_spellings_function(const PmSpellings *spellings, const PmFrame *frame)
{
    const char *name = frame->function;
    if (!frame->module || g_hash_table_contains(spellings->current, name) ||
        pm_name_unnamed_module(name) > 0)
        return g_strdup(name);
    if (g_str_equal(frame->module, "[jit]"))
        return respell_generated(spellings, name);
    if (g_str_has_suffix(name, ".abi0"))
        return pm_name_normalize(name);
    g_autofree char *rust = respell_rust(spellings, frame);
    if (!rust)
        return pm_name_simplify_cxx(pm_name_simplify_go(name));
    char *method =
        g_hash_table_contains(spellings->current, rust) ? NULL : as_default_method(spellings, name);
    return method ?: g_steal_pointer(&rust);
}
