/* jansson, with GLib's cleanup and errors. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

json_t *pm_json_parse(const char *text, gsize size, GError **error);

/* About how much memory parsing would take. It takes none itself, and any text will do. */
guint64 pm_json_parsed_size(const char *text, gsize size);

/* json_unpack, failing with a message that says `what` was being read. */
gboolean pm_json_unpack(json_t *value, const char *what, GError **error, const char *format, ...);

/* A member's value; NULL or 0 if it is missing or of another type. */
#define pm_json_text(object, key) json_string_value(json_object_get(object, key))
#define pm_json_integer(object, key) json_integer_value(json_object_get(object, key))

/* The array that `object` has under `key`, or an error. */
json_t *pm_json_array_member(const json_t *object, const char *key, GError **error);

/* Compact, with sorted keys, so that equal values give equal text. */
GString *pm_json_compact(const json_t *value);

/* Indented, in ASCII and with a final newline, for a terminal or a file. */
void pm_json_append_pretty(GString *out, const json_t *value);

/* As pm_json_append_line, but takes the object, and leaves it open for more members. */
void pm_json_open_object(GString *out, json_t *object);

/* In ASCII and on one line, with no newline. */
void pm_json_append_line(GString *out, const json_t *value);

/* The nearest integer that is not negative, or null for NaN. */
json_t *pm_json_whole(double value);
