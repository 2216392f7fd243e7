#include "naming/name_table.h"

#include "profile/stack.h"

#include <string.h>

/* The overhead is malloc's and the hash table's, for one item. */
enum { MOST_CALLS = 1024, OVERHEAD = 48 };

struct PmNameTable {
    GHashTable *texts;
    GHashTable *by_address; /* a set of PmCalls */
    gsize bytes;
};

PmNameTable *pm_name_table_create(void)
{
    PmNameTable *table = g_new(PmNameTable, 1);
    *table = (PmNameTable){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                           g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    return table;
}

void pm_name_table_destroy(PmNameTable *table)
{
    g_hash_table_unref(table->by_address);
    g_hash_table_unref(table->texts);
    g_free(table);
}

static const char *intern(PmNameTable *table, const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text || !*text || strlen(text) > PM_MAX_NAME)
        return NULL;
    char *known = g_hash_table_lookup(table->texts, text);
    if (!known) {
        g_hash_table_add(table->texts, known = g_strdup(text));
        table->bytes += strlen(text) + OVERHEAD;
    }
    return known;
}

gboolean pm_name_table_add(PmNameTable *table, guint64 address, const json_t *calls)
{
    gsize count = json_array_size(calls), size = sizeof(PmCalls) + count * sizeof(PmCall);
    if (count == 0 || count > MOST_CALLS)
        return FALSE;
    if (pm_name_table_find(table, address))
        return TRUE;
    PmCalls *added = g_malloc(size);
    added->address = address;
    added->count = (guint)count;
    for (gsize i = 0; i < count; i++) {
        const json_t *call = json_array_get(calls, i);
        json_int_t line = json_integer_value(json_array_get(call, 2));
        added->calls[i] =
            (PmCall){intern(table, json_array_get(call, 0)), intern(table, json_array_get(call, 1)),
                     (int)CLAMP(line, 0, G_MAXINT)};
    }
    table->bytes += size + OVERHEAD;
    return g_hash_table_add(table->by_address, added);
}

const PmCalls *pm_name_table_find(const PmNameTable *table, guint64 address)
{
    return g_hash_table_lookup(table->by_address, &address);
}

gsize pm_name_table_bytes(const PmNameTable *table)
{
    return table->bytes;
}
