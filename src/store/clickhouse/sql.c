#include "store/clickhouse/sql.h"

#include "profile/labels.h"

#include <string.h>

void pm_ch_fill(GString *query, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *mark = g_strdup_printf("{%s}", name);
    g_string_replace(query, mark, value, 0);
}

void pm_ch_fill_ids(GString *query, const char *name, GHashTable *ids)
{
    /* As one string: the parser is slow with many literals, and has a limit on them. */
    g_autoptr(GString) list = g_string_new(NULL);
    GHashTableIter next;
    g_hash_table_iter_init(&next, ids);
    for (void *id; g_hash_table_iter_next(&next, &id, NULL);)
        g_string_append_printf(list, "%s%ld", list->len > 0 ? "," : "", (PmId)GPOINTER_TO_SIZE(id));
    pm_ch_fill(query, name, "CAST('[%s]' AS Array(Int64))", list->str);
}

static void append_text(GString *query, const char *before, const char *text, const char *after)
{
    g_autofree char *whole = g_strconcat(before, text, after, NULL);
    g_string_append(query, "unhex('");
    for (const char *at = whole; *at; at++)
        g_string_append_printf(query, "%02x", (guint8)*at);
    g_string_append(query, "')");
}

void pm_ch_fill_selection(GString *query, PmTimeRange range, json_t *labels,
                          const char *experiments)
{
    g_autoptr(GString) selected = g_string_new(NULL), wanted = g_string_new(NULL);
    g_string_printf(selected, "day >= %ld AND day <= %ld AND time_us >= %ld AND time_us < %ld",
                    range.since_us / PM_CH_DAY_US, range.until_us / PM_CH_DAY_US, range.since_us,
                    range.until_us);
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value) {
        append_text(g_string_append(selected, " AND has(labels, "), key, "=",
                    json_string_value(value));
        g_string_append_c(selected, ')');
    }
    g_auto(GStrv) ids = g_strsplit(experiments ? experiments : "", ",", -1);
    for (char **id = ids; *id; id++) {
        g_string_append(wanted, id > ids ? " AND " : "");
        append_text(g_string_append(wanted, "position(concat(',', tags, ','), "), ",", *id, ",");
        g_string_append(wanted, ") > 0");
    }
    pm_ch_fill(query, "selected", "%s", selected->str);
    /* Old servers want a lambda to use its argument. */
    pm_ch_fill(query, "wanted", "(%s)", *ids ? wanted->str : "length(tags) >= 0");
}

void pm_ch_fill_group_label(GString *query, PmGrouping grouping)
{
    g_autoptr(GString) value = g_string_new("''");
    if (pm_grouping_is_label(grouping)) {
        append_text(g_string_assign(value, "substring(arrayFirst(label -> position(label, "), "",
                    grouping, "=");
        g_string_append_printf(value, ") = 1, labels), %zu, %d)", strlen(grouping) + 2,
                               PM_MAX_LABEL_VALUE);
    }
    pm_ch_fill(query, "group_label", "%s", value->str);
}
