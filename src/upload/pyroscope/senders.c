/*
 * The threads are there to wait for answers. Each holds the round's lock at all other times, so
 * they can share the pool and the store, and take no more than one core from the host.
 */
#include "upload/pyroscope/senders.h"

#include "base/clock.h"

#define SLOW_ANSWER (50 * PM_MILLISECOND)
enum { SENDERS_FOR_SLOW_ANSWER = 3 };

/* Each settling is a sync. What is not settled when the process is killed is sent again. */
#define SETTLING_GAP (250 * PM_MILLISECOND)

typedef struct Round Round;

typedef struct {
    Round *round;
    PmHttp *http;
    GThread *thread;
    const PmParcel *parcel;
} Sender;

struct Round {
    PmPyroscopeSenders *senders;
    const GPtrArray *parcels;
    PmPool *pool;
    GMutex lock;
    guint next_parcel, sender_count;
    Sender all[PM_PYROSCOPE_MAX_SENDERS];
    GPtrArray *unsettled;
    PmPyroscopeLosses losses; /* of the unsettled */
    gint64 next_settling;
    GError *failure;
};

void pm_pyroscope_senders_init(PmPyroscopeSenders *senders)
{
    senders->throttled = json_object();
    senders->accepted = json_object();
}

void pm_pyroscope_senders_deinit(PmPyroscopeSenders *senders)
{
    for (int i = 0; i < PM_PYROSCOPE_MAX_SENDERS; i++)
        g_clear_pointer(&senders->connections[i], pm_http_destroy);
    json_decref(senders->accepted);
    json_decref(senders->throttled);
}

static void settle(Round *round)
{
    PmPyroscopeSenders *senders = round->senders;
    const PmPyroscopeLosses *lost = &round->losses;
    const PmCount counts[] = {{"pyroscope_too_old_captures", lost->too_old_captures},
                              {"pyroscope_too_old_samples", lost->too_old_samples},
                              {"pyroscope_refused_samples", lost->refused_samples},
                              {0}};
    if (round->unsettled->len == 0 ||
        !pm_parcels_settle(senders->store, senders->destination, round->unsettled, counts,
                           round->failure ? NULL : &round->failure))
        return;
    senders->losses.too_old_captures += lost->too_old_captures;
    senders->losses.too_old_samples += lost->too_old_samples;
    senders->losses.refused_samples += lost->refused_samples;
    round->losses = (PmPyroscopeLosses){0};
    g_ptr_array_set_size(round->unsettled, 0);
    round->next_settling = pm_now() + SETTLING_GAP;
}

static Sender *prepare_sender(Round *round)
{
    PmHttp **http = &round->senders->connections[round->sender_count];
    *http = *http ?: pm_http_copy(round->senders->http);
    round->all[round->sender_count] = (Sender){round, *http};
    return &round->all[round->sender_count];
}

static void *run_sender(void *data);

/* Where no thread can be had, those that there are do the work. */
static void add_senders(Round *round, guint count)
{
    count = MIN(count, round->parcels->len - round->next_parcel);
    for (; count > 0 && round->sender_count < PM_PYROSCOPE_MAX_SENDERS; count--) {
        Sender *sender = prepare_sender(round);
        sender->thread = g_thread_try_new("pyroscope", run_sender, sender, NULL);
        round->sender_count += sender->thread != NULL;
    }
}

static PmPyroscopeResult send_upload(const PmPyroscopeUpload *upload, void *data, GError **error)
{
    const Sender *sender = data;
    Round *round = sender->round;
    PmPyroscopeSenders *senders = round->senders;
    const char *service = sender->parcel->service;
    if (round->failure)
        return PM_PYROSCOPE_FAILED;
    if (json_object_get(senders->throttled, service))
        return PM_PYROSCOPE_THROTTLED;
    PmPyroscopeClient client = {sender->http, senders->settings};
    g_autoptr(PmPyroscopeRequest) request = pm_pyroscope_request_create(senders->settings, upload);
    g_mutex_unlock(&round->lock);
    gint64 start = pm_now();
    PmPyroscopeResult result = pm_pyroscope_send(&client, request, error);
    gboolean was_slow = pm_now() - start > SLOW_ANSWER;
    g_mutex_lock(&round->lock);
    senders->retry_after = MAX(senders->retry_after, client.retry_after);
    if (result == PM_PYROSCOPE_ACCEPTED)
        json_object_set_new(senders->accepted, service, json_true());
    else if (result == PM_PYROSCOPE_THROTTLED)
        json_object_set_new(senders->throttled, service, json_string((*error)->message));
    else if (result == PM_PYROSCOPE_FAILED && !round->failure)
        round->failure = g_error_copy(*error);
    if (was_slow && !round->failure)
        add_senders(round, SENDERS_FOR_SLOW_ANSWER);
    return result;
}

static void *run_sender(void *data)
{
    Sender *sender = data;
    Round *round = sender->round;
    const PmPyroscopeCarrier carrier = {round->senders->settings, round->pool, send_upload, sender};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&round->lock);
    while (!round->failure && round->next_parcel < round->parcels->len) {
        PmParcel *parcel = round->parcels->pdata[round->next_parcel++];
        if (json_object_get(round->senders->throttled, parcel->service))
            continue;
        sender->parcel = parcel;
        pm_pyroscope_send_parcel(parcel, &carrier, &round->losses);
        g_ptr_array_add(round->unsettled, parcel);
        if (pm_now() >= round->next_settling)
            settle(round);
    }
    return NULL;
}

gboolean pm_pyroscope_senders_run(PmPyroscopeSenders *senders, const GPtrArray *parcels,
                                  PmPool *pool, GError **error)
{
    g_autoptr(GPtrArray) unsettled = g_ptr_array_new();
    Round round = {senders, parcels, pool, .unsettled = unsettled,
                   .next_settling = pm_now() + SETTLING_GAP};
    g_mutex_init(&round.lock);
    Sender *first = prepare_sender(&round);
    round.sender_count = 1;
    guint needed_before = 1;
    while (needed_before < PM_PYROSCOPE_MAX_SENDERS && senders->connections[needed_before])
        needed_before++;
    g_mutex_lock(&round.lock);
    add_senders(&round, needed_before - 1);
    g_mutex_unlock(&round.lock);
    run_sender(first);
    /* With no parcel left, or after a failure, no sender is added. */
    for (guint i = 1; i < round.sender_count; i++)
        g_thread_join(round.all[i].thread);
    g_mutex_clear(&round.lock);
    settle(&round);
    if (round.failure)
        g_propagate_error(error, round.failure);
    return !round.failure;
}
