/* Each file of tests exports a list, which ends with an empty entry. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

extern const struct CMUnitTest base_tests[], proc_tests[], symbols_tests[], codec_tests[],
    schedule_tests[], store_tests[], unwind_tests[], container_tests[];
