#include "units.h"

#include "profile/names.h"
#include "symbols/perf_map.h"

TEST(generated_code_is_named_without_tier_or_signature)
{
    char lines[] =
        "1000 10 JS:*serve /app/a b.js:8:15\n"
        "1010 10 LazyCompile:~ node:fs:3\n"
        "0x1020 10 instance void [App] Shop.Cart`1[System.__Canon]::Add(!0)[QuickJitted]\n"
        "0x0000000000001030 0x0000000000000010 int shop.Cart.<init>(int, long)\n"
        "1040 30 stale\n1050 8 StubRoutines (1)\nnonsense\n1060\n";
    static const char *const names[] = {
        "serve", "(anonymous)",     "Shop.Cart`1[System.__Canon]::Add", "shop.Cart.<init>",
        NULL,    "StubRoutines (1)"};
    PmPerfMap *map = pm_perf_map_create();
    pm_perf_map_add_lines(map, lines);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        PmPosition position = {0};
        assert_int_equal(pm_perf_map_lookup(map, 0x1001 + 16 * i, &position), names[i] != NULL);
        if (names[i])
            assert_string_equal(position.function, names[i]);
        if (i == 0)
            assert_true(g_str_equal(position.file, "/app/a b.js") && position.line == 8);
        g_free(position.function);
        g_free(position.file);
    }
    pm_perf_map_destroy(map);
}

TEST(a_function_has_one_spelling)
{
    static const char *const cases[][2] = {
        {"work.isra.0", "work"},
        {"main.clone", "main.clone"},
        {"work.part.0.constprop.12.cold", "work"},
        {"read@@GLIBC_2.2.5", "read"},
        {"__GI___poll", "__poll"},
        {"main.func1.2", "main.func1.2"},
        {"_ZN4shop3sumIiEET_S1_.cold", "shop::sum<int>"},
        {"_ZNK4shop5CacheclEi", "shop::Cache::operator()"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.99", "core::fmt::write"},
        {"_RNvCs1234_7mycrate3foo", "mycrate::foo"},
        {"_Znonsense", "_Znonsense"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = pm_name_normalize(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(an_exported_and_plain_alias_wins)
{
    assert_true(pm_name_compare_aliases("__read", FALSE, "rd", TRUE) < 0);
    assert_true(pm_name_compare_aliases("malloc", FALSE, "__libc_malloc", FALSE) < 0);
    assert_true(pm_name_compare_aliases("free@@GLIBC_2.2.5", FALSE, "cfree", FALSE) < 0);
}
