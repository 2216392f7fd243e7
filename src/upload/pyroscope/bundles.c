/*
 * Pyroscope keeps one of the profiles that have equal labels and time, to the millisecond. So
 * different data must differ in those, and data that is sent again must not.
 *
 * A parcel is the captures of a batch that have the same labels and fall in one slot of the clock.
 * A bundle is a dump, or all the samples of a parcel. Its profiles have the time of its last
 * capture, which stays when pruning takes the first. Another bundle's differs, as a daemon stores
 * one capture before it takes the next.
 *
 * A receipt, under an upload's ID, is true if it was accepted and false if it was too large. The
 * second keeps a profile in the same parts, should the server's limit rise between two tries.
 */
#include "upload/pyroscope/bundles.h"

#include "base/clock.h"
#include "base/log.h"
#include "upload/pyroscope/fit.h"

#include <string.h>

#define SLOT_US (15 * G_TIME_SPAN_SECOND)
#define USUAL_MAX_AGE (3600 * PM_SECOND)
enum { USUAL_MAX_SIZE = 1 << 20 };

typedef struct {
    json_t *labels;
    gboolean is_heap;
    GPtrArray *captures; /* borrowed */
    gint64 time_us;
} Bundle;

/* A bundle on its way. */
typedef struct {
    const PmPyroscopeCarrier *carrier;
    PmParcel *parcel;
    PmPyroscopeLosses *losses;
    gboolean is_expired;
    PmPyroscopeUpload upload;
    gboolean is_accepted, is_too_old, is_stopped; /* some piece of it */
    gint64 refused_samples;
    GError *refusal;
} Sending;

static PmPyroscopeResult send_once(Sending *sending, const PmPyroscopeUpload *upload,
                                   gboolean is_smallest, GError **error)
{
    g_autofree char *id = pm_pyroscope_upload_id(upload);
    const json_t *receipt = json_object_get(sending->parcel->receipts, id);
    if (json_is_true(receipt))
        return PM_PYROSCOPE_ACCEPTED;
    if (receipt && !is_smallest)
        return PM_PYROSCOPE_TOO_LARGE;
    if (sending->is_expired)
        return PM_PYROSCOPE_TOO_OLD;
    PmPyroscopeResult result = sending->carrier->send(upload, sending->carrier->data, error);
    if (result == PM_PYROSCOPE_ACCEPTED || result == PM_PYROSCOPE_TOO_LARGE)
        json_object_set_new(sending->parcel->receipts, id,
                            json_boolean(result == PM_PYROSCOPE_ACCEPTED));
    return result;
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
    PmPyroscopeResult result = send_once(sending, &upload, piece->is_smallest, &error);
    /* The cpu samples are among the wall samples. */
    gint64 samples = upload.type == PM_TYPE_WALL ? piece->samples : 0;
    if (result == PM_PYROSCOPE_FAILED || result == PM_PYROSCOPE_THROTTLED) {
        sending->is_stopped = TRUE;
        return PM_PIECE_STOP;
    }
    if (result == PM_PYROSCOPE_TOO_LARGE && !piece->is_smallest)
        return PM_PIECE_TOO_LARGE;
    if (result == PM_PYROSCOPE_ACCEPTED) {
        sending->is_accepted = TRUE;
    } else if (result == PM_PYROSCOPE_TOO_OLD) {
        sending->is_too_old = TRUE;
        sending->losses->too_old_samples += samples;
    } else {
        sending->refused_samples += samples;
        sending->refusal = sending->refusal ?: g_steal_pointer(&error);
    }
    return PM_PIECE_DONE;
}

static gboolean send_profile(Sending *sending, const Bundle *bundle, const char *experiments,
                             PmProfile *profile)
{
    const PmPyroscopeSettings *settings = sending->carrier->settings;
    g_autoptr(json_t) labels = json_copy(bundle->labels);
    pm_pyroscope_label(labels, "experiment", experiments, settings->api);
    profile->last_us = bundle->time_us;
    sending->upload = (PmPyroscopeUpload){profile->type, labels, bundle->time_us};
    return pm_pyroscope_fit(profile, &(PmFitting){settings->max_size ?: USUAL_MAX_SIZE,
                                                  sending->carrier->pool, send_piece, sending});
}

static void send_heap(Sending *sending, const Bundle *bundle)
{
    const PmCapture *capture = bundle->captures->pdata[0];
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_HEAP);
    pm_profile_add_dump(profile, capture, 0, 1, PM_GROUP_NONE, sending->carrier->pool);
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

static void count_too_old(const Bundle *bundle, PmPyroscopeLosses *losses)
{
    losses->too_old_captures += bundle->captures->len;
    for (guint i = 0; i < bundle->captures->len && !bundle->is_heap; i++) {
        const GArray *samples = ((const PmCapture *)bundle->captures->pdata[i])->samples;
        for (guint j = 0; j < samples->len; j++)
            losses->too_old_samples += g_array_index(samples, PmSample, j).count;
    }
}

/* Returns FALSE if it must be tried again. */
static gboolean send_bundle(Sending *sending, const Bundle *bundle)
{
    gint64 max_age_us = pm_microseconds(sending->carrier->settings->max_age ?: USUAL_MAX_AGE);
    sending->is_expired = bundle->time_us < g_get_real_time() - max_age_us;
    /* With receipts, only its pieces tell how much of it is lost. */
    if (sending->is_expired && json_object_size(sending->parcel->receipts) == 0) {
        count_too_old(bundle, sending->losses);
        return TRUE;
    }
    if (bundle->is_heap)
        send_heap(sending, bundle);
    else if (send_times(sending, bundle, PM_TYPE_WALL))
        send_times(sending, bundle, PM_TYPE_CPU);
    g_autoptr(GError) refusal = sending->refusal;
    if (sending->is_stopped)
        return FALSE;
    sending->losses->too_old_captures += sending->is_too_old ? bundle->captures->len : 0;
    if (!refusal)
        return TRUE;
    /* A later try could bundle these captures with others, and what was taken would double. */
    if (sending->is_accepted) {
        pm_log_once("a profile is left out: %s", refusal->message);
        sending->losses->refused_samples += sending->refused_samples;
        return TRUE;
    }
    pm_log_once("captures are set aside: %s", refusal->message);
    for (guint i = 0; i < bundle->captures->len; i++)
        g_hash_table_insert(sending->parcel->refusals, bundle->captures->pdata[i],
                            g_strdup(refusal->message));
    return TRUE;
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

void pm_pyroscope_send_parcel(PmParcel *parcel, const PmPyroscopeCarrier *carrier,
                              PmPyroscopeLosses *losses)
{
    g_autoptr(GTree) bundles = g_tree_new_full(compare_texts, NULL, g_free, bundle_destroy);
    for (guint i = 0; i < parcel->captures->len; i++) {
        PmCapture *capture = parcel->captures->pdata[i];
        /* A lone capture stands for no length of time. */
        if (capture->period > 0 && capture->samples->len > 0)
            add_to_bundle(bundles, capture, FALSE, carrier->settings->api);
        if (capture->dump)
            add_to_bundle(bundles, capture, TRUE, carrier->settings->api);
    }
    PmPyroscopeLosses own = {0};
    for (GTreeNode *node = g_tree_node_first(bundles); node; node = g_tree_node_next(node))
        if (!send_bundle(&(Sending){carrier, parcel, &own}, g_tree_node_value(node)))
            return;
    parcel->is_done = TRUE;
    losses->too_old_captures += own.too_old_captures;
    losses->too_old_samples += own.too_old_samples;
    losses->refused_samples += own.refused_samples;
}

GPtrArray *pm_pyroscope_pack(const GPtrArray *batch, PmPyroscopeApi api)
{
    GPtrArray *parcels = g_ptr_array_new_with_free_func((GDestroyNotify)pm_parcel_destroy);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < batch->len; i++) {
        PmCapture *capture = batch->pdata[i];
        g_autoptr(json_t) labels = pm_pyroscope_labels(capture->origin->labels, FALSE, api);
        g_autoptr(GString) key = pm_json_compact(labels);
        g_string_append_printf(key, "%ld", capture->time_us / SLOT_US);
        PmParcel *parcel = g_hash_table_lookup(by_key, key->str);
        if (!parcel) {
            parcel = pm_parcel_create(pm_json_text(labels, "service_name"));
            g_hash_table_insert(by_key, g_strdup(key->str), parcel);
            g_ptr_array_add(parcels, parcel);
        }
        g_ptr_array_add(parcel->captures, capture);
    }
    return parcels;
}
