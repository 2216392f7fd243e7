#include "symbols/gcc_spelling.h"

#include "profile/stack.h"

#include <string.h>

enum { MAX_NESTING = 64 };

static gboolean is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

static int nesting_change(char character)
{
    return (character == '<' || character == '(') - (character == '>' || character == ')');
}

/* The length of the type's name at `text`, without what makes it a pointer, array or function. */
static gsize type_name_length(const char *text, gsize length)
{
    gsize at = 0;
    for (int depth = 0; at < length; depth += nesting_change(text[at++]))
        if (depth == 0 &&
            (strchr("*&,>)", text[at]) || (text[at] == ' ' && !is_word_character(text[at + 1]))))
            break;
    return at;
}

/* Returns how much of `text` it took. */
static gsize append_phrase(GString *name, const char *text, gsize length)
{
    static const char *const phrases[][2] = {
        {"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
        {"long unsigned int", "unsigned long"},           {"long int", "long"},
        {"short unsigned int", "unsigned short"},         {"short int", "short"},
        {"__int128 unsigned", "unsigned __int128"},       {"std::nullptr_t", "decltype(nullptr)"},
        {"{anonymous}", "(anonymous namespace)"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(phrases); i++) {
        gsize size = strlen(phrases[i][0]);
        if (size <= length && memcmp(text, phrases[i][0], size) == 0 &&
            !is_word_character(text[size])) {
            g_string_append(name, phrases[i][1]);
            return size;
        }
    }
    gsize size = 1;
    while (size < length && is_word_character(*text) && is_word_character(text[size]))
        size++;
    /* Only two closing brackets are kept apart. */
    if (*text != ' ' || text[1] != '>' || g_str_has_suffix(name->str, ">"))
        g_string_append_len(name, text, (gssize)size);
    return size;
}

static void append_text(GString *name, const char *text, gsize length, int nesting)
{
    const gsize qualifier = strlen("const ");
    for (gsize at = 0; at < length;) {
        gsize type = nesting < MAX_NESTING && length - at > qualifier &&
                             g_str_has_prefix(text + at, "const ")
                         ? type_name_length(text + at + qualifier, length - at - qualifier)
                         : 0;
        if (type == 0) {
            at += append_phrase(name, text + at, length - at);
            continue;
        }
        append_text(name, text + at + qualifier, type, nesting + 1);
        g_string_append(name, " const");
        at += qualifier + type;
    }
}

void pm_gcc_spelling_append(GString *name, const char *text, gsize length)
{
    append_text(name, text, MIN(length, PM_MAX_NAME), 0);
}

gsize pm_gcc_spelling_stem(const char *text)
{
    gsize length = strnlen(text, PM_MAX_NAME), word = strlen("operator");
    if (!g_str_has_prefix(text, "operator") || is_word_character(text[word]))
        return *text == '<' ? length : MIN(length, strcspn(text, "<"));
    /* In a conversion, the brackets are the type's. */
    if (text[word] == ' ' || g_str_equal(text + word, "<=>") || text[length - 1] != '>')
        return length;
    gsize sign = word + strspn(text + word, "<");
    const char *arguments = strchr(text + sign, '<');
    return arguments ? MIN(length, (gsize)(arguments - text)) : length;
}

guint pm_gcc_spelling_count_arguments(const char *text)
{
    const char *at = text + pm_gcc_spelling_stem(text);
    guint count = *at == '<' && at[1] != '>';
    for (int depth = 0; *at && at - text < PM_MAX_NAME; depth += nesting_change(*at++))
        count += depth == 1 && *at == ',';
    return count;
}
