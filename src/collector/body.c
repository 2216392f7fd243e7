#include "collector/body.h"

#include "base/gzip.h"
#include "base/units.h"

void pm_body_init(PmBody *body, PmQuota *room)
{
    *body = (PmBody){room, g_string_new(NULL)};
}

void pm_body_deinit(PmBody *body)
{
    if (!body->bytes)
        return;
    gsize size = body->bytes->len;
    g_string_free(g_steal_pointer(&body->bytes), TRUE);
    pm_quota_give_back(body->room, size);
}

static gboolean check_size(guint64 size, PmRefusal *refusal)
{
    return size <= PM_MAX_BODY ||
           pm_refuse(refusal, PM_REFUSED_TOO_LARGE, "the body is larger than the limit of %s",
                     pm_size_text(PM_MAX_BODY).text);
}

static gboolean refuse_for_now(PmRefusal *refusal)
{
    return pm_refuse(refusal, PM_REFUSED_BODIES,
                     "the bodies in hand have reached the limit of %s; try again later",
                     pm_size_text(PM_MAX_BODIES).text);
}

gboolean pm_body_has_room(const PmBody *body, guint64 size)
{
    return pm_quota_used(body->room) + size <= body->room->limit;
}

gboolean pm_body_expect(const PmBody *body, guint64 size, PmRefusal *refusal)
{
    return check_size(size, refusal) && (pm_body_has_room(body, size) || refuse_for_now(refusal));
}

gboolean pm_body_append(PmBody *body, const char *data, gsize size, PmRefusal *refusal)
{
    if (!check_size(body->bytes->len + size, refusal))
        return FALSE;
    if (!pm_quota_take(body->room, size, 0))
        return refuse_for_now(refusal);
    g_string_append_len(body->bytes, data, (gssize)size);
    return TRUE;
}

static gboolean unpack_to(PmBody *body, gsize size)
{
    if (size > PM_MAX_UNPACKED || !pm_quota_take(body->room, size, 0))
        return FALSE;
    GString *unpacked = pm_gunzip_exactly(body->bytes->str, body->bytes->len, size);
    if (!unpacked) {
        pm_quota_give_back(body->room, size);
        return FALSE;
    }
    pm_body_deinit(body);
    body->bytes = unpacked;
    return TRUE;
}

gboolean pm_body_gunzip(PmBody *body, PmRefusal *refusal)
{
    const GString *packed = body->bytes;
    gsize size = pm_gunzip_stated_size(packed->str, packed->len);
    if (unpack_to(body, size))
        return TRUE;
    /* If nothing is wrong with the data, there was no room. */
    g_autoptr(GError) error = NULL;
    return pm_gunzip_measure(packed->str, packed->len, PM_MAX_UNPACKED, &size, &error)
               ? refuse_for_now(refusal)
               : pm_refuse_for_error(refusal, error);
}
