/* Frames and stacks. A pool interns them, so that equal ones are the same pointer. */
#pragma once

#include "profile/id.h"

enum {
    PM_MAX_DEPTH = 16384, /* frames in a stack; a deeper one is cut and marked incomplete */
    PM_MAX_NAME = 8192,   /* bytes in a function, file or module name; a longer one is cut */
};

typedef enum {
    PM_FRAME_INLINED = 1 << 0,  /* compiled into the next frame towards the root */
    PM_FRAME_INFERRED = 1 << 1, /* found without an unwind table */
    PM_FRAME_KERNEL = 1 << 2,
    PM_FRAME_ALL_FLAGS = (1 << 3) - 1,
} PmFrameFlags;

/*
 * A frame of compiled code is a place in a build, and its names can be improved later by whoever
 * has that build's debug file. An inlined call has the place of the frame that it is compiled into.
 * Other frames, such as those of scripts and imports, have only their names.
 */
typedef struct {
    const char *function;
    const char *file;   /* NULL if unknown */
    const char *module; /* NULL if unknown */
    int line;           /* 0 if unknown */
    guint flags;
    const char *build_id; /* in lower-case hexadecimal; NULL if it has no place */
    guint64 address;      /* at link time: of the instruction, or in a caller, within its call */
    const char *runtime;  /* the ID of the one that named it; NULL for native code */
} PmFrame;

typedef struct {
    const PmFrame *const *frames; /* leaf first */
    guint depth;
    gboolean complete; /* the last frame is the thread's root */
} PmStack;

/* The root of a stack that could not be finished, in paths and pictures. */
#define PM_INCOMPLETE "[incomplete]"

/* Owns everything that it returns. Text comes back as valid UTF-8. */
typedef struct PmPool PmPool;

PmPool *pm_pool_create(void);
void pm_pool_destroy(PmPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmPool, pm_pool_destroy)

/* About how much memory it holds. */
gsize pm_pool_bytes(const PmPool *pool);

const char *pm_pool_text(PmPool *pool, const char *text); /* NULL gives NULL */
const PmFrame *pm_pool_frame(PmPool *pool, const PmFrame *frame);

/* The same, and quicker, for a frame whose texts are all this pool's. */
const PmFrame *pm_pool_frame_of_texts(PmPool *pool, const PmFrame *frame);

/* `frames` holds frames of this pool, leaf first; NULL stands for none. */
const PmStack *pm_pool_stack(PmPool *pool, const GPtrArray *frames, gboolean complete);

/* For frames and stacks that came from a pool. */
PmId pm_frame_id(const PmFrame *frame);
PmId pm_stack_id(const PmStack *stack);

/* Whether a debug file could add nothing to it. */
gboolean pm_frame_is_fully_named(const PmFrame *frame);

/*
 * The same for stacks that differ only in the lines and addresses of such frames, so that a diff
 * can take any one for all. It is never 0. ClickHouse keeps it, so the recipe is fixed.
 */
PmId pm_stack_outline_id(const PmStack *stack);

/* For a table by pointer: the same for stacks whose calls are on the same lines, and so read alike.
 */
void *pm_stack_key_by_lines(const PmStack *stack);
