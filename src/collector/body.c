#include "collector/body.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "base/units.h"

/* A body has stalled if it has not grown by LEAST_GROWTH in STALL_TIME. */
enum { LEAST_GROWTH = 64 << 10 };
#define STALL_TIME PM_SECOND
#define PATIENCE (3 * STALL_TIME)
#define ROOM_CHECK_GAP (20 * PM_MILLISECOND)

void pm_body_room_init(PmBodyRoom *room)
{
    pm_quota_init(&room->bytes, PM_MAX_BODIES);
    g_mutex_init(&room->lock);
    g_queue_init(&room->arriving);
}

void pm_body_room_deinit(PmBodyRoom *room)
{
    g_mutex_clear(&room->lock);
    pm_quota_deinit(&room->bytes);
}

void pm_body_init(PmBody *body, PmBodyRoom *room, PmPeer *peer)
{
    *body = (PmBody){room, peer, g_string_new(NULL)};
}

static void await_more(PmBody *body)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&body->room->lock);
    if (body->bytes->len >= body->due_size) {
        body->due_size = body->bytes->len + LEAST_GROWTH;
        body->stalls_at = pm_now() + STALL_TIME;
    }
    body->place.data = body;
    g_queue_push_tail_link(&body->room->arriving, &body->place);
}

void pm_body_end_arrival(PmBody *body)
{
    if (!body->place.data)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&body->room->lock);
    g_queue_unlink(&body->room->arriving, &body->place);
    body->place.data = NULL;
}

void pm_body_deinit(PmBody *body)
{
    if (!body->bytes)
        return;
    pm_body_end_arrival(body);
    gsize size = body->bytes->len;
    g_string_free(g_steal_pointer(&body->bytes), TRUE);
    pm_quota_give_back(&body->room->bytes, size);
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
    return pm_quota_used(&body->room->bytes) + size <= PM_MAX_BODIES;
}

/* Evicts stalled bodies, as far as `size` needs. Returns whether waiting may bring the room. */
static gboolean evict_stalled(PmBodyRoom *room, gsize size)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&room->lock);
    gsize wanted = pm_quota_used(&room->bytes) + size, arriving = 0, leaving = 0;
    for (const GList *place = room->arriving.head; place; place = place->next) {
        const PmBody *body = place->data;
        arriving += body->bytes->len;
        leaving += body->is_evicted ? body->bytes->len : 0;
    }
    if (wanted > PM_MAX_BODIES + arriving)
        return FALSE;
    gint64 now = pm_now();
    for (const GList *place = room->arriving.head; place; place = place->next) {
        PmBody *body = place->data;
        if (wanted > PM_MAX_BODIES + leaving && !body->is_evicted && now > body->stalls_at) {
            body->is_evicted = TRUE;
            leaving += body->bytes->len;
            pm_peer_expire(body->peer);
        }
    }
    return TRUE;
}

/* With `takes`, the room is then the body's. */
static gboolean find_room(PmBody *body, gsize size, gboolean takes)
{
    gint64 deadline = pm_now() + PATIENCE;
    for (gboolean may_come = TRUE;; pm_sleep(ROOM_CHECK_GAP)) {
        if (takes ? pm_quota_take(&body->room->bytes, size, 0) : pm_body_has_room(body, size))
            return TRUE;
        /* One that has just left the arriving may be about to give its room back: look again. */
        if (!may_come || pm_now() > deadline)
            return FALSE;
        may_come = evict_stalled(body->room, size);
        body->due_size = 0; /* this wait is not its client's fault */
    }
}

gboolean pm_body_expect(PmBody *body, guint64 size, PmRefusal *refusal)
{
    return check_size(size, refusal) && (find_room(body, size, FALSE) || refuse_for_now(refusal));
}

gboolean pm_body_append(PmBody *body, const char *data, gsize size, PmRefusal *refusal)
{
    pm_body_end_arrival(body);
    if (!check_size(body->bytes->len + size, refusal))
        return FALSE;
    if (!find_room(body, size, TRUE))
        return refuse_for_now(refusal);
    g_string_append_len(body->bytes, data, (gssize)size);
    await_more(body);
    return TRUE;
}

static gboolean unpack_to(PmBody *body, gsize size)
{
    if (size > PM_MAX_UNPACKED || !find_room(body, size, TRUE))
        return FALSE;
    GString *unpacked = pm_gunzip_exactly(body->bytes->str, body->bytes->len, size);
    if (!unpacked) {
        pm_quota_give_back(&body->room->bytes, size);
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
