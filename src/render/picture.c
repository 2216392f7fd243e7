#include "render/picture.h"

#include "base/text.h"
#include "render/picture_data.h"
#include "render/still.h"
#include "render/web_assets.h"

#include <stdlib.h>
#include <string.h>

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
static char *embed_data(const PmPicture *picture, gboolean with_functions, const char *separator)
{
    enum { PIECE = 1 << 20 };
    g_autoptr(json_t) data = pm_picture_to_json(picture, with_functions);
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

static char *script_text(void)
{
    GString *script = g_string_new(NULL);
    pm_web_append_script(script);
    return g_string_free(g_string_append(script, pm_web_start_script), FALSE);
}

static char *style_text(void)
{
    GString *style = g_string_new(NULL);
    pm_web_append_style(style);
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

void pm_picture_write_svg(GString *out, const PmPicture *picture)
{
    g_autoptr(GString) still = g_string_new(NULL);
    g_autofree char *height = g_strdup_printf("%u", pm_still_write(still, picture));
    g_autofree char *width = g_strdup_printf("%d", PM_STILL_WIDTH);
    g_autofree char *data = embed_data(picture, FALSE, "<!---->");
    g_autofree char *script = script_text(), *style = style_text();
    fill(out, pm_web_svg_template,
         (const char *const[]){"WIDTH", width, "HEIGHT", height, "STYLE", style, "STILL",
                               still->str, "DATA", data, "SCRIPT", script, NULL});
}

void pm_picture_write_html(GString *out, const PmPicture *picture)
{
    g_autofree char *inert = pm_text_inert(picture->title);
    g_autofree char *title = g_markup_escape_text(inert, -1);
    g_autofree char *data = embed_data(picture, TRUE, "");
    g_autofree char *script = script_text(), *style = style_text();
    g_autofree char *script_hash = hash_of(script), *style_hash = hash_of(style);
    fill(out, pm_web_html_template,
         (const char *const[]){"TITLE", title, "STYLE", style, "STYLE_HASH", style_hash, "DATA",
                               data, "SCRIPT", script, "SCRIPT_HASH", script_hash, NULL});
}
