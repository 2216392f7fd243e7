/*
 * ClickHouse's RowBinary. Every query gives rows of one shape, three arrays, so that one reader
 * serves them all, and unlike results can share a UNION.
 */
#pragma once

#include <glib.h>

void pm_ch_put_integer(GString *out, gint64 value, gsize bytes);
void pm_ch_put_real(GString *out, double value);
void pm_ch_put_text(GString *out, const char *text); /* NULL counts as empty */
void pm_ch_put_length(GString *out, gsize length);   /* it opens an array */

typedef struct {
    GArray *integers; /* gint64 */
    GArray *reals;    /* double */
    GPtrArray *texts;
} PmChRow;

/* Each gives 0 or "" past the end. */
gint64 pm_ch_integer(const PmChRow *row, gsize index);
double pm_ch_real(const PmChRow *row, gsize index);
const char *pm_ch_text(const PmChRow *row, gsize index);

/* The row lives for the length of the call. */
typedef void (*PmChTaker)(const PmChRow *row, void *data);

/* A taker that adds each row's first integer to the gint64 at `sum`. */
void pm_ch_add_first(const PmChRow *row, void *sum);

/* FALSE if the answer does not end with a whole row. */
gboolean pm_ch_read_rows(const GString *answer, PmChTaker take, void *data);
