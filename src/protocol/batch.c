#include "protocol/batch.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/index.h"
#include "base/units.h"
#include "profile/experiments.h"
#include "profile/labels.h"
#include "protocol/capture_json.h"
#include "protocol/checks.h"
#include "protocol/stack_table.h"
#include "protocol/usage_json.h"

/* Far above real values, and low enough that no sum overflows. */
#define MAX_WEIGHT 1e9
enum { MAX_COUNT = 1 << 24 };

PmId pm_batch_id(const GPtrArray *captures)
{
    GChecksum *fields = pm_id_begin();
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        pm_id_add_number(fields, capture->origin->id);
        pm_id_add_number(fields, capture->time_us);
    }
    return pm_id_finish(fields);
}

static json_t *encode_dump(const PmHeapDump *dump, GHashTable *stacks)
{
    json_t *allocations = json_array();
    for (guint i = 0; i < dump->allocations->len; i++) {
        const PmAllocation *live = &g_array_index(dump->allocations, PmAllocation, i);
        json_array_append_new(allocations,
                              json_pack("[III]", pm_stack_table_add(stacks, live->stack),
                                        (json_int_t)live->objects, (json_int_t)live->bytes));
    }
    return json_pack("{so sI so}", "experiments", pm_experiments_to_json(dump->experiments),
                     "sample_bytes", (json_int_t)dump->sample_bytes, "allocations", allocations);
}

static json_t *encode_lock_samples(const GArray *samples, GHashTable *stacks)
{
    json_t *list = json_array();
    for (guint i = 0; i < samples->len; i++) {
        const PmLockSample *sample = &g_array_index(samples, PmLockSample, i);
        json_int_t waiter = pm_stack_table_add(stacks, sample->waiter);
        json_array_append_new(list,
                              json_pack("[IIisoib]", waiter,
                                        pm_stack_table_add(stacks, sample->holder), sample->kind,
                                        sample->thread, pm_experiments_to_json(sample->experiments),
                                        sample->count, sample->is_deadlocked));
    }
    return list;
}

static json_t *encode_capture(const PmCapture *capture, GHashTable *stacks)
{
    json_t *samples = json_array();
    for (guint i = 0; i < capture->samples->len; i++) {
        const PmSample *sample = &g_array_index(capture->samples, PmSample, i);
        json_array_append_new(samples,
                              json_pack("[Iisoio*]", pm_stack_table_add(stacks, sample->stack),
                                        sample->state, sample->name,
                                        pm_experiments_to_json(sample->experiments), sample->count,
                                        sample->cpu > 0 ? json_real(sample->cpu) : NULL));
    }
    json_t *waits =
        capture->lock_samples ? encode_lock_samples(capture->lock_samples, stacks) : NULL;
    return json_pack("{sI ss sI sI sf so* so so so* so* so*}", "time_us",
                     (json_int_t)capture->time_us, "engine", capture->engine, "pause_us",
                     (json_int_t)pm_microseconds(capture->pause), "period_us",
                     (json_int_t)pm_microseconds(capture->period), "weight", capture->weight,
                     "instants", capture->instants > 1 ? json_integer(capture->instants) : NULL,
                     "heap", pm_heap_to_json(&capture->heap), "samples", samples, "usage",
                     pm_usage_rows_to_json(capture), "dump",
                     capture->dump ? encode_dump(capture->dump, stacks) : NULL, "waits", waits);
}

/* As yet without captures. */
static json_t *encode_process(const PmOrigin *origin)
{
    g_autofree char *id = pm_id_format(origin->id);
    return json_pack("{ss si ss sO s[]}", "id", id, "pid", origin->pid, "program", origin->program,
                     "labels", origin->labels, "captures");
}

json_t *pm_batch_encode(const GPtrArray *captures)
{
    g_autofree char *id = pm_id_format(pm_batch_id(captures));
    json_t *processes = json_array();
    json_t *document =
        json_pack("{si ss so}", "version", PM_BATCH_VERSION, "id", id, "processes", processes);
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) indexes = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < captures->len; i++) {
        const PmCapture *capture = captures->pdata[i];
        guint index;
        if (pm_index_assign(indexes, &capture->origin->id, &index))
            json_array_append_new(processes, encode_process(capture->origin));
        json_t *list = json_object_get(json_array_get(processes, index), "captures");
        json_array_append_new(list, encode_capture(capture, stacks));
    }
    pm_stack_table_encode(stacks, document);
    return document;
}

typedef struct {
    PmPool *pool;
    const GPtrArray *stacks;
    GPtrArray *captures;
} Decoder;

static gboolean decode_sample(const Decoder *decoder, json_t *encoded, PmCapture *capture,
                              GError **error)
{
    json_int_t index, state, count;
    const char *name;
    json_t *ids;
    if (!pm_json_unpack(encoded, "sample", error, "[IIsoI]", &index, &state, &name, &ids, &count) ||
        !pm_check_whole("a sample's state", state, 0, PM_STATE_COUNT - 1, error) ||
        !pm_check_whole("a sample's count", count, 0, MAX_COUNT, error))
        return FALSE;
    const PmStack *stack = pm_stack_table_at(decoder->stacks, index, error);
    g_autofree char *experiments = stack ? pm_experiments_from_json(ids, error) : NULL;
    if (!experiments)
        return FALSE;
    PmSample sample = {.name = pm_pool_text(decoder->pool, name),
                       .state = (PmState)state,
                       .experiments = pm_pool_text(decoder->pool, experiments),
                       .stack = stack,
                       .count = (guint)count,
                       .cpu = json_number_value(json_array_get(encoded, 5))};
    g_array_append_val(capture->samples, sample);
    return pm_sample_check_cpu(&sample, error);
}

static gboolean decode_lock_sample(const Decoder *decoder, json_t *encoded, PmLockSample *sample,
                                   GError **error)
{
    json_int_t waiter, holder, kind, count;
    const char *thread;
    json_t *ids;
    if (!pm_json_unpack(encoded, "wait", error, "[IIIsoIb]", &waiter, &holder, &kind, &thread, &ids,
                        &count, &sample->is_deadlocked) ||
        !pm_check_whole("a wait's kind", kind, 0, PM_LOCK_KINDS - 1, error) ||
        !pm_check_whole("a wait's count", count, 1, MAX_COUNT, error) ||
        !(sample->waiter = pm_stack_table_at(decoder->stacks, waiter, error)) ||
        !(sample->holder = pm_stack_table_at(decoder->stacks, holder, error)))
        return FALSE;
    g_autofree char *experiments = pm_experiments_from_json(ids, error);
    sample->kind = (PmWaitKind)kind;
    sample->thread = pm_pool_text(decoder->pool, thread);
    sample->experiments = pm_pool_text(decoder->pool, experiments);
    sample->count = (guint)count;
    return experiments != NULL;
}

static gboolean decode_waits(const Decoder *decoder, json_t *encoded, PmCapture *capture,
                             GError **error)
{
    const json_t *list = pm_json_array_member(encoded, "waits", error);
    capture->lock_samples = g_array_new(FALSE, FALSE, sizeof(PmLockSample));
    json_int_t threads = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        PmLockSample sample;
        if (!decode_lock_sample(decoder, json_array_get(list, i), &sample, error) ||
            !pm_check_whole("the sum of a capture's waits", threads += sample.count, 0, G_MAXINT,
                            error))
            return FALSE;
        g_array_append_val(capture->lock_samples, sample);
    }
    return list != NULL;
}

static gboolean decode_allocation(const Decoder *decoder, json_t *encoded, PmHeapDump *dump,
                                  GError **error)
{
    json_int_t index, objects, bytes;
    if (!pm_json_unpack(encoded, "allocation", error, "[III]", &index, &objects, &bytes) ||
        !pm_check_whole("an allocation's objects", objects, 1, PM_MAX_LIVE, error) ||
        !pm_check_whole("an allocation's bytes", bytes, 1, PM_MAX_LIVE, error))
        return FALSE;
    const PmStack *stack = pm_stack_table_at(decoder->stacks, index, error);
    if (stack)
        pm_heap_dump_add(dump, stack, (double)objects, (double)bytes);
    return stack != NULL;
}

static gboolean decode_dump(const Decoder *decoder, json_t *encoded, PmCapture *capture,
                            GError **error)
{
    json_int_t sample_bytes;
    json_t *ids, *allocations = pm_json_array_member(encoded, "allocations", error);
    if (!allocations ||
        !pm_json_unpack(encoded, "dump", error, "{so sI}", "experiments", &ids, "sample_bytes",
                        &sample_bytes) ||
        !pm_check_whole("sample_bytes", sample_bytes, 1, PM_MAX_LIVE, error))
        return FALSE;
    g_autofree char *experiments = pm_experiments_from_json(ids, error);
    if (!experiments)
        return FALSE;
    pm_capture_add_dump(capture, pm_pool_text(decoder->pool, experiments), sample_bytes);
    for (size_t i = 0; i < json_array_size(allocations); i++)
        if (!decode_allocation(decoder, json_array_get(allocations, i), capture->dump, error))
            return FALSE;
    return TRUE;
}

static gboolean decode_capture(const Decoder *decoder, json_t *encoded, PmOrigin *origin,
                               GError **error)
{
    PmCapture *capture = pm_capture_create(origin);
    g_ptr_array_add(decoder->captures, capture);
    json_int_t time, pause, period, instants = 1;
    const char *engine;
    json_t *heap, *samples = pm_json_array_member(encoded, "samples", error);
    if (!samples ||
        !pm_json_unpack(encoded, "capture", error, "{sI ss sI sI sF s?I so}", "time_us", &time,
                        "engine", &engine, "pause_us", &pause, "period_us", &period, "weight",
                        &capture->weight, "instants", &instants, "heap", &heap) ||
        !pm_check_whole("instants", instants, 1, PM_MAX_INSTANTS, error) ||
        !pm_check_time("time_us", time, error) || !pm_check_time("pause_us", pause, error) ||
        !pm_check_time("period_us", period, error) ||
        !pm_check_real("a weight", capture->weight, 1, MAX_WEIGHT, error))
        return FALSE;
    capture->time_us = time;
    capture->instants = (guint)instants;
    capture->engine = pm_pool_text(decoder->pool, engine);
    capture->pause = pause * PM_MICROSECOND;
    capture->period = period * PM_MICROSECOND;
    json_int_t threads = 0;
    for (size_t i = 0; i < json_array_size(samples); i++)
        if (!decode_sample(decoder, json_array_get(samples, i), capture, error) ||
            !pm_check_whole("the sum of a capture's counts",
                            threads += g_array_index(capture->samples, PmSample, i).count, 0,
                            G_MAXINT, error))
            return FALSE;
    json_t *dump = json_object_get(encoded, "dump");
    return (!dump || decode_dump(decoder, dump, capture, error)) &&
           (!json_object_get(encoded, "waits") || decode_waits(decoder, encoded, capture, error)) &&
           pm_usage_rows_from_json(json_object_get(encoded, "usage"), decoder->pool, capture,
                                   error) &&
           pm_heap_from_json(heap, decoder->pool, &capture->heap, error);
}

static gboolean decode_process(const Decoder *decoder, json_t *encoded, GError **error)
{
    const char *id_text, *program;
    json_int_t pid;
    PmId id;
    json_t *labels, *captures = pm_json_array_member(encoded, "captures", error);
    if (!captures ||
        !pm_json_unpack(encoded, "process", error, "{ss sI ss so}", "id", &id_text, "pid", &pid,
                        "program", &program, "labels", &labels) ||
        !pm_id_parse(id_text, &id, error) || !pm_check_whole("pid", pid, 0, G_MAXINT, error) ||
        !pm_labels_check(labels, error))
        return FALSE;
    g_autoptr(PmOrigin) origin = pm_origin_create(id, (int)pid, program, labels);
    for (size_t i = 0; i < json_array_size(captures); i++)
        if (!decode_capture(decoder, json_array_get(captures, i), origin, error))
            return FALSE;
    return TRUE;
}

/* A packed number takes many times its text once it is read, which the size of a body hides. */
static gboolean check_packed_length(const json_t *document, GError **error)
{
    enum { MAX_PACKED = 12 << 20 };
    const json_t *stacks = json_object_get(document, "stacks");
    gsize bytes =
        json_string_length(json_object_get(document, "frames")) + json_string_length(stacks);
    for (size_t i = 0; i < json_array_size(stacks); i++)
        bytes += json_string_length(json_object_get(json_array_get(stacks, i), "frames"));
    return bytes <= MAX_PACKED ||
           pm_fail(
               error, PM_ERROR_LIMIT,
               "the batch's packed frames and stacks pass the limit of %s; send smaller batches",
               pm_size_text(MAX_PACKED).text);
}

GPtrArray *pm_batch_decode(json_t *document, PmPool *pool, PmId *id, GError **error)
{
    const char *id_text;
    if (!pm_document_check_version_up_to(document, "batch", PM_BATCH_VERSION, error) ||
        !pm_json_unpack(document, "batch", error, "{ss}", "id", &id_text) ||
        !pm_id_parse(id_text, id, error) || !check_packed_length(document, error))
        return NULL;
    json_t *processes = pm_json_array_member(document, "processes", error);
    g_autoptr(GPtrArray) stacks = processes ? pm_stack_table_read(document, pool, error) : NULL;
    if (!stacks)
        return NULL;
    g_autoptr(GPtrArray) captures = pm_capture_list_create();
    Decoder decoder = {pool, stacks, captures};
    for (size_t i = 0; i < json_array_size(processes); i++)
        if (!decode_process(&decoder, json_array_get(processes, i), error))
            return NULL;
    return g_steal_pointer(&captures);
}
