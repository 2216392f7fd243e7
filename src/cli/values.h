/* Parsers for the values of options. Each comment gives the type of the field. */
#pragma once

#include <glib.h>

gboolean pm_parse_text(const char *text, void *field, GError **error);     /* char * */
gboolean pm_parse_texts(const char *text, void *field, GError **error);    /* char **, grows */
gboolean pm_parse_switch(const char *text, void *field, GError **error);   /* gboolean */
gboolean pm_parse_count(const char *text, void *field, GError **error);    /* guint, from 1 */
gboolean pm_parse_pids(const char *text, void *field, GError **error);     /* GArray *, grows */
gboolean pm_parse_duration(const char *text, void *field, GError **error); /* gint64 */
gboolean pm_parse_duration_or_zero(const char *text, void *field, GError **error); /* likewise */
gboolean pm_parse_size(const char *text, void *field, GError **error);             /* guint64 */
gboolean pm_parse_percent(const char *text, void *field, GError **error);          /* double */
gboolean pm_parse_threshold(const char *text, void *field, GError **error); /* likewise, from 0 */
gboolean pm_parse_type(const char *text, void *field, GError **error);      /* PmType */
gboolean pm_parse_grouping(const char *text, void *field, GError **error);  /* PmGrouping */
gboolean pm_parse_time(const char *text, void *field, GError **error);      /* gint64 */

/* Sets an enum to the index of `text` among `count` names, of which some may be NULL. */
gboolean pm_parse_choice(const char *text, const char *const *names, gsize count, void *field,
                         GError **error);
