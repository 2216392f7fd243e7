#include "heap/trace/recorder.h"

static PmPairing *pairing_of(PmRecorder *recorder, guint id)
{
    if (!recorder->last || recorder->last_id != id)
        recorder->last = g_hash_table_lookup(recorder->pairings, GUINT_TO_POINTER(id));
    recorder->last_id = id;
    return recorder->last;
}

static void take(PmEventSink *sink, const PmTraceEvent *event)
{
    PmRecorder *recorder = (PmRecorder *)sink;
    PmPairing *pairing = pairing_of(recorder, event->trace);
    if (event->kind == PM_EVENT_BEGIN && event->trace > recorder->highest_id) {
        recorder->highest_id = event->trace;
        g_hash_table_insert(recorder->pairings, GUINT_TO_POINTER(event->trace),
                            pm_pairing_create(&recorder->settings, event, recorder->pool));
    } else if (pairing && event->kind == PM_EVENT_END) {
        g_hash_table_remove(recorder->pairings, GUINT_TO_POINTER(event->trace));
        recorder->last = NULL;
        recorder->take_trace(recorder->settings.data, pm_pairing_finish(pairing, event));
    } else if (pairing && event->kind != PM_EVENT_BEGIN) {
        pm_pairing_take(pairing, event);
    }
}

static gboolean flush(PmEventSink *sink, GError **error)
{
    const PmRecorder *recorder = (const PmRecorder *)sink;
    return !recorder->flush || recorder->flush(recorder->settings.data, error);
}

static const PmStack *find_block(PmEventSink *sink, guint trace, guint64 address, gint64 time)
{
    PmPairing *pairing = pairing_of((PmRecorder *)sink, trace);
    return pairing ? pm_pairing_find_block(pairing, address, time) : NULL;
}

void pm_recorder_init(PmRecorder *recorder)
{
    recorder->sink = (PmEventSink){take, flush, find_block};
    recorder->pairings = g_hash_table_new(NULL, NULL);
}

guint pm_recorder_finish(PmRecorder *recorder)
{
    guint count = g_hash_table_size(recorder->pairings);
    g_autoptr(GList) ids = g_hash_table_get_keys(recorder->pairings);
    for (const GList *id = ids; id; id = id->next)
        take(&recorder->sink, &(PmTraceEvent){PM_EVENT_END, GPOINTER_TO_UINT(id->data),
                                              .ending = PM_ENDING_RUNNING, .status = -1});
    g_clear_pointer(&recorder->pairings, g_hash_table_unref);
    return count;
}
