#include "base/text.h"

#include "base/error.h"

#include <string.h>

void pm_text_append_inert(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_isprint(character))
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out, character < 0x80 ? "\\x%02x" : "\\u%04x", character);
    }
}

void pm_text_append_line(GString *out, const char *text)
{
    pm_text_append_inert(out, text);
    g_string_append_c(out, '\n');
}

char *pm_text_inert(const char *text)
{
    GString *out = g_string_new(NULL);
    pm_text_append_inert(out, text);
    return g_string_free(out, FALSE);
}

void pm_text_append_wrapped(GString *out, const char *text)
{
    enum { WIDTH = 80 };
    for (const char *space; strlen(text) > WIDTH && (space = memrchr(text, ' ', WIDTH));
         text = space + 1)
        g_string_append_printf(out, "%.*s\n", (int)(space - text), text);
    g_string_append_printf(out, "%s\n", text);
}

char *pm_text_unify_lines(GString *content)
{
    static const char mark[] = "\xef\xbb\xbf";
    char *to = strchrnul(content->str, '\r');
    for (const char *from = to; *from;) {
        /* A terminal's log has "\r\r\n" where the program wrote "\r\n". */
        from += strspn(from, "\r");
        if (*from != '\n')
            *to++ = '\n';
        gsize length = (gsize)(strchrnul(from, '\r') - from);
        to = (char *)memmove(to, from, length) + length;
        from += length;
    }
    g_string_truncate(content, (gsize)(to - content->str));
    return content->str + (g_str_has_prefix(content->str, mark) ? strlen(mark) : 0);
}

void pm_text_plain_spaces(char *text)
{
    char *to = strchr(text, '\xc2');
    if (!to)
        return;
    for (const char *from = to; *from; from++) {
        gboolean is_space = from[0] == '\xc2' && from[1] == '\xa0';
        *to++ = (char)(is_space ? ' ' : *from);
        from += is_space;
    }
    *to = '\0';
}

char *pm_text_of_file(GString *content, GError **error)
{
    if (!g_utf8_validate_len(content->str, content->len, NULL)) {
        pm_fail(error, PM_ERROR_INVALID, "it is not UTF-8 text; save it as UTF-8");
        return NULL;
    }
    return pm_text_unify_lines(content);
}

char *pm_text_next_line(char **cursor)
{
    return *cursor && **cursor ? strsep(cursor, "\n") : NULL;
}

int pm_text_compare_indirect(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
