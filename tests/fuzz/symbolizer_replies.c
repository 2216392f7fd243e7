/* Whatever pmprof-symbolizer sends, the names that are kept of it are within their limits. */
#include "fuzz.h"

#include "base/clock.h"
#include "base/file.h"
#include "naming/channel.h"
#include "naming/name_table.h"
#include "profile/stack.h"

#include <string.h>
#include <sys/socket.h>

enum { MAX_REPLY = 64 << 10 };

static void check_calls(PmNameTable *table, guint64 address, const json_t *calls)
{
    if (!pm_name_table_add(table, address, calls))
        return;
    const PmCalls *kept = pm_name_table_find(table, address);
    g_assert_cmpuint(kept->count, ==, json_array_size(calls));
    for (guint i = 0; i < kept->count; i++) {
        const char *function = kept->calls[i].function;
        g_assert_true(!function || (*function && strlen(function) <= PM_MAX_NAME));
        g_assert_cmpint(kept->calls[i].line, >=, 0);
    }
}

static void receive(const void *head, gsize head_size, const uint8_t *data, size_t size)
{
    int ends[2];
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), ==, 0);
    g_assert_true(pm_write_all(ends[1], head, head_size) && pm_write_all(ends[1], data, size));
    pm_close(&ends[1]);
    g_autoptr(json_t) answer =
        pm_channel_receive(&(PmChannel){ends[0], -1, pm_now() + PM_SECOND}, NULL);
    pm_close(&ends[0]);
    const json_t *lists = json_object_get(answer, "calls");
    PmNameTable *table = pm_name_table_create();
    for (gsize i = 0; i < json_array_size(lists); i++)
        check_calls(table, i, json_array_get(lists, i));
    pm_name_table_destroy(table);
}

/* Once as it is, and once after the right length. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    guint32 length = (guint32)MIN(size, MAX_REPLY);
    receive("", 0, data, length);
    receive(&length, sizeof length, data, length);
    return 0;
}
