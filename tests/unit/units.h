#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

void enrol_test(const struct CMUnitTest *test);

/* A test enrols itself, so that none can be left off a list. */
#define FIXTURE_TEST(name, set_up, tear_down)                                                      \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void enrol_##name(void)                                    \
    {                                                                                              \
        enrol_test(&(struct CMUnitTest){#name, name, set_up, tear_down});                          \
    }                                                                                              \
    static void name(void **state G_GNUC_UNUSED)

#define TEST(name) FIXTURE_TEST(name, NULL, NULL)
