#include "profile/id.h"

#include "base/error.h"

#include <string.h>

GChecksum *pm_id_begin(void)
{
    return g_checksum_new(G_CHECKSUM_SHA256);
}

void pm_id_add_text(GChecksum *fields, const char *text)
{
    text = text ? text : "";
    g_checksum_update(fields, (const guchar *)text, (gssize)strlen(text) + 1);
}

void pm_id_add_number(GChecksum *fields, gint64 number)
{
    gint64 bytes = GINT64_TO_BE(number);
    g_checksum_update(fields, (const guchar *)&bytes, sizeof bytes);
}

PmId pm_id_finish(GChecksum *fields)
{
    gint64 digest[4];
    gsize size = sizeof digest;
    g_checksum_get_digest(fields, (guint8 *)digest, &size);
    g_checksum_free(fields);
    return GINT64_FROM_BE(digest[0]);
}

char *pm_id_format(PmId id)
{
    return g_strdup_printf("%016" G_GINT64_MODIFIER "x", id);
}

gboolean pm_id_parse(const char *text, PmId *id, GError **error)
{
    guint64 bits;
    if (strlen(text) != 16 || !g_ascii_string_to_unsigned(text, 16, 0, G_MAXUINT64, &bits, NULL))
        return pm_fail(error, PM_ERROR_INVALID, "an ID must be 16 hexadecimal digits");
    *id = (PmId)bits;
    return TRUE;
}
