/* What a build's debug files say of some of its addresses. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *function, *file; /* NULL if unknown */
    int line;
} PmCall;

typedef struct {
    guint64 address;
    guint count;
    PmCall
        calls[]; /* the innermost inlined one first, and last the function that has the address */
} PmCalls;

typedef struct PmNameTable PmNameTable;

PmNameTable *pm_name_table_create(void);
void pm_name_table_destroy(PmNameTable *table);

/* `calls` is as in channel.h. Fails if it is malformed. */
gboolean pm_name_table_add(PmNameTable *table, guint64 address, const json_t *calls);

/* NULL if the address was not added. */
const PmCalls *pm_name_table_find(const PmNameTable *table, guint64 address);

/* About how much memory it takes. */
gsize pm_name_table_bytes(const PmNameTable *table);
