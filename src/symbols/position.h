/* Where in the source an address is. */
#pragma once

#include "profile/stack.h"

typedef struct {
    char *function; /* NULL if unknown */
    char *file;     /* NULL if unknown */
    int line;
    gboolean is_outermost; /* the function that holds the address, even as inlined into itself */
} PmPosition;

/* An empty list that owns the text of the positions added to it. */
GArray *pm_position_list_create(void);

/* Appends a PmFrame for each position. `shared` has all that a position does not tell. */
void pm_position_list_to_frames(const GArray *positions, PmFrame shared, PmPool *pool,
                                GPtrArray *frames);

/* A function, or an inlined call of one. Any text may be NULL. */
typedef struct PmInlineFrame {
    const struct PmInlineFrame *caller; /* NULL unless it is inlined */
    const char *function, *call_file;
    int call_line;
    gboolean is_outermost;
} PmInlineFrame;

/* PmPosition: of a line in `frame`, and then of each call. `frame` may be NULL. */
GArray *pm_position_list_of(const PmInlineFrame *frame, const char *file, int line);
