/* Turns the events of a run into a trace for each process. */
#pragma once

#include "heap/trace/pairing.h"

typedef struct {
    PmEventSink sink;
    PmPairingSettings settings;
    /* Takes a trace that has ended. Both get the settings' `data`, and `flush` may be NULL. */
    void (*take_trace)(void *data, PmTrace *trace);
    gboolean (*flush)(void *data, GError **error);
    PmPool *pool;
    GHashTable *pairings;
    PmPairing *last;
    guint last_id, highest_id;
} PmRecorder;

/* The caller has set the four members after `sink`. */
void pm_recorder_init(PmRecorder *recorder);

/* Ends the traces that have had no end, as still running. Returns how many those were. */
guint pm_recorder_finish(PmRecorder *recorder);
