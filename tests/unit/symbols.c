#include "units.h"

#include "symbols/names.h"

TEST(a_function_has_one_spelling)
{
    static const char *const cases[][2] = {
        {"work.isra.0", "work"},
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

const struct CMUnitTest symbols_tests[] = {
    cmocka_unit_test(a_function_has_one_spelling),
    cmocka_unit_test(an_exported_and_plain_alias_wins),
    {0},
};
