/* A perf map gives the same names whether it is read at once, or as it grows. */
#include "fake_process.h"
#include "fuzz.h"

#include "base/file.h"
#include "runtime/perf_map.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_LOOKUPS = 64, LINE_START = 24 };

static void compare_at(PmPerfMap *const maps[2], guint64 address)
{
    g_autoptr(GArray) positions = g_array_set_size(pm_position_list_create(), 2);
    PmPosition *found = (PmPosition *)positions->data;
    for (int i = 0; i < 2; i++)
        if (pm_perf_map_lookup(maps[i], address, NULL, &found[i]))
            g_assert_true(found[i].function && *found[i].function && found[i].line >= 0);
    g_assert_cmpstr(found[0].function, ==, found[1].function);
    g_assert_cmpstr(found[0].file, ==, found[1].file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(FakeProcess) fake = fake_process_create();
    PmPerfMap *maps[] = {pm_perf_map_create(), pm_perf_map_create()};
    g_assert_true(pm_write_all(fake->perf_map, data, size / 2));
    g_assert_true(pm_perf_map_update(maps[0], fake->process));
    lseek(fake->perf_map, 0, SEEK_END);
    g_assert_true(pm_write_all(fake->perf_map, data + size / 2, size - size / 2));
    for (int i = 0; i < 2; i++)
        g_assert_true(pm_perf_map_update(maps[i], fake->process));

    for (gsize at = 0, lookups = 0; at < size && lookups < MAX_LOOKUPS; at++) {
        if (at > 0 && data[at - 1] != '\n')
            continue;
        g_autoptr(GString) start = fuzz_string(data + at, MIN(size - at, LINE_START));
        compare_at(maps, strtoull(start->str, NULL, 16));
        lookups++;
    }
    pm_perf_map_destroy(maps[0]);
    pm_perf_map_destroy(maps[1]);
    return 0;
}
