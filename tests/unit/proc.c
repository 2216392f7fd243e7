#include "units.h"

#include "proc/maps.h"
#include "proc/process.h"

#include <string.h>

TEST(a_stat_line_survives_any_name)
{
    const char *line = "7 (a) R 1 (b\n) S 3 7 7 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 2 0 555 0 0 "
                       "18446744073709551615 1 2 4096 0 0 0 0 0 0 0 0 0 17 1 0 0 0";
    PmStat stat;
    assert_true(pm_stat_parse(line, &stat));
    assert_string_equal(stat.name, "a) R 1 (b\n");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent, 3);
    assert_int_equal(stat.start_time, 555);
    assert_int_equal(stat.stack_start, 4096);
    assert_int_equal(stat.cpu, 1);
    for (gsize size = 0; size < 90; size++) {
        g_autofree char *cut = g_strndup(line, size);
        assert_false(pm_stat_parse(cut, &stat));
    }
}

TEST(maps_keep_odd_paths_and_never_overlap)
{
    g_autoptr(PmMaps) maps =
        pm_maps_parse("1000-2000 r-xp 00001000 fd:01 12   /my lib.so (deleted)\n"
                      "junk\n"
                      "3000-4000 rw-p 00000000 00:00 0\n"
                      "3000-5000 rw-p 00000000 00:00 0 \n");
    const PmMapping *library = pm_maps_find(maps, 0x1fff);
    assert_string_equal(library->path, "/my lib.so");
    assert_true(library->deleted && library->executable && !library->writable);
    assert_null(pm_maps_find(maps, 0x2000));
    assert_int_equal(pm_maps_find(maps, 0x4800)->start, 0x4000);
    assert_null(pm_maps_at_or_after(maps, 0x5000));
}
