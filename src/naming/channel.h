/*
 * Messages to and from pmprof-symbolizer: JSON objects, each with at most one descriptor.
 *
 *   Question                                 Answer
 *   {"identify": true} and a file            {"build_id": ID}, or {} if it has none
 *   {"describe": ID, "addresses": [...]}     {"calls": [[[FUNCTION, FILE, LINE], ...], ...]}
 *   {"fetch": ID}, outside the sandbox       {} and the file, if debuginfod has it
 *
 * Any answer may be {"error": TEXT}. The calls at an address are innermost first, and what is
 * unknown is null or 0. Before it describes, it asks for files, and gets {} with or without one:
 *
 *   {"open": KEY, "index": N}, {"fetch": ID}     as in PmDebugFileBroker
 */
#pragma once

#include "base/json.h"

#define PM_SYMBOLIZER_PROGRAM "pmprof-symbolizer"

/* Its argument, if it is to fetch. It then parses no file, and is not confined. */
#define PM_SYMBOLIZER_FETCH "fetch"

typedef struct {
    int socket;
    int cancel; /* all waiting fails once this is readable; or -1 */
    gint64 deadline;
} PmChannel;

/* Takes `message`. `fd` may be -1. */
gboolean pm_channel_send(const PmChannel *channel, json_t *message, int fd);

/*
 * NULL if none comes in time, or it is too large or malformed. `*fd` is set to the descriptor or to
 * -1; if `fd` is NULL, none is accepted.
 */
json_t *pm_channel_receive(const PmChannel *channel, int *fd);

gboolean pm_channel_is_cancelled(const PmChannel *channel);
