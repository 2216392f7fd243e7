/* Reads all of a capture's samples in one step, which takes half the time of a step for each. */
#pragma once

#include "store/sqlite/db.h"

/* The columns of `samples`, unchecked. */
typedef struct {
    gint64 set, name, stack;
    int state, count;
    double cpu;
} PmSampleRow;

/* Once, for a store that has just been opened. */
void pm_sample_rows_enable(PmStore *store);

/* In the order of the table's key. They hold until the next call, or the transaction's end. */
const PmSampleRow *pm_sample_rows_read(PmStore *store, gint64 capture, guint *count);
