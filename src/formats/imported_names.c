#include "formats/imported_names.h"

#include "base/error.h"
#include "profile/names.h"
#include "profile/rust_names.h"
#include "symbols/v8_names.h"

#include <string.h>

/* Doubles count exactly up to here. */
#define MAX_SAMPLES (G_GINT64_CONSTANT(1) << 53)

static gboolean cut_rust_hash(char *text)
{
    enum { DIGITS = 16 };
    char *colon = strrchr(text, ':');
    if (!colon || colon == text || !g_str_has_prefix(colon - 1, "::h") ||
        strspn(colon + 2, G_CSET_DIGITS "abcdef") != DIGITS || colon[2 + DIGITS])
        return FALSE;
    colon[-1] = '\0';
    return TRUE;
}

static char *respell(const char *name)
{
    if (*name != '@' && !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$.@")])
        return pm_name_normalize(name);
    PmPosition generated;
    if (pm_v8_name_parse(name, &generated)) {
        g_free(generated.file);
        return generated.function;
    }
    g_autofree char *text = pm_name_simplify_go(name);
    return cut_rust_hash(text) || pm_rust_name_is_evident(text)
               ? pm_rust_name(text, NULL)
               : pm_name_simplify_cxx(g_steal_pointer(&text));
}

char *pm_imported_name(const char *name)
{
    g_autofree char *result = respell(name);
    return *result ? g_steal_pointer(&result) : g_strdup(PM_UNKNOWN_FUNCTION);
}

static gboolean ends_with(const char *text, gsize length, const char *suffix)
{
    gsize size = strlen(suffix);
    return length >= size && memcmp(text + length - size, suffix, size) == 0;
}

static gboolean is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

static gboolean is_operator_at(const char *text, gsize at)
{
    static const char word[] = "operator";
    return g_str_has_prefix(text + at, word) && (at == 0 || !is_word_character(text[at - 1])) &&
           !is_word_character(text[at + strlen(word)]);
}

static gsize length_without_qualifiers(const char *text)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    gsize length = strlen(text);
    for (guint i = G_N_ELEMENTS(qualifiers); i-- > 0;)
        if (ends_with(text, length, qualifiers[i]))
            length -= strlen(qualifiers[i]);
    return length;
}

static gboolean cut_parameters(char *text)
{
    gsize at = length_without_qualifiers(text), word = strlen("operator");
    if (!ends_with(text, at, ")"))
        return FALSE;
    int depth = 0;
    do {
        at--;
        depth += (text[at] == ')') - (text[at] == '(');
    } while (depth > 0 && at > 0);
    if (at == 0 || (at >= word && is_operator_at(text, at - word)))
        return FALSE;
    text[at] = '\0';
    return TRUE;
}

/* Only a template function is demangled with its return type. */
static const char *skip_return_type(const char *text)
{
    const char *name = text;
    int round = 0, angle = 0;
    for (gsize i = 0; text[i]; i++) {
        round += (text[i] == '(') - (text[i] == ')');
        if (round > 0)
            continue;
        angle += (text[i] == '<') - (text[i] == '>');
        if (angle == 0 && is_operator_at(text, i))
            break;
        if (angle == 0 && text[i] == ' ' && !g_str_has_prefix(text + i, " const::"))
            name = text + i + 1;
    }
    return name;
}

char *pm_imported_signature(const char *signature)
{
    g_autofree char *text = g_strndup(signature, strcspn(signature, "@"));
    char *clone = strstr(text, " [clone ");
    if (clone)
        *clone = '\0';
    gboolean is_template = cut_parameters(text) && g_str_has_suffix(g_strchomp(text), ">");
    char *name = pm_imported_name(is_template ? skip_return_type(text) : text);
    if (!g_str_has_suffix(signature, PM_PLT_SUFFIX))
        return name;
    g_autofree char *target = name;
    return g_strconcat(target, PM_PLT_SUFFIX, NULL);
}

const PmFrame *pm_imported_frame(PmPool *pool, PmFrame frame)
{
    if (g_str_has_suffix(frame.function, "_[k]"))
        frame.flags |= PM_FRAME_KERNEL;
    return pm_pool_frame(pool, &frame);
}

gboolean pm_imported_add(PmProfile *profile, GPtrArray *frames, PmEntry amounts, PmPool *pool,
                         GError **error)
{
    if (amounts.samples > MAX_SAMPLES - profile->samples)
        return pm_fail(error, PM_ERROR_LIMIT, "the counts add up to more than the limit of 2^53");
    const PmFrame *root = frames->len > 0 ? frames->pdata[frames->len - 1] : NULL;
    gboolean is_marked = root && g_str_equal(root->function, PM_INCOMPLETE);
    g_ptr_array_set_size(frames, (int)frames->len - is_marked);
    amounts.stack = pm_pool_stack(pool, frames, root && !is_marked);
    pm_profile_add(profile, &amounts);
    return TRUE;
}
