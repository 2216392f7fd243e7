#include "render/text/type_growth.h"

#include "base/text.h"
#include "base/units.h"
#include "diff/type_growth.h"

static PmQuantity bytes_of(const json_t *row, const char *side)
{
    json_int_t bytes = pm_growth_figure(row, side, "bytes");
    return pm_size_text((guint64)ABS(bytes));
}

static gboolean has_status(const json_t *row, const char *status)
{
    return g_str_equal(pm_json_text(row, "status"), status);
}

static void write_change(GString *out, const json_t *row, const char *noun)
{
    json_int_t bytes = pm_growth_figure(row, "delta", "bytes");
    json_int_t count = pm_growth_figure(row, "b", "count");
    if (bytes == 0)
        g_string_append_printf(out, " stayed at %s", bytes_of(row, "b").text);
    else
        g_string_append_printf(out, " %s by %s to %s", bytes > 0 ? "grew" : "shrank",
                               bytes_of(row, "delta").text, bytes_of(row, "b").text);
    g_string_append_printf(out, ", from %lld to %lld %s%s.\n", pm_growth_figure(row, "a", "count"),
                           count, noun, pm_plural((guint64)count));
}

static void write_side(GString *out, const json_t *side, const char *letter)
{
    const json_t *pid = json_object_get(side, "pid");
    g_string_append_printf(out, "%s = ", letter);
    pm_text_append_inert(out, pm_json_text(side, "source"));
    if (json_is_integer(pid) && pm_json_text(side, "program")) {
        g_string_append_printf(out, ": process %lld (", json_integer_value(pid));
        pm_text_append_inert(out, pm_json_text(side, "program"));
        g_string_append_c(out, ')');
    }
    g_string_append_c(out, '\n');
}

static void write_row(GString *out, const json_t *row)
{
    json_int_t bytes = pm_growth_figure(row, "delta", "bytes");
    g_autofree char *change = g_strconcat(bytes < 0 ? "-" : "+", bytes_of(row, "delta").text, NULL);
    g_string_append_printf(out, "%9lld %9lld %+9lld  %10s %10s %10s  ",
                           pm_growth_figure(row, "a", "count"), pm_growth_figure(row, "b", "count"),
                           pm_growth_figure(row, "delta", "count"), bytes_of(row, "a").text,
                           bytes_of(row, "b").text, change);
    pm_text_append_inert(out, pm_json_text(row, "name"));
    if (has_status(row, "new") || has_status(row, "gone"))
        g_string_append_printf(out, " (%s)", pm_json_text(row, "status"));
    g_string_append_c(out, '\n');
}

void pm_type_growth_write_text(GString *out, const json_t *growth, guint top)
{
    gboolean is_managed = !g_str_equal(pm_json_text(growth, "heap"), "malloc");
    const char *noun = is_managed ? "object" : "block";
    const json_t *rows = json_object_get(growth, "types"), *first = json_array_get(rows, 0);
    gsize changed = 0;
    while (changed < json_array_size(rows) && !has_status(json_array_get(rows, changed), "same"))
        changed++;
    if (pm_growth_figure(first, "delta", "bytes") > 0) {
        pm_text_append_inert(out, pm_json_text(first, "name"));
        write_change(out, first, noun);
    } else {
        g_string_append_printf(out, "No type %s.\n", changed > 0 ? "grew" : "changed");
    }
    write_change(g_string_append(out, "The heap"), growth, noun);
    write_side(g_string_append_c(out, '\n'), json_object_get(growth, "a"), "A");
    write_side(out, json_object_get(growth, "b"), "B");
    if (changed == 0)
        return;
    g_string_append_printf(out, "\n%9s %9s %9s  %10s %10s %10s  type\n", "count A", "count B",
                           "change", "bytes A", "bytes B", "change");
    for (gsize i = 0; i < MIN(changed, top); i++)
        write_row(out, json_array_get(rows, i));
    if (changed > top)
        g_string_append_printf(out, "and %zu more (--top)\n", changed - top);
    if (is_managed)
        g_string_append(out, "\nGarbage that awaits collection counts too. 'pmprof-heap why TYPE' "
                             "tells it from what is held.\n");
}
