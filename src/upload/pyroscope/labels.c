#include "upload/pyroscope/labels.h"

#include "base/log.h"
#include "base/text.h"
#include "protocol/checks.h"

#include <string.h>

/* Of the server's 30, five go to experiment, the part, __name__, __delta__ and pyroscope_spy. */
enum { MAX_LABELS = 25, MAX_VALUE = 2048 };

#define ALPHANUMERIC G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS
#define ELLIPSIS "..."

/* /ingest ends a value at a comma or a brace, and trims the space around it. */
static void append_escaped(GString *out, const char *value)
{
    for (const char *at = value, *next; *at; at = next) {
        next = g_utf8_next_char(at);
        gunichar letter = g_utf8_get_char(at);
        gboolean is_blank = g_unichar_isspace(letter) || g_unichar_iscntrl(letter);
        gboolean is_escaped = strchr(",}%", *at) || (is_blank && (at == value || !*next));
        for (const char *byte = at; byte < next; byte++)
            g_string_append_printf(out, is_escaped ? "%%%02X" : "%c", (guchar)*byte);
    }
}

void pm_pyroscope_label(json_t *labels, const char *key, const char *value, PmPyroscopeApi api)
{
    if (!value || !*value)
        return;
    g_autoptr(GString) text = g_string_new(api == PM_PYROSCOPE_INGEST ? NULL : value);
    if (api == PM_PYROSCOPE_INGEST)
        append_escaped(text, value);
    if (text->len > MAX_VALUE) {
        const char *end;
        g_utf8_validate(text->str, MAX_VALUE - (gssize)strlen(ELLIPSIS), &end);
        g_string_append(g_string_truncate(text, (gsize)(end - text->str)), ELLIPSIS);
    }
    json_object_set_new(labels, key, json_string(text->str));
}

GPtrArray *pm_pyroscope_label_keys(json_t *labels)
{
    GPtrArray *keys = g_ptr_array_new();
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value)
        g_ptr_array_add(keys, (void *)key);
    g_ptr_array_sort(keys, pm_text_compare_indirect);
    return keys;
}

static void set_service(json_t *labels, const json_t *own, PmPyroscopeApi api)
{
    const char *given = pm_unless_empty(pm_json_text(own, "service_name"))
                            ?: pm_unless_empty(pm_json_text(own, "service"));
    g_autofree char *name = g_strdup(given ?: "unknown_service");
    if (api == PM_PYROSCOPE_INGEST)
        g_strcanon(name, ALPHANUMERIC "_./-", '_');
    pm_pyroscope_label(labels, "service_name", name, api);
}

/* Names start with no digit, and two underscores mark the server's own. */
static char *name_for(const char *key, const json_t *labels, const json_t *own)
{
    static const char *const taken[] = {PM_PYROSCOPE_PART, "pyroscope_spy", NULL};
    GString *name = g_string_new(key);
    g_strcanon(name->str, ALPHANUMERIC, '_');
    if (g_ascii_isdigit(*name->str) || g_str_has_prefix(name->str, "__"))
        g_string_prepend(name, "label_");
    while (g_strv_contains(taken, name->str) || json_object_get(labels, name->str) ||
           (!g_str_equal(name->str, key) && json_object_get(own, name->str)))
        g_string_prepend(name, "label_");
    return g_string_free(name, FALSE);
}

json_t *pm_pyroscope_labels(json_t *own, gboolean is_heap, PmPyroscopeApi api)
{
    static const char *const places[] = {"host", "container", "container_name",
                                         "pod",  "namespace", NULL};
    static const char *const others[] = {"service", "service_name", "pid", "container_pid", NULL};
    json_t *labels = json_object();
    set_service(labels, own, api);
    for (const char *const *key = places; *key; key++)
        pm_pyroscope_label(labels, *key, pm_json_text(own, *key), api);
    g_autoptr(GPtrArray) keys = pm_pyroscope_label_keys(own);
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        if (g_strv_contains(places, key) || g_strv_contains(others, key))
            continue;
        g_autofree char *name = name_for(key, labels, own);
        if (json_object_size(labels) < MAX_LABELS)
            pm_pyroscope_label(labels, name, pm_json_text(own, key), api);
        else
            pm_log_once("Pyroscope does not get the label %s, as it takes only 30: use fewer", key);
    }
    /* A heap has no parts, so this takes that label's room. */
    if (is_heap)
        pm_pyroscope_label(labels, "pid", pm_json_text(own, "pid"), api);
    return labels;
}
