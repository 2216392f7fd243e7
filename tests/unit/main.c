/* units [GLOB]: runs the unit tests, or those whose names match. */
#include "units.h"

static GArray *tests;

void enrol_test(const struct CMUnitTest *test)
{
    if (!tests)
        tests = g_array_new(FALSE, FALSE, sizeof *test);
    g_array_append_vals(tests, test, 1);
}

int main(int argc, char **argv)
{
    g_set_prgname("units");
    cmocka_set_message_output(CM_OUTPUT_TAP);
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return _cmocka_run_group_tests("units", (struct CMUnitTest *)tests->data, tests->len, NULL,
                                   NULL) != 0;
}
