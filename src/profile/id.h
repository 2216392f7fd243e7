/* Content hashes, by which hosts agree on frames, stacks and processes without talking. */
#pragma once

#include <glib.h>

/* The first 64 bits of the SHA-256 of the fields. Stores keep IDs, so the recipe is fixed. */
typedef gint64 PmId;

GChecksum *pm_id_begin(void);
void pm_id_add_text(GChecksum *fields, const char *text); /* NULL counts as empty */
void pm_id_add_number(GChecksum *fields, gint64 number);
PmId pm_id_finish(GChecksum *fields); /* frees `fields` */

/* 16 hexadecimal digits. */
char *pm_id_format(PmId id);
gboolean pm_id_parse(const char *text, PmId *id, GError **error);
