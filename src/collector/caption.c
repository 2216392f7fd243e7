#include "collector/caption.h"

#include "base/gzip.h"
#include "base/text.h"
#include "base/units.h"
#include "render/web/page.h"
#include "share/pprof.pb-c.h"

#include <string.h>

enum { NAME_LETTERS = 70 }; /* of each source, so that a name stays under NAME_MAX */

static PmQuantity time_text(gint64 time_us)
{
    return pm_time_text(time_us, FALSE);
}

char *pm_caption_period(const PmCaption *caption)
{
    const PmTimeRange *range = &caption->range;
    if (range->since_us == 0)
        return g_strdup_printf("All time to %s", time_text(range->until_us).text);
    return g_strdup_printf("From %s to %s", time_text(range->since_us).text,
                           time_text(range->until_us).text);
}

static void append_source(GString *name, const char *source)
{
    gsize start = g_string_append_c(name, '_')->len;
    for (const char *at = source; *at && name->len - start < NAME_LETTERS; at++)
        if (g_ascii_isalnum(*at) || *at == '.')
            g_string_append_c(name, *at);
        else if (name->str[name->len - 1] != '-')
            g_string_append_c(name, '-');
}

/* In ISO 8601's basic form, which has no colons. */
static void append_time(GString *name, const char *before, gint64 time_us)
{
    g_string_append(name, before);
    PmQuantity time = time_text(time_us);
    for (const char *at = time.text; *at; at++)
        if (g_ascii_isalnum(*at))
            g_string_append_c(name, *at);
}

char *pm_caption_file_stem(const PmCaption *caption, const char *kind)
{
    GString *name = g_string_new(kind);
    if (caption->source[PM_SIDE_B]) {
        append_source(name, caption->source[PM_SIDE_B]);
        g_string_append(name, "_against");
    }
    append_source(name, caption->source[PM_SIDE_A]);
    if (caption->range.since_us != 0)
        append_time(name, "_", caption->range.since_us);
    append_time(name, "_to_", caption->range.until_us);
    return g_string_free(name, FALSE);
}

static char *line_of(const PmCaption *caption)
{
    g_autofree char *period = pm_caption_period(caption);
    const char *a = caption->source[PM_SIDE_A], *b = caption->source[PM_SIDE_B];
    g_autofree char *line =
        g_strdup_printf("%s%s%s. %s.", b ? b : "", b ? " against " : "", a, period);
    return pm_text_inert(line);
}

/* As the last member of the file's object. */
static void insert_in_json(const PmCaption *caption, GString *file)
{
    json_t *sources = json_array();
    for (int side = 0; side < PM_SIDES && caption->source[side]; side++)
        json_array_append_new(sources, pm_page_text(caption->source[side]));
    PmQuantity since = time_text(caption->range.since_us),
               until = time_text(caption->range.until_us);
    g_autoptr(json_t) query =
        json_pack("{so ss? ss}", "sources", sources, "since",
                  caption->range.since_us ? since.text : NULL, "until", until.text);
    gsize end = (gsize)(strrchr(file->str, '}') - file->str);
    while (g_ascii_isspace(file->str[end - 1]))
        end--;
    g_string_append(g_string_truncate(file, end), ",\n\"query\": ");
    pm_json_append_line(file, query);
    g_string_append(file, "}\n");
}

/* As a comment. Protocol buffers that follow one another are read as one. */
static void insert_in_pprof(const char *line, GString *file)
{
    g_autoptr(GString) packed = pm_gunzip(file->str, file->len, G_MAXSSIZE, NULL);
    Pprof__Profile *profile =
        packed ? pprof__profile__unpack(NULL, packed->len, (const guint8 *)packed->str) : NULL;
    if (!profile)
        return;
    Pprof__Profile more = PPROF__PROFILE__INIT;
    more.n_strings = more.n_comments = 1;
    more.strings = &(ProtobufCBinaryData){strlen(line), (guint8 *)line};
    more.comments = &(gint64){(gint64)profile->n_strings};
    pprof__profile__free_unpacked(profile, NULL);
    gsize start = packed->len;
    g_string_set_size(packed, start + pprof__profile__get_packed_size(&more));
    pprof__profile__pack(&more, (guint8 *)packed->str + start);
    g_autoptr(GString) zipped = pm_gzip(packed->str, packed->len);
    g_string_append_len(g_string_truncate(file, 0), zipped->str, (gssize)zipped->len);
}

void pm_caption_insert(const PmCaption *caption, PmFormat format, GString *file)
{
    g_autofree char *line = line_of(caption);
    if (format == PM_FORMAT_TEXT)
        g_string_prepend(g_string_prepend(file, "\n\n"), line);
    else if (format == PM_FORMAT_JSON)
        insert_in_json(caption, file);
    else if (format == PM_FORMAT_PPROF)
        insert_in_pprof(line, file);
}
