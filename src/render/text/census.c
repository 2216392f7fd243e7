#include "render/text/census.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

static guint64 number(const json_t *object, const char *key)
{
    return (guint64)pm_json_integer(object, key);
}

static void write_member(GString *out, const json_t *object, const char *key)
{
    pm_text_append_inert(out, pm_json_text(object, key) ? pm_json_text(object, key) : "?");
}

static void write_name(GString *out, const json_t *row)
{
    write_member(out, row, "name");
    g_string_append_c(out, '\n');
}

static gboolean is_managed(const json_t *answer)
{
    return g_strcmp0(pm_json_text(answer, "heap"), "dotnet") == 0;
}

static const char *noun(const json_t *answer)
{
    return is_managed(answer) ? "object" : "block";
}

static void write_total(GString *out, const json_t *answer, const char *adjective)
{
    guint64 count = number(answer, "count");
    g_string_append_printf(out, "%lu %s%s%s, %s", count, adjective, noun(answer), pm_plural(count),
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

static void write_quoted(GString *out, const char *text, glong most)
{
    g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), most));
    pm_text_append_inert(g_string_append_c(out, '"'), start);
    g_string_append(out, g_str_equal(start, text) ? "\"" : "\"...");
}

static void write_object(GString *out, const json_t *object)
{
    enum { PREVIEW_LETTERS = 48 };
    write_member(out, object, "address");
    g_string_append_printf(out, " %9s  ", pm_size_text(number(object, "size")).text);
    write_member(out, object, "type");
    const char *text = pm_json_text(object, "text");
    if (text)
        write_quoted(g_string_append(out, "  "), text, PREVIEW_LETTERS);
    g_string_append_c(out, '\n');
}

/* Of the column of fields' names, which is 0 if none of the first rows has one. */
static glong label_width(const json_t *rows, const char *key, gsize count)
{
    enum { WIDEST = 32 };
    glong width = 0;
    for (gsize i = 0; i < count; i++) {
        const char *label = pm_json_text(json_array_get(rows, i), key);
        width = MAX(width, label ? g_utf8_strlen(label, -1) : 0);
    }
    return MIN(width, WIDEST);
}

static void write_place(GString *out, const json_t *row, const char *key, glong width)
{
    g_autofree char *offset = json_is_integer(json_object_get(row, "offset"))
                                  ? g_strdup_printf("+0x%lx", number(row, "offset"))
                                  : g_strdup("");
    g_string_append_printf(out, "%10s  ", offset);
    g_autofree char *label = pm_text_inert(pm_json_text(row, key) ? pm_json_text(row, key) : "");
    if (width > 0)
        g_string_append_printf(out, "%s%*s  ", label, (int)MAX(width - g_utf8_strlen(label, -1), 0),
                               "");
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
        write_name(g_string_append_c(out, ' '), row);
    }
    write_rest(out, json_array_size(rows), top);
}

void pm_census_write_types(GString *out, const json_t *answer, guint top)
{
    write_total(out, answer, "");
    g_string_append(out, is_managed(answer) ? " in the managed heap, counting any garbage.\n"
                                            : " in use.\n");
    if (number(answer, "process_bytes") > 0)
        g_string_append_printf(out,
                               "Not covered: %s of the process's %s. That is the heap's free space "
                               "and\noverhead, stacks, globals, and what %s.\n",
                               pm_size_text(number(answer, "uncovered_bytes")).text,
                               pm_size_text(number(answer, "process_bytes")).text,
                               is_managed(answer) ? "the runtime and malloc hold (--native)"
                                                  : "is mapped without malloc");
    write_rows(out, json_object_get(answer, "types"), FALSE, top);
    write_footer(out, answer);
}

static void write_examples(GString *out, const json_t *rows, guint top)
{
    g_string_append(out, "\nOne of each, for 'show':\n");
    for (gsize i = 0; i < MIN(json_array_size(rows), top); i++)
        write_object(out, json_array_get(json_object_get(json_array_get(rows, i), "examples"), 0));
}

static void write_lost(GString *out, const json_t *answer, guint top)
{
    write_total(out, answer, "unreachable ");
    guint64 indirect = number(answer, "count") - number(answer, "direct_count");
    if (indirect > 0)
        g_string_append_printf(out, ": %lu lost directly, and %lu that only those lead to",
                               number(answer, "direct_count"), indirect);
    g_string_append(out, ".\n");
    write_rows(out, json_object_get(answer, "leaks"), TRUE, top);
    write_examples(out, json_object_get(answer, "leaks"), top);
}

static void write_possibly_lost(GString *out, const json_t *answer, guint top)
{
    const json_t *doubts = json_object_get(answer, "doubts");
    g_string_append(out, "\nPossibly lost:\n");
    for (gsize i = 0; i < json_array_size(doubts); i++) {
        write_total(g_string_append(out, "  "), json_array_get(doubts, i), "");
        write_member(g_string_append(out, ": "), json_array_get(doubts, i), "text");
        g_string_append(out, ".\n");
    }
    write_rows(out, json_object_get(answer, "possible_leaks"), FALSE, top);
    write_examples(out, json_object_get(answer, "possible_leaks"), top);
}

void pm_census_write_leaks(GString *out, const json_t *answer, guint top)
{
    gboolean has_doubts = number(answer, "possible_count") > 0;
    if (number(answer, "count") > 0)
        write_lost(out, answer, top);
    else if (has_doubts)
        g_string_append(out, "No block is surely lost.\n");
    else
        g_string_append(out, "No leak: every block can be reached. If memory grows all the same, "
                             "see what\n'types' counts, and ask 'why' of one of its blocks.\n");
    if (has_doubts)
        write_possibly_lost(out, answer, top);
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
    enum { SHOWN_LETTERS = 1000 };
    write_quoted(out, pm_json_text(row, "text"), SHOWN_LETTERS);
    g_string_append_c(out, '\n');
}

static void write_field(GString *out, const json_t *row)
{
    write_member(out, row, "value");
    write_member(g_string_append(out, "  ("), row, "type");
    g_string_append(out, ")\n");
}

static void write_heading(GString *out, const json_t *answer)
{
    const char *generation = pm_json_text(answer, "generation");
    write_member(out, answer, "address");
    g_string_append(out, ": ");
    write_member(out, answer, "type");
    g_string_append_printf(out, ", %lu bytes", number(answer, "size"));
    if (json_is_integer(json_object_get(answer, "length")))
        g_string_append_printf(out, ", length %lu", number(answer, "length"));
    if (generation)
        g_string_append_printf(
            out, g_ascii_isdigit(*generation) ? ", generation %s" : ", in the %s object heap",
            generation);
    g_string_append_c(out, '\n');
    if (is_managed(answer) && pm_json_text(answer, "text"))
        write_text(g_string_append(out, "\nText: "), answer);
}

typedef struct {
    const char *title, *rows, *count;
    const char *label; /* the key of a row's field */
    void (*write)(GString *out, const json_t *row);
} Section;

static void write_section(GString *out, const json_t *answer, const Section *section, guint top)
{
    const json_t *rows = json_object_get(answer, section->rows);
    gsize listed = json_array_size(rows), shown = MIN(listed, top);
    glong width = label_width(rows, section->label, shown);
    g_string_append_printf(out, "\n%s:%s\n", section->title, shown > 0 ? "" : " none");
    for (gsize i = 0; i < shown; i++) {
        write_place(out, json_array_get(rows, i), section->label, width);
        section->write(out, json_array_get(rows, i));
    }
    if (shown == listed && number(answer, section->count) > listed)
        g_string_append_printf(out, "and %lu more\n", number(answer, section->count) - listed);
    else
        write_rest(out, MAX(number(answer, section->count), listed), shown);
}

void pm_census_write_show(GString *out, const json_t *answer, guint top)
{
    const Section sections[] = {
        {"Text", is_managed(answer) ? "" : "texts", "", "", write_text},
        {"Fields", "fields", "", "name", write_field},
        {"Elements", "elements", "length", "name", write_field},
        {"It points to", "references", "reference_count", "field", write_object},
        {"Roots that point to it", "roots", "root_count", "", write_name},
        {is_managed(answer) ? "Objects that point to it" : "Blocks that point to it", "referrers",
         "referrer_count", "field", write_object},
    };
    write_heading(out, answer);
    for (gsize i = 0; i < G_N_ELEMENTS(sections); i++)
        if (json_is_array(json_object_get(answer, sections[i].rows)))
            write_section(out, answer, &sections[i], top);
    write_footer(out, answer);
}

void pm_census_write_why(GString *out, const json_t *answer, guint top)
{
    const json_t *path = json_object_get(answer, "path");
    gsize length = json_array_size(path), end = MAX(top / 4, 1);
    glong width = label_width(path, "field", length);
    if (length == 0) {
        write_object(out, answer);
        const char *doubt = pm_json_text(json_object_get(answer, "doubt"), "text");
        if (doubt)
            g_string_append_printf(out, "It is possibly lost: %s.\n", doubt);
        else
            g_string_append_printf(out, "No path leads to it: it %s.\n",
                                   is_managed(answer) ? "is garbage, and awaits collection"
                                                      : "has leaked");
    } else {
        write_name(out, json_object_get(answer, "root"));
    }
    for (gsize i = 0; i < length; i++) {
        if (i == end && length > 2 * end + 1) {
            i = length - end;
            g_string_append_printf(out, "%10s  %lu more %ss (--top)\n", "...",
                                   number(json_array_get(path, i), "depth") - end, noun(answer));
        }
        write_place(out, json_array_get(path, i), "field", width);
        g_string_append(out, "-> ");
        write_object(out, json_array_get(path, i));
    }
    write_footer(out, answer);
}

static void write_share(GString *out, const json_t *answer, const json_t *group)
{
    guint64 count = number(group, "count"), bytes = number(group, "bytes");
    g_string_append_printf(out, "\n%lu %s%s, %s (%.1f%%), such as ", count, noun(answer),
                           pm_plural(count), pm_size_text(bytes).text,
                           100.0 * (double)bytes / (double)number(answer, "bytes"));
    write_member(out, json_object_get(group, "example"), "address");
    g_string_append(out, ":\n");
}

static void write_link(GString *out, const json_t *link, glong width, const char *note)
{
    write_place(out, link, "field", width);
    write_member(g_string_append(out, "-> "), link, "type");
    g_string_append_printf(out, "%s\n", note);
}

static void write_chain(GString *out, const json_t *path)
{
    glong width = label_width(path, "field", json_array_size(path));
    for (gsize i = 0; i < json_array_size(path); i++) {
        const json_t *repeats = json_object_get(json_array_get(path, i), "repeats");
        width = MAX(width, label_width(repeats, "field", json_array_size(repeats)));
    }
    if (number(json_array_get(path, 0), "depth") > 0)
        g_string_append_printf(out, "%10s  %lu more steps\n", "...",
                               number(json_array_get(path, 0), "depth"));
    for (gsize i = 0; i < json_array_size(path); i++) {
        const json_t *step = json_array_get(path, i), *repeats = json_object_get(step, "repeats");
        write_link(out, step, width, "");
        for (gsize repeat = 0; repeat < json_array_size(repeats); repeat++)
            write_link(out, json_array_get(repeats, repeat), width, "  (any number of times)");
        if (number(step, "repeat_count") > json_array_size(repeats))
            g_string_append_printf(out, "%10s  %lu more that repeat\n", "...",
                                   number(step, "repeat_count") - json_array_size(repeats));
    }
}

void pm_census_write_holders(GString *out, const json_t *answer, guint top)
{
    const json_t *groups = json_object_get(answer, "groups");
    const json_t *unreachable = json_object_get(answer, "unreachable");
    const json_t *possible = json_object_get(answer, "possible");
    guint64 rest =
        number(answer, "bytes") - number(unreachable, "bytes") - number(possible, "bytes");
    gsize shown = MIN(json_array_size(groups), top);
    write_member(out, answer, "type");
    write_total(g_string_append(out, ": "), answer, "");
    g_string_append(out, ".\n");
    for (gsize i = 0; i < shown; i++) {
        const json_t *group = json_array_get(groups, i);
        write_share(out, answer, group);
        write_name(g_string_append(out, "  "), json_object_get(group, "root"));
        write_chain(out, json_object_get(group, "path"));
        rest -= number(group, "bytes");
    }
    guint64 more = number(answer, "group_count") - shown;
    if (more > 0)
        g_string_append_printf(out, "\nand %s in %lu more group%s%s\n", pm_size_text(rest).text,
                               more, pm_plural(more),
                               shown < json_array_size(groups) ? " (--top)" : "");
    if (number(unreachable, "count") > 0) {
        write_share(out, answer, unreachable);
        g_string_append_printf(out, "  unreachable: %s\n",
                               is_managed(answer) ? "garbage that awaits collection" : "leaked");
    }
    if (number(possible, "count") > 0) {
        write_share(out, answer, possible);
        g_string_append(out, "  possibly lost: 'leaks' says why\n");
    }
    write_footer(out, answer);
}
