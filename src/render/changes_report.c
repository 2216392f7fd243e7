#include "render/changes_report.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "changes/level_shifts.h"
#include "diff/diff.h"
#include "render/diff_json.h"
#include "render/text/verdict.h"

static char *selector_of(const PmChangesReport *report, const PmLastingChange *change, int side)
{
    PmSelector selector = *report->selector;
    pm_time_range_narrow(&selector.range, &change->range[side]);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *terms =
        pm_selector_format(&(PmSelector){selector.experiments, selector.labels});
    gint64 since_us = selector.range.since_us, until_us = selector.range.until_us;
    g_string_printf(text, "%s%ssince=%s,", terms ?: "", terms ? "," : "",
                    pm_time_text(since_us, since_us % G_USEC_PER_SEC != 0).text);
    return g_strconcat(text->str,
                       "until=", pm_time_text(until_us, until_us % G_USEC_PER_SEC != 0).text, NULL);
}

static char *command_of(const PmChangesReport *report, const PmLastingChange *change)
{
    GString *command = g_string_new("pmprof-diff");
    for (int side = 0; side < PM_SIDES; side++) {
        g_autofree char *selector = selector_of(report, change, side),
                        *quoted = g_shell_quote(selector);
        g_string_append_printf(command, " %s", quoted);
    }
    g_autofree char *focus = change->needs_focus ? g_shell_quote(change->name) : NULL;
    if (focus)
        g_string_append_printf(command, " --focus %s", focus);
    return g_string_free(g_string_append(command, report->options), FALSE);
}

static void append_list(GString *text, const char *noun, const GPtrArray *names,
                        int most_characters)
{
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(text, "%s%s %.*s", text->len > 0 ? ", " : "It came with ", noun,
                               most_characters, (const char *)names->pdata[i]);
}

/* What follows the function's name. */
static char *describe(const PmLastingChange *change)
{
    enum { SHORT_ID = 12 };
    g_autofree char *size = pm_change_describe(&change->change, change->unit, &change->total);
    g_autoptr(GString) arrivals = g_string_new(NULL);
    append_list(arrivals, "build", change->builds, SHORT_ID);
    append_list(arrivals, "experiment", change->experiments, G_MAXINT);
    return g_strdup_printf("%s%s%s%s", size, arrivals->len > 0 ? " " : "", arrivals->str,
                           arrivals->len > 0 ? "." : "");
}

static json_t *texts_to_json(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(array, json_string(texts->pdata[i]));
    return array;
}

json_t *pm_changes_to_json(const PmChangesReport *report)
{
    json_t *list = json_array();
    for (guint i = 0; i < report->changes->len; i++) {
        const PmLastingChange *change = report->changes->pdata[i];
        g_autofree char *text = describe(change), *command = command_of(report, change),
                        *valid = g_utf8_make_valid(command, -1);
        g_autofree char *before = selector_of(report, change, PM_SIDE_A),
                        *after = selector_of(report, change, PM_SIDE_B);
        json_t *row =
            json_pack("{ss sI}", "name", change->name, "time_us", (json_int_t)change->time_us);
        json_object_update_new(row, pm_change_to_json(&change->change));
        json_object_update_new(
            row, json_pack("{ss sf so so ss ss ss sb ss}", "unit", pm_values_names[change->unit],
                           "share", pm_lasting_change_share(change), "build_ids",
                           texts_to_json(change->builds), "experiments",
                           texts_to_json(change->experiments), "text", text, "before", before,
                           "after", after, "needs_focus", change->needs_focus, "command", valid));
        json_array_append_new(list, row);
    }
    return list;
}

void pm_changes_write_text(GString *out, const PmChangesReport *report)
{
    const PmCpuTimeline *timeline = report->timeline;
    guint count = report->changes->len;
    if (timeline->steps < 2 * PM_LASTING_STEPS)
        g_string_append(out, "There are too few captures to look for a lasting change");
    else if (count == 0)
        g_string_append(out, "No lasting change stands out");
    else
        g_string_append_printf(out, "%u lasting change%s", count, pm_plural(count));
    g_string_append_printf(out, " from %s to %s, in steps of %s.\n",
                           pm_time_text(timeline->first_us, FALSE).text,
                           pm_time_text(timeline->last_us, FALSE).text,
                           pm_duration_text(timeline->step_us * PM_MICROSECOND).text);
    for (guint i = 0; i < count; i++) {
        const PmLastingChange *change = report->changes->pdata[i];
        g_autofree char *text = describe(change), *command = command_of(report, change);
        g_string_append_printf(out, "\n%s  ", pm_time_text(change->time_us, FALSE).text);
        pm_text_append_inert(out, change->name);
        pm_text_append_line(g_string_append_c(out, ' '), text);
        pm_text_append_line(g_string_append(out, "  "), command);
    }
}
