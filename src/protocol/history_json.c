#include "protocol/history_json.h"

#include "base/error.h"
#include "profile/labels.h"
#include "protocol/checks.h"

#include <math.h>

static json_t *encode_readings(const GArray *readings, int figures)
{
    const PmReading *all = (const PmReading *)readings->data;
    json_t *times = json_array(), *columns = json_pack("{so}", "time_us", times);
    for (guint i = 0; i < readings->len; i++)
        json_array_append_new(times, json_integer(all[i].time_us));
    for (int figure = 0; figure < figures; figure++) {
        json_t *values = json_array();
        for (guint i = 0; i < readings->len; i++)
            json_array_append_new(values, all[i].figure[figure] == PM_UNKNOWN
                                              ? json_null()
                                              : json_integer(all[i].figure[figure]));
        json_object_set_new(columns, pm_heap_figure_name(figure), values);
    }
    return columns;
}

static json_t *encode_track(const PmTrack *track)
{
    json_t *rates = json_object();
    int figures = pm_track_figures_used(track);
    for (int i = 0; i < PM_WATCHED_FIGURES; i++) {
        if ((int)pm_watched_figures[i] >= figures)
            continue;
        const PmGrowth *growth = &track->growth[pm_watched_figures[i]];
        json_object_set_new(rates, pm_heap_figure_name(pm_watched_figures[i]),
                            isnan(growth->per_hour)
                                ? json_null()
                                : json_pack("{sb sf sI}", "steady", growth->is_steady,
                                            "bytes_per_hour", round(growth->per_hour) + 0.0,
                                            "since_us", (json_int_t)growth->since_us));
    }
    g_autofree char *id = pm_id_format(track->origin->id);
    return json_pack("{ss si ss sO ss? sI sb so so}", "id", id, "pid", track->origin->pid,
                     "program", track->origin->program, "labels", track->origin->labels,
                     "allocator", track->allocator, "captures", (json_int_t)track->captures,
                     "growing", pm_track_growing_figure(track) < PM_HEAP_FIGURE_COUNT, "growth",
                     rates, "readings", encode_readings(track->readings, figures));
}

json_t *pm_history_encode(const PmHistory *history)
{
    json_t *tracks = json_array();
    for (guint i = 0; i < history->tracks->len; i++)
        json_array_append_new(tracks, encode_track(history->tracks->pdata[i]));
    return json_pack("{si sI sI sI so}", "version", 1, "matched", (json_int_t)history->processes,
                     "growing", (json_int_t)history->growing, "unjudged",
                     (json_int_t)history->unjudged, "processes", tracks);
}

static gboolean decode_readings(const json_t *columns, GArray *readings, GError **error)
{
    const json_t *times = json_object_get(columns, "time_us");
    gint64 before = 0;
    for (size_t i = 0; i < json_array_size(times); i++) {
        PmReading reading = {json_integer_value(json_array_get(times, i))};
        if (!pm_check_whole("the next reading's time", reading.time_us, before, PM_MAX_TIME_US,
                            error))
            return FALSE;
        for (int figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++) {
            const json_t *value =
                json_array_get(json_object_get(columns, pm_heap_figure_name(figure)), i);
            reading.figure[figure] =
                json_is_integer(value) ? MAX(json_integer_value(value), PM_UNKNOWN) : PM_UNKNOWN;
        }
        g_array_append_val(readings, reading);
        before = reading.time_us;
    }
    return readings->len > 0 || pm_fail(error, PM_ERROR_INVALID, "a process has no readings");
}

static gboolean decode_track(json_t *encoded, PmHistory *history, PmPool *pool, GError **error)
{
    const char *id_text, *program;
    int pid;
    json_int_t captures;
    json_t *labels, *rates, *columns;
    PmId id;
    if (!pm_json_unpack(encoded, "process", error, "{ss si ss so sI so so}", "id", &id_text, "pid",
                        &pid, "program", &program, "labels", &labels, "captures", &captures,
                        "growth", &rates, "readings", &columns) ||
        !pm_id_parse(id_text, &id, error) || !pm_labels_check(labels, error) ||
        !pm_check_tally("captures", captures, error))
        return FALSE;
    g_autoptr(PmOrigin) origin = pm_origin_create(id, pid, program, labels);
    PmTrack *track = pm_track_create(origin);
    g_ptr_array_add(history->tracks, track);
    track->captures = captures;
    track->allocator = pm_pool_text(pool, pm_json_text(encoded, "allocator"));
    for (int figure = 0; figure < PM_HEAP_FIGURE_COUNT; figure++) {
        json_t *rate = json_object_get(rates, pm_heap_figure_name(figure));
        PmGrowth *growth = &track->growth[figure];
        json_int_t since_us = 0;
        if (json_is_object(rate) &&
            (!pm_json_unpack(rate, "growth", error, "{sb sF sI}", "steady", &growth->is_steady,
                             "bytes_per_hour", &growth->per_hour, "since_us", &since_us) ||
             !pm_check_real("bytes_per_hour", growth->per_hour, -PM_MAX_VALUE, PM_MAX_VALUE,
                            error) ||
             !pm_check_time("since_us", since_us, error)))
            return FALSE;
        growth->since_us = since_us;
    }
    return decode_readings(columns, track->readings, error);
}

PmHistory *pm_history_decode(json_t *document, PmPool *pool, GError **error)
{
    json_int_t matched, growing, unjudged;
    if (!pm_document_check_version(document, "history of memory", error) ||
        !pm_json_unpack(document, "history of memory", error, "{sI sI sI}", "matched", &matched,
                        "growing", &growing, "unjudged", &unjudged) ||
        !pm_check_tally("matched", matched, error) ||
        !pm_check_whole("growing", growing, 0, matched, error) ||
        !pm_check_whole("unjudged", unjudged, 0, matched, error))
        return NULL;
    json_t *tracks = pm_json_array_member(document, "processes", error);
    if (!tracks)
        return NULL;
    g_autoptr(PmHistory) history = pm_history_create((guint)json_array_size(tracks));
    history->processes = matched;
    history->growing = growing;
    history->unjudged = unjudged;
    for (size_t i = 0; i < json_array_size(tracks); i++)
        if (!decode_track(json_array_get(tracks, i), history, pool, error))
            return NULL;
    return g_steal_pointer(&history);
}
