#include "formats/backtrace_frame.h"

#include "formats/imported_names.h"
#include "protocol/checks.h"

/* Arguments differ from one thread to the next, and are no part of the key. */
typedef struct {
    PmBacktraceLineKind kind;
    PmSpan name, place;
} Key;

typedef struct {
    Key key;
    PmBacktraceFrame found;
} Known;

/* A word at a time, since this is most of the work on a large backtrace. */
static guint64 hash_span(guint64 hash, PmSpan span)
{
    const guint64 odd = G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    guint64 word = 0;
    if (pm_span_length(span) < sizeof word) {
        for (const char *at = span.start; at < span.end; at++)
            word = word << 8 | (guchar)*at;
    } else {
        for (const char *at = span.start; at < span.end - sizeof word; at += sizeof word) {
            memcpy(&word, at, sizeof word);
            hash = ((hash << 23 | hash >> 41) ^ word) * odd;
        }
        memcpy(&word, span.end - sizeof word, sizeof word);
    }
    return ((hash << 23 | hash >> 41) ^ word) * odd;
}

static guint key_hash(const void *data)
{
    const Key *key = data;
    return (guint)((hash_span(1, key->name) + hash_span(2, key->place)) >> 32);
}

static gboolean span_equal(PmSpan a, PmSpan b)
{
    return pm_span_length(a) == pm_span_length(b) &&
           memcmp(a.start, b.start, pm_span_length(a)) == 0;
}

static gboolean key_equal(const void *left, const void *right)
{
    const Key *a = left, *b = right;
    return a->kind == b->kind && span_equal(a->name, b->name) && span_equal(a->place, b->place);
}

GHashTable *pm_backtrace_frames_create(void)
{
    return g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
}

static gboolean starts_place(PmSpan text)
{
    return (pm_span_skip(&text, "at") || pm_span_skip(&text, "from")) &&
           (text.start == text.end || *text.start == ' ');
}

/* `rest` follows a parenthesis. One in a name has no "argument=", and more than a place after. */
static gboolean starts_arguments(PmSpan rest)
{
    if (pm_span_skip(&rest, ")"))
        return rest.start == rest.end || (pm_span_skip(&rest, " ") && starts_place(rest));
    if (pm_span_skip(&rest, "...)"))
        return rest.start == rest.end || pm_span_starts(rest, " at");
    pm_span_skip(&rest, " ");
    const char *at = rest.start;
    while (at < rest.end && (g_ascii_isalnum(*at) || *at == '_' || strchr("@#~.$&", *at)))
        at++;
    return (at < rest.end && *at == '=') || pm_span_starts(rest, "<error");
}

static const char *find_name_end(PmSpan text)
{
    for (const char *at = text.start; (at = memchr(at, '(', (gsize)(text.end - at))); at++)
        if (at > text.start && at[-1] == ' ' && starts_arguments((PmSpan){at + 1, text.end}))
            return at - 1;
    gboolean is_special = pm_span_starts(text, "<signal handler called>") ||
                          pm_span_starts(text, "<function called from gdb>");
    return is_special ? text.end : NULL;
}

/* "at FILE:LINE" or "from MODULE", or nothing. From the end, since arguments may hold anything. */
static PmSpan find_place(PmSpan text)
{
    gboolean has_line = pm_span_final_number(text, ':') != NULL;
    const char *at = text.end;
    while ((at = memrchr(text.start, ')', (gsize)(at - text.start))) && at + 1 < text.end) {
        PmSpan place = {at + 1, text.end};
        if (has_line ? pm_span_starts(place, " at ") : pm_span_starts(place, " from "))
            return (PmSpan){at + 2, text.end};
    }
    return (PmSpan){text.end, text.end};
}

/* "NAME at FILE:LINE" or "NAME from MODULE", with no arguments, as pt-eustack-resolver writes. */
static const char *find_bare_place(PmSpan text)
{
    const char *mark = pm_span_final_number(text, ':') ? " at " : " from ";
    return g_strrstr_len(text.start, (gssize)pm_span_length(text), mark);
}

gboolean pm_backtrace_frame_has_name(PmSpan text)
{
    return find_name_end(text) != NULL;
}

gboolean pm_backtrace_frame_continues(PmSpan text, PmSpan next)
{
    const char *name_end = find_name_end(text);
    if (!name_end)
        return !find_bare_place(text);
    if (name_end == text.end || pm_span_length(find_place(text)) > 0)
        return FALSE;
    return text.end[-1] != ')' || starts_place(next);
}

typedef struct {
    char *name, *file, *module;
    int line;
} Parts;

static char *span_copy(PmSpan span)
{
    return g_strndup(span.start, pm_span_length(span));
}

/* FILE:LINE or FILE:LINE:COLUMN. */
static void split_source(PmSpan source, Parts *parts)
{
    const char *colon = pm_span_final_number(source, ':');
    if (!colon)
        return;
    const char *earlier = pm_span_final_number((PmSpan){source.start, colon}, ':');
    colon = earlier ? earlier : colon;
    g_autofree char *number = span_copy((PmSpan){colon + 1, source.end});
    guint64 line = g_ascii_strtoull(number, NULL, 10);
    parts->file = span_copy((PmSpan){source.start, colon});
    parts->line = line <= G_MAXINT ? (int)line : 0;
}

static Parts split_gdb(const Key *key)
{
    Parts parts = {span_copy(key->name)};
    PmSpan place = key->place;
    if (pm_span_skip(&place, "at "))
        split_source(place, &parts);
    else if (pm_span_skip(&place, "from "))
        parts.module = span_copy(place);
    return parts;
}

/* "NAME - MODULE  FILE:LINE:COLUMN", where any part may be missing. */
static Parts split_eu(const Key *key)
{
    Parts parts = {span_copy(key->name)};
    char *gap = strstr(parts.name, "  "), *last_gap = g_strrstr(parts.name, "  ");
    if (gap && last_gap) {
        split_source((PmSpan){last_gap + 2, last_gap + strlen(last_gap)}, &parts);
        *gap = '\0';
    }
    char *dash = g_str_has_prefix(parts.name, "- ") ? parts.name : g_strrstr(parts.name, " - ");
    if (dash && !g_str_has_prefix(dash, " - (")) {
        parts.module = g_strchug(g_strdup(dash + 2));
        *dash = '\0';
    }
    return parts;
}

static PmBacktraceFrame make_frame(const Key *key, PmPool *pool)
{
    Parts parts = key->kind == PM_BACKTRACE_EU_FRAME ? split_eu(key) : split_gdb(key);
    g_autofree char *name = parts.name, *file_text = parts.file, *module_text = parts.module;
    const char *file = pm_unless_empty(file_text), *module = pm_unless_empty(module_text);
    g_autofree char *function = NULL;
    gboolean is_named = *g_strstrip(name) && *name != '?';
    if (is_named) {
        function = pm_imported_signature(name);
    } else {
        /* An address alone would not add up across processes, nor within a function. */
        g_autofree char *library = module ? g_path_get_basename(module) : NULL;
        function = library ? g_strdup_printf("[%s]", library) : g_strdup(PM_UNKNOWN_FUNCTION);
    }
    return (PmBacktraceFrame){
        pm_pool_frame(pool, &(PmFrame){function, file, module, parts.line}),
        pm_pool_frame(pool, &(PmFrame){function, file, module, parts.line, PM_FRAME_INLINED}),
        is_named};
}

const PmBacktraceFrame *pm_backtrace_frames_read(GHashTable *frames, const PmBacktraceLine *line,
                                                 PmPool *pool)
{
    PmSpan text = line->text;
    Key key = {line->kind, text, {text.end, text.end}};
    if (line->kind == PM_BACKTRACE_GDB_FRAME) {
        if ((key.name.end = find_name_end(text)))
            key.place = find_place((PmSpan){key.name.end, text.end});
        else if ((key.name.end = find_bare_place(text)))
            key.place.start = key.name.end + 1;
        else
            return NULL;
    } else if (line->kind == PM_BACKTRACE_PSTACK_FRAME) {
        const char *space = memchr(text.start, ' ', pm_span_length(text));
        key.name.end = space ? space : text.end;
    }
    Known *known = g_hash_table_lookup(frames, &key);
    if (!known) {
        known = g_new(Known, 1);
        *known = (Known){key, make_frame(&key, pool)};
        g_hash_table_add(frames, known);
    }
    return &known->found;
}
