/*
 * Pyroscope keeps one of the profiles that have equal labels and time, to the millisecond. So
 * different data must differ in those, and data that is sent again must not.
 *
 * A run is the captures, next to each other in a batch, that fall in one slot of the clock. It is
 * acknowledged as soon as it is sent. A bundle is a dump, or the captures of a run that have the
 * same labels. Its profiles have the time of its last capture, which stays when pruning takes the
 * first. Another bundle's differs, as a daemon stores one capture before it takes the next.
 */
#include "upload/pyroscope/upload.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "store/sqlite/spool.h"
#include "upload/pyroscope/fit.h"
#include "upload/pyroscope/labels.h"

#include <string.h>

#define SLOT_US (15 * G_TIME_SPAN_SECOND)
#define USUAL_MAX_AGE (3600 * PM_SECOND)
enum { USUAL_MAX_SIZE = 1 << 20, LEAST_MAX_SIZE = 64 << 10 };

typedef struct {
    gint64 too_old_captures, too_old_samples, refused_samples;
} Losses;

typedef struct {
    PmPyroscopeClient client;
    PmStore *store;
    const char *destination;
    PmPool *pool;
    Losses run, all;
} Drain;

typedef struct {
    json_t *labels;
    gboolean is_heap;
    GPtrArray *captures; /* borrowed */
    gint64 time_us;
} Bundle;

/* A bundle on its way. */
typedef struct {
    Drain *drain;
    PmPyroscopeUpload upload;
    gboolean is_accepted, is_too_old; /* some piece of it */
    gint64 refused_samples;
    GError *refusal, *failure;
} Sending;

void pm_pyroscope_settings_deinit(PmPyroscopeSettings *settings)
{
    g_free(settings->url);
    g_free(settings->tenant);
    g_free(settings->user);
    g_free(settings->password_file);
    g_free(settings->ca_file);
}

gboolean pm_pyroscope_settings_check(const PmPyroscopeSettings *settings, GError **error)
{
    if (!settings->url)
        return TRUE;
    if (settings->max_size > 0 && settings->max_size < LEAST_MAX_SIZE)
        return pm_fail(error, PM_ERROR_USAGE, "--pyroscope-max-size must be at least 64K");
    g_autoptr(PmHttp) http = pm_pyroscope_http_create(settings, 0, error);
    return http != NULL;
}

char *pm_pyroscope_destination(const PmPyroscopeSettings *settings)
{
    if (!settings->url)
        return NULL;
    int length = (int)strlen(settings->url);
    while (length > 0 && settings->url[length - 1] == '/')
        length--;
    return g_strdup_printf("pyroscope:%.*s%s%s", length, settings->url, settings->tenant ? "#" : "",
                           settings->tenant ?: "");
}

static PmPieceOutcome send_piece(const PmPiece *piece, void *data)
{
    Sending *sending = data;
    PmPyroscopeUpload upload = sending->upload;
    g_autoptr(json_t) labels = json_copy(upload.labels);
    if (piece->part > 0)
        json_object_set_new(labels, PM_PYROSCOPE_PART, json_sprintf("%lu", piece->part));
    upload.labels = labels;
    upload.pprof = piece->pprof;
    g_autoptr(GError) error = NULL;
    PmPyroscopeResult result = pm_pyroscope_send(&sending->drain->client, &upload, &error);
    /* The cpu samples are among the wall samples. */
    gint64 samples = upload.type == PM_TYPE_WALL ? piece->samples : 0;
    if (result == PM_PYROSCOPE_FAILED) {
        sending->failure = g_steal_pointer(&error);
        return PM_PIECE_STOP;
    }
    if (result == PM_PYROSCOPE_TOO_LARGE && !piece->is_smallest)
        return PM_PIECE_TOO_LARGE;
    if (result == PM_PYROSCOPE_ACCEPTED) {
        sending->is_accepted = TRUE;
    } else if (result == PM_PYROSCOPE_TOO_OLD) {
        sending->is_too_old = TRUE;
        sending->drain->run.too_old_samples += samples;
    } else {
        sending->refused_samples += samples;
        sending->refusal = sending->refusal ?: g_steal_pointer(&error);
    }
    return PM_PIECE_DONE;
}

static gboolean send_profile(Sending *sending, const Bundle *bundle, const char *experiments,
                             PmProfile *profile)
{
    const PmPyroscopeSettings *settings = sending->drain->client.settings;
    g_autoptr(json_t) labels = json_copy(bundle->labels);
    pm_pyroscope_label(labels, "experiment", experiments, settings->api);
    profile->last_us = bundle->time_us;
    sending->upload = (PmPyroscopeUpload){profile->type, labels, bundle->time_us};
    return pm_pyroscope_fit(profile, &(PmFitting){settings->max_size ?: USUAL_MAX_SIZE,
                                                  sending->drain->pool, send_piece, sending});
}

static void send_heap(Sending *sending, const Bundle *bundle)
{
    const PmCapture *capture = bundle->captures->pdata[0];
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_HEAP);
    pm_profile_add_dump(profile, capture, 0, 1, PM_GROUP_NONE, sending->drain->pool);
    send_profile(sending, bundle, capture->dump->experiments, profile);
}

static int compare_texts(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

/* A whole set of experiments is one value, so that each sample is in one series. */
static gboolean send_times(Sending *sending, const Bundle *bundle, PmType type)
{
    g_autoptr(GTree) profiles =
        g_tree_new_full(compare_texts, NULL, NULL, (GDestroyNotify)pm_profile_destroy);
    for (guint i = 0; i < bundle->captures->len; i++) {
        const PmCapture *capture = bundle->captures->pdata[i];

        for (guint j = 0; j < capture->samples->len; j++) {
            const PmSample *sample = &g_array_index(capture->samples, PmSample, j);
            double value = pm_sample_value(capture, sample, type);
            if (!pm_type_includes(type, sample->state) || value == 0)
                continue;
            PmProfile *profile = g_tree_lookup(profiles, sample->experiments);
            if (!profile) {
                profile = pm_profile_create(type);
                profile->unit = PM_UNIT_SECONDS;
                g_tree_insert(profiles, (void *)sample->experiments, profile);
            }
            pm_profile_add(profile, &(PmEntry){sample->stack, NULL, sample->count, value});
        }
    }
    for (GTreeNode *node = g_tree_node_first(profiles); node; node = g_tree_node_next(node))
        if (!send_profile(sending, bundle, g_tree_node_key(node), g_tree_node_value(node)))
            return FALSE;
    return TRUE;
}

static void count_too_old(const Bundle *bundle, Losses *losses)
{
    losses->too_old_captures += bundle->captures->len;
    for (guint i = 0; i < bundle->captures->len && !bundle->is_heap; i++) {
        const GArray *samples = ((const PmCapture *)bundle->captures->pdata[i])->samples;
        for (guint j = 0; j < samples->len; j++)
            losses->too_old_samples += g_array_index(samples, PmSample, j).count;
    }
}

static gboolean send_bundle(Drain *drain, const Bundle *bundle, GError **error)
{
    gint64 max_age_us = pm_microseconds(drain->client.settings->max_age ?: USUAL_MAX_AGE);
    if (bundle->time_us < g_get_real_time() - max_age_us) {
        count_too_old(bundle, &drain->run);
        return TRUE;
    }
    Sending sending = {drain};
    if (bundle->is_heap)
        send_heap(&sending, bundle);
    else if (send_times(&sending, bundle, PM_TYPE_WALL))
        send_times(&sending, bundle, PM_TYPE_CPU);
    g_autoptr(GError) refusal = sending.refusal;
    if (sending.failure) {
        g_propagate_error(error, sending.failure);
        return FALSE;
    }
    drain->run.too_old_captures += sending.is_too_old ? bundle->captures->len : 0;
    if (!refusal)
        return TRUE;
    /* A later try could bundle these captures with others, and what was taken would double. */
    if (sending.is_accepted) {
        pm_log_once("a profile is left out: %s", refusal->message);
        drain->run.refused_samples += sending.refused_samples;
        return TRUE;
    }
    pm_log_once("captures are set aside: %s", refusal->message);
    return pm_spool_set_aside(drain->store, drain->destination, bundle->captures, refusal->message,
                              error);
}

static void bundle_destroy(void *data)
{
    Bundle *bundle = data;
    json_decref(bundle->labels);
    g_ptr_array_unref(bundle->captures);
    g_free(bundle);
}

static void add_to_bundle(GTree *bundles, PmCapture *capture, gboolean is_heap, PmPyroscopeApi api)
{
    g_autoptr(json_t) labels = pm_pyroscope_labels(capture->origin->labels, is_heap, api);
    g_autoptr(GString) key = pm_json_compact(labels);
    if (is_heap)
        g_string_append_printf(key, "%ld %ld", capture->time_us, capture->origin->id);
    Bundle *bundle = g_tree_lookup(bundles, key->str);
    if (!bundle) {
        bundle = g_new(Bundle, 1);
        *bundle = (Bundle){json_incref(labels), is_heap, g_ptr_array_new()};
        g_tree_insert(bundles, g_strdup(key->str), bundle);
    }
    g_ptr_array_add(bundle->captures, capture);
    bundle->time_us = MAX(bundle->time_us, capture->time_us);
}

static gboolean send_run(Drain *drain, PmCapture *const *captures, guint length, gint64 mark,
                         GError **error)
{
    g_autoptr(GTree) bundles = g_tree_new_full(compare_texts, NULL, g_free, bundle_destroy);
    for (guint i = 0; i < length; i++) {
        /* A lone capture stands for no length of time. */
        if (captures[i]->period > 0 && captures[i]->samples->len > 0)
            add_to_bundle(bundles, captures[i], FALSE, drain->client.settings->api);
        if (captures[i]->dump)
            add_to_bundle(bundles, captures[i], TRUE, drain->client.settings->api);
    }
    Losses *lost = &drain->run;
    *lost = (Losses){0};
    for (GTreeNode *node = g_tree_node_first(bundles); node; node = g_tree_node_next(node))
        if (!send_bundle(drain, g_tree_node_value(node), error))
            return FALSE;
    const PmCount counts[] = {{"pyroscope_too_old_captures", lost->too_old_captures},
                              {"pyroscope_too_old_samples", lost->too_old_samples},
                              {"pyroscope_refused_samples", lost->refused_samples},
                              {0}};
    if (!pm_spool_acknowledge_part(drain->store, drain->destination, mark, captures[length - 1],
                                   counts, error))
        return FALSE;
    drain->all.too_old_captures += lost->too_old_captures;
    drain->all.too_old_samples += lost->too_old_samples;
    return TRUE;
}

static gboolean send_batches(Drain *drain, GError **error)
{
    for (;;) {
        gint64 mark;
        g_autoptr(PmPool) pool = drain->pool = pm_pool_create();
        g_autoptr(GPtrArray) batch =
            pm_spool_next(drain->store, drain->destination, pool, &mark, error);
        if (!batch || batch->len == 0)
            return batch != NULL;
        PmCapture *const *captures = (PmCapture *const *)batch->pdata;
        for (guint first = 0, end = 1; end <= batch->len; end++) {
            if (end < batch->len &&
                captures[end]->time_us / SLOT_US == captures[first]->time_us / SLOT_US)
                continue;
            if (!send_run(drain, captures + first, end - first, mark, error))
                return FALSE;
            first = end;
        }
        if (!pm_spool_acknowledge(drain->store, drain->destination, mark, error))
            return FALSE;
    }
}

gboolean pm_pyroscope_drain(PmStore *store, const PmPyroscopeSettings *settings,
                            gint64 request_limit, gint64 *retry_after, GError **error)
{
    g_autoptr(PmHttp) http = pm_pyroscope_http_create(settings, request_limit, error);
    g_autofree char *destination = pm_pyroscope_destination(settings);
    Drain drain = {{http, settings, request_limit}, store, destination};
    gboolean is_done = http && send_batches(&drain, error);
    *retry_after = is_done ? 0 : drain.client.retry_after;
    const Losses *lost = &drain.all;
    if (lost->too_old_captures > 0)
        pm_log("too old for Pyroscope: %ld capture%s with %ld sample%s; to send such, raise "
               "--pyroscope-max-age and the server's reject_older_than",
               lost->too_old_captures, pm_plural(lost->too_old_captures), lost->too_old_samples,
               pm_plural(lost->too_old_samples));
    return is_done;
}
