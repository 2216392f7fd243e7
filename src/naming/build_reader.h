/*
 * Has a helper describe addresses of one build, and hands it the files that it asks for. It is for
 * one thread at a time.
 */
#pragma once

#include "base/json.h"
#include "naming/debug_index.h"

typedef struct {
    char *build_id;
    gboolean has_servers;
    int cancel;          /* as in PmChannel */
    GHashTable *fetched; /* a descriptor or -1, for each build ID that debuginfod was asked for */
    char *to_fetch;      /* the one that it must be asked for next, or NULL */
    gboolean lacks_file; /* that debuginfod may have later */
    guint64 file_bytes;  /* that the helper may map */
    GHashTable *stamps;  /* the index's, for each key that was looked up */
} PmBuildReader;

void pm_build_reader_init(PmBuildReader *reader, const char *build_id, gboolean has_servers,
                          int cancel, const PmDebugIndex *index);
void pm_build_reader_deinit(PmBuildReader *reader);

/* Takes the calls at one address, as in channel.h. */
typedef gboolean PmCallsReceiver(guint64 address, const json_t *calls, void *data, GError **error);

/*
 * `addresses` holds guint64. It stops early, with no error, if it sets `to_fetch`: then fetch, and
 * read again.
 */
gboolean pm_build_reader_read(PmBuildReader *reader, const PmDebugIndex *index,
                              const GArray *addresses, PmCallsReceiver *receive, void *data,
                              GError **error);

/* Whether there is a file of the build itself, in the index or fetched. */
gboolean pm_build_reader_has_file(const PmBuildReader *reader, const PmDebugIndex *index);

/* Asks debuginfod for `to_fetch`, and clears that. A failure is logged. */
void pm_build_reader_fetch(PmBuildReader *reader);

/* Whether `index` still has just those files that the names so far were read from. */
gboolean pm_build_reader_is_current(const PmBuildReader *reader, const PmDebugIndex *index);
