/*
 * Long lists of numbers in JSON, for which jansson's values take many times the time and memory.
 * A packed list is a string in place of an array: "1,2.5" for [1,2.5].
 */
#pragma once

#include "base/json.h"

typedef struct {
    GString *out;
    gboolean is_packed;
    gboolean has_any;
} PmListWriter;

PmListWriter pm_list_begin(GString *out, gboolean is_packed);
void pm_list_add_whole(PmListWriter *list, guint64 value);
void pm_list_add_real(PmListWriter *list, double value);
void pm_list_end(const PmListWriter *list);

typedef struct {
    const json_t *array;
    gsize index;
    const char *text; /* what is left of a packed list */
} PmListReader;

/* Any other value reads as a list with one item, which is no number. */
PmListReader pm_list_read(const json_t *list);
gboolean pm_list_has_more(const PmListReader *list);

/* Each gives -1 for anything but a finite number of its kind. */
gint64 pm_list_next_whole(PmListReader *list);
double pm_list_next_real(PmListReader *list);

/* For a packed list, and any number of 64 bits. */
gboolean pm_list_next_unsigned(PmListReader *list, guint64 *value);
