#include "units.h"

int main(void)
{
    const struct CMUnitTest *const lists[] = {base_tests,   proc_tests,     symbols_tests,
                                              codec_tests,  schedule_tests, store_tests,
                                              unwind_tests, container_tests};
    g_set_prgname("units");
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct CMUnitTest));
    for (gsize i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const struct CMUnitTest *test = lists[i]; test->name; test++)
            g_array_append_vals(all, test, 1);
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return _cmocka_run_group_tests("units", (struct CMUnitTest *)all->data, all->len, NULL, NULL) !=
           0;
}
