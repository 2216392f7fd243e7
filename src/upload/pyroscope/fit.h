/* Makes a profile fit Pyroscope's limits, without changing its total. */
#pragma once

#include "profile/profile.h"

/* The server's defaults. */
enum { PM_PYROSCOPE_MAX_STACKS = 16000, PM_PYROSCOPE_MAX_DEPTH = 1000 };

/* Stands for the stacks of a heap that did not fit. */
#define PM_OTHER_STACKS "[other stacks]"

typedef struct {
    const GString *pprof; /* not gzipped */
    guint64 part;         /* 0 for a whole profile; else no other part of it has that number */
    gint64 samples;
    gboolean is_smallest; /* it cannot be cut down any further */
} PmPiece;

typedef enum { PM_PIECE_DONE, PM_PIECE_TOO_LARGE, PM_PIECE_STOP } PmPieceOutcome;

typedef struct {
    gsize max_size;
    PmPool *pool; /* of the profile's stacks */
    PmPieceOutcome (*take)(const PmPiece *piece, void *data);
    void *data;
} PmFitting;

/*
 * Offers the profile in pieces, the same ones each time; an empty one gives none. Time is split
 * into parts. A heap stays one profile, since the server would average its parts, and so its
 * smallest stacks become one. Returns FALSE if `take` said to stop.
 */
gboolean pm_pyroscope_fit(const PmProfile *profile, const PmFitting *fitting);
