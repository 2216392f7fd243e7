#include "render/census_text.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

static guint64 number(const json_t *object, const char *key)
{
    return (guint64)json_integer_value(json_object_get(object, key));
}

static void write_member(GString *out, const json_t *object, const char *key)
{
    pm_text_append_inert(out, json_string_value(json_object_get(object, key)));
}

static void write_total(GString *out, const json_t *answer, const char *adjective)
{
    guint64 count = number(answer, "count");
    g_string_append_printf(out, "%lu %sblock%s, %s", count, adjective, pm_plural(count),
                           pm_size_text(number(answer, "bytes")).text);
}

static void write_rest(GString *out, guint64 count, guint64 shown)
{
    if (count > shown)
        g_string_append_printf(out, "and %lu more (--top)\n", count - shown);
}

static void write_footer(GString *out, const json_t *answer)
{
    g_string_append_printf(out, "\nProcess %lu (", number(answer, "pid"));
    write_member(out, answer, "program");
    if (json_is_integer(json_object_get(answer, "pause_us")))
        g_string_append_printf(
            out, ") was stopped for %s.\n",
            pm_duration_text((gint64)number(answer, "pause_us") * PM_MICROSECOND).text);
    else
        g_string_append(out, "), from a core file.\n");
}

static void write_object(GString *out, const json_t *object)
{
    enum { PREVIEW_LETTERS = 48 };
    write_member(out, object, "address");
    g_string_append_printf(out, " %9s  ", pm_size_text(number(object, "size")).text);
    write_member(out, object, "type");
    const char *text = json_string_value(json_object_get(object, "text"));
    if (text) {
        g_autofree char *start =
            g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), PREVIEW_LETTERS));
        g_string_append(out, "  \"");
        pm_text_append_inert(out, start);
        g_string_append(out, g_str_equal(start, text) ? "\"" : "\"...");
    }
    g_string_append_c(out, '\n');
}

static void write_offset(GString *out, const json_t *row)
{
    g_autofree char *offset = json_is_integer(json_object_get(row, "offset"))
                                  ? g_strdup_printf("+0x%lx", number(row, "offset"))
                                  : g_strdup("");
    g_string_append_printf(out, "%10s  ", offset);
}

static void write_rows(GString *out, const json_t *rows, gboolean are_leaks, guint top)
{
    g_string_append_printf(out, "\n%10s %10s %s type\n", "count", "bytes",
                           are_leaks ? "    direct " : "");
    for (gsize i = 0; i < MIN(json_array_size(rows), top); i++) {
        const json_t *row = json_array_get(rows, i);
        g_string_append_printf(out, "%10lu %10s ", number(row, "count"),
                               pm_size_text(number(row, "bytes")).text);
        if (are_leaks)
            g_string_append_printf(out, "%10lu ", number(row, "direct_count"));
        g_string_append_c(out, ' ');
        write_member(out, row, "name");
        g_string_append_c(out, '\n');
    }
    write_rest(out, json_array_size(rows), top);
}

void pm_census_write_types(GString *out, const json_t *answer, guint top)
{
    write_total(out, answer, "");
    g_string_append(out, " in use.\n");
    write_rows(out, json_object_get(answer, "types"), FALSE, top);
    write_footer(out, answer);
}

void pm_census_write_leaks(GString *out, const json_t *answer, guint top)
{
    const json_t *rows = json_object_get(answer, "leaks");
    if (json_array_size(rows) == 0) {
        g_string_append(out, "No leak: every block can be reached. If memory grows all the same, "
                             "see what\n'types' counts, and ask 'why' of one of its blocks.\n");
    } else {
        write_total(out, answer, "unreachable ");
        guint64 indirect = number(answer, "count") - number(answer, "direct_count");
        if (indirect > 0)
            g_string_append_printf(out, ": %lu lost directly, and %lu that only those lead to",
                                   number(answer, "direct_count"), indirect);
        g_string_append(out, ".\n");
        write_rows(out, rows, TRUE, top);
        g_string_append(out, "\nOne of each, for 'show':\n");
    }
    for (gsize i = 0; i < MIN(json_array_size(rows), top); i++)
        write_object(out, json_array_get(json_object_get(json_array_get(rows, i), "examples"), 0));
    write_footer(out, answer);
}

void pm_census_write_list(GString *out, const json_t *answer, guint top)
{
    const json_t *objects = json_object_get(answer, "objects");
    write_total(out, answer, "");
    g_string_append(out, ".\n\n");
    for (gsize i = 0; i < MIN(json_array_size(objects), top); i++)
        write_object(out, json_array_get(objects, i));
    write_rest(out, number(answer, "count"), top);
    write_footer(out, answer);
}

static void write_text(GString *out, const json_t *row)
{
    g_string_append_c(out, '"');
    write_member(out, row, "text");
    g_string_append(out, "\"\n");
}

static void write_root(GString *out, const json_t *root)
{
    write_member(out, root, "name");
    g_string_append_c(out, '\n');
}

void pm_census_write_show(GString *out, const json_t *answer, guint top)
{
    static const struct {
        const char *title, *rows, *count;
        void (*write)(GString *out, const json_t *row);
    } sections[] = {
        {"Text", "texts", "", write_text},
        {"It points to", "references", "reference_count", write_object},
        {"Roots that point to it", "roots", "root_count", write_root},
        {"Blocks that point to it", "referrers", "referrer_count", write_object},
    };
    write_member(out, answer, "address");
    g_string_append(out, ": ");
    write_member(out, answer, "type");
    g_string_append_printf(out, ", %lu bytes\n", number(answer, "size"));
    for (gsize i = 0; i < G_N_ELEMENTS(sections); i++) {
        const json_t *rows = json_object_get(answer, sections[i].rows);
        gsize shown = MIN(json_array_size(rows), top);
        g_string_append_printf(out, "\n%s:%s\n", sections[i].title, shown > 0 ? "" : " none");
        for (gsize row = 0; row < shown; row++) {
            write_offset(out, json_array_get(rows, row));
            sections[i].write(out, json_array_get(rows, row));
        }
        write_rest(out, MAX(number(answer, sections[i].count), json_array_size(rows)), shown);
    }
    write_footer(out, answer);
}

void pm_census_write_why(GString *out, const json_t *answer, guint top)
{
    const json_t *path = json_object_get(answer, "path");
    gsize length = json_array_size(path), end = MAX(top / 4, 1);
    if (length == 0) {
        write_object(out, answer);
        g_string_append(out, "No path leads to it: it has leaked.\n");
    } else {
        write_root(out, json_object_get(answer, "root"));
    }
    for (gsize i = 0; i < length; i++) {
        if (i == end && length > 2 * end + 1) {
            i = length - end;
            g_string_append_printf(out, "%10s  %lu more blocks (--top)\n", "...",
                                   number(json_array_get(path, i), "depth") - end);
        }
        write_offset(out, json_array_get(path, i));
        g_string_append(out, "-> ");
        write_object(out, json_array_get(path, i));
    }
    write_footer(out, answer);
}
