/*
 * Pieces of ClickHouse's SQL, as 18.16 and current versions both read it. The old one has no
 * parameters, so text from outside goes in as hexadecimal digits.
 */
#pragma once

#include "base/clock.h"
#include "profile/selector.h"

/* Captures are kept and dropped by the day, and stacks and frames by the week. */
#define PM_CH_DAY_US (86400 * PM_SECOND / PM_MICROSECOND)
enum { PM_CH_WEEK_DAYS = 7 };

/* For the arrays of a row that a query does not need: see rows.h. */
#define PM_CH_NO_REALS "emptyArrayFloat64()"
#define PM_CH_NO_TEXTS "emptyArrayString()"

/*
 * Counts a capture that was stored twice as one. FINAL would see only the repeats within a shard,
 * and would read every column of the captures that are not selected.
 */
#define PM_CH_ONCE "LIMIT 1 BY time_us, process"

/* Replaces each {name} in the query. */
void pm_ch_fill(GString *query, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same with an array of Int64, from a set of IDs that are its pointers. */
void pm_ch_fill_ids(GString *query, const char *name, GHashTable *ids);

/*
 * Fills {selected}, a condition on a capture's time and labels, and {wanted}, one on a set of
 * experiments that is named `tags`. `labels` and `experiments` may be NULL.
 */
void pm_ch_fill_selection(GString *query, PmTimeRange range, json_t *labels,
                          const char *experiments);

/* Fills {group_label}, a capture's value of the label that it is grouped by; '' if it has none. */
void pm_ch_fill_group_label(GString *query, PmGrouping grouping);
