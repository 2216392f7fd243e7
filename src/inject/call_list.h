/* Functions to be run in a live process, and the interface of whoever runs them. */
#pragma once

#include "arch/sigreturn_chain.h"

enum { PM_MAX_CALLS = 8, PM_CALL_DATA_BYTES = 4608 };

typedef struct {
    guint64 function;
    guint64 argument[PM_CALL_ARGUMENTS];
    int result; /* the low 32 bits of what it returned */
} PmCall;

/* Calls that one thread makes in order, with data that goes to its stack and comes back. */
typedef struct {
    PmCall call[PM_MAX_CALLS];
    guint count;
    guint64 data[PM_CALL_DATA_BYTES / sizeof(guint64)];
    gsize words;
} PmCalls;

/*
 * Adds data, which must fit. The result stands for its address in the target, as an argument or
 * as a word of later data.
 */
guint64 pm_calls_add_data(PmCalls *calls, const void *bytes, gsize size);

/* What the calls left in that data. */
const void *pm_calls_data(const PmCalls *calls, guint64 handle);

/* Turns the handles in the arguments and the data into addresses, for data that is at `base`. */
void pm_calls_place(PmCalls *calls, guint64 base);

typedef struct PmCaller PmCaller;

/* inject/caller.h makes one. */
struct PmCaller {
    /* PM_ERROR_UNAVAILABLE: no thread was safe, or the deadline passed. The error says why. */
    gboolean (*run)(PmCaller *caller, PmCalls *calls, GError **error);
    gint64 pause; /* the total time for which its calls have held threads */
};
