#include "profile/labels.h"

#include "base/error.h"

#include <string.h>

void pm_labels_set(json_t *labels, const char *key, const char *value)
{
    /* Making a byte valid can triple it. */
    gsize limit =
        g_utf8_validate(value, -1, NULL) ? PM_MAX_LABEL_VALUE - 2 : PM_MAX_LABEL_VALUE / 3;
    g_autofree char *valid = g_utf8_make_valid(value, (gssize)strnlen(value, limit));
    json_object_set_new(labels, key, json_string(valid));
}

gboolean pm_label_key_is_valid(const char *key)
{
    gsize length = strspn(key, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-");
    return length > 0 && !key[length] && length <= PM_MAX_LABEL_KEY;
}

static gboolean check_label(const char *key, const char *value, GError **error)
{
    if (!pm_label_key_is_valid(key))
        return pm_fail(error, PM_ERROR_INVALID,
                       "a label's key must be 1 to %d letters, digits, '_', '.' or '-'",
                       PM_MAX_LABEL_KEY);
    if (g_str_equal(key, "experiment"))
        return pm_fail(error, PM_ERROR_INVALID, "'experiment' is not a label: use --experiment");
    if (g_ascii_strcasecmp(key, "since") == 0 || g_ascii_strcasecmp(key, "until") == 0)
        return pm_fail(error, PM_ERROR_INVALID, "'%s' is not a label: selectors use it", key);
    if (!value || strlen(value) > PM_MAX_LABEL_VALUE || !g_utf8_validate(value, -1, NULL))
        return pm_fail(error, PM_ERROR_INVALID, "label %s must be UTF-8 text of at most %d bytes",
                       key, PM_MAX_LABEL_VALUE);
    return TRUE;
}

gboolean pm_labels_assign(json_t *labels, const char *assignment, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
    if (g_strv_length(parts) != 2)
        return pm_fail(error, PM_ERROR_INVALID, "'%s' is not KEY=VALUE", assignment);
    if (!check_label(g_strstrip(parts[0]), g_strstrip(parts[1]), error))
        return FALSE;
    json_object_set_new(labels, parts[0], json_string(parts[1]));
    return TRUE;
}

gboolean pm_labels_check(json_t *labels, GError **error)
{
    if (!pm_json_unpack(labels, "labels", error, "{}"))
        return FALSE;
    if (json_object_size(labels) > PM_MAX_LABELS)
        return pm_fail(error, PM_ERROR_LIMIT, "a process can have at most %d labels",
                       PM_MAX_LABELS);
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value)
        if (!check_label(key, json_string_value(value), error))
            return FALSE;
    return TRUE;
}

void pm_labels_list(json_t *lists, const char *key, const char *value, guint most)
{
    if (!json_object_get(lists, key))
        json_object_set_new(lists, key, json_array());
    if (json_array_size(json_object_get(lists, key)) < most)
        json_array_append_new(json_object_get(lists, key), json_string(value));
}
