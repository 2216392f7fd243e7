#include "render/web/page.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

json_t *pm_page_text(const char *text)
{
    g_autofree char *printable = pm_text_inert(text ? text : "");
    return json_string(printable);
}

/* `slots` has names and their texts in turn. What is filled in is not searched for slots. */
static void fill(GString *out, const char *template, const char *const *slots)
{
    g_auto(GStrv) parts = g_strsplit(template, "@", -1);
    for (guint i = 0; parts[i]; i++) {
        if (i % 2 == 0)
            g_string_append(out, parts[i]);
        for (const char *const *slot = slots; i % 2 == 1 && *slot; slot += 2)
            if (strcmp(slot[0], parts[i]) == 0)
                g_string_append(out, slot[1]);
    }
}

/*
 * JSON that means nothing to a parser of HTML or XML. `separator` goes between long pieces:
 * libxml2 refuses a text of more than 10 MB.
 */
static char *embed_data(const json_t *data, const char *separator)
{
    enum { PIECE = 1 << 20 };
    char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    GString *out = g_string_new(NULL);
    for (gsize i = 0; text[i]; i++) {
        if (text[i] == '<' || text[i] == '>' || text[i] == '&')
            g_string_append_printf(out, "\\u%04x", text[i]);
        else
            g_string_append_c(out, text[i]);
        if ((i + 1) % PIECE == 0)
            g_string_append(out, separator);
    }
    free(text);
    return g_string_free(out, FALSE);
}

static char *script_text(PmWebPart part)
{
    GString *script = g_string_new(NULL);
    pm_web_append_script(script, part);
    return g_string_free(g_string_append(script, pm_web_start_script), FALSE);
}

static char *style_text(PmWebPart part)
{
    GString *style = g_string_new(NULL);
    pm_web_append_style(style, part);
    return g_string_free(style, FALSE);
}

/* As a Content Security Policy names what it allows. */
static char *hash_of(const char *text)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void pm_page_write_svg(GString *out, guint width, guint height, const char *static_svg,
                       const json_t *data)
{
    g_autofree char *across = g_strdup_printf("%u", width), *down = g_strdup_printf("%u", height);
    g_autofree char *text = embed_data(data, "<!---->");
    g_autofree char *script = script_text(PM_WEB_PICTURE), *style = style_text(PM_WEB_PICTURE);
    fill(out, pm_web_svg_template,
         (const char *const[]){"WIDTH", across, "HEIGHT", down, "STYLE", style, "STATIC",
                               static_svg, "DATA", text, "SCRIPT", script, NULL});
}

void pm_page_write_html(GString *out, PmWebPart part, const char *title, const json_t *data)
{
    g_autofree char *inert = pm_text_inert(title);
    g_autofree char *escaped = g_markup_escape_text(inert, -1);
    g_autofree char *text = embed_data(data, "");
    g_autofree char *script = script_text(part), *style = style_text(part);
    g_autofree char *script_hash = hash_of(script), *style_hash = hash_of(style);
    fill(out, pm_web_html_template,
         (const char *const[]){"TITLE", escaped, "STYLE", style, "STYLE_HASH", style_hash, "DATA",
                               text, "SCRIPT", script, "SCRIPT_HASH", script_hash, NULL});
}
