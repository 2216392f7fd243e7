#include "units.h"

#include "protocol/decimal.h"

#include <math.h>

static void assert_reads_as_libc(const char *text)
{
    char *end, *expected_end;
    double value = pm_decimal_read(text, &end), expected = g_ascii_strtod(text, &expected_end);
    assert_memory_equal(&value, &expected, sizeof value);
    assert_ptr_equal(end, expected_end);
}

static void assert_as_libc(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE], expected[G_ASCII_DTOSTR_BUF_SIZE];
    gsize length = pm_decimal_write(text, value);
    assert_string_equal(text, g_ascii_formatd(expected, sizeof expected, "%.17g", value));
    assert_int_equal(text[length], '\0');
    assert_reads_as_libc(text);
}

TEST(decimals_are_written_and_read_exactly_as_libc_does)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 100000; i++) {
        assert_as_libc(pow(10, g_rand_double_range(random, -5, 18)));
        /* Some of these are ties. */
        assert_as_libc(ldexp(g_rand_int(random), -g_rand_int_range(random, 0, 30)));
        g_autofree char *text =
            g_strdup_printf("%u.%u,", g_rand_int(random), g_rand_int(random) >> i % 32);
        assert_reads_as_libc(text);
    }
    for (int exponent = -1; exponent < 18; exponent++) {
        assert_as_libc(pow(10, exponent));
        assert_as_libc(nextafter(pow(10, exponent), 0));
    }
    const char *odd[] = {"",
                         ".",
                         "1.",
                         ".5",
                         "0.0",
                         "1.2.3",
                         "-1.5",
                         "1.5e3",
                         "9007199254740993.0",
                         "9007199254740993.01",
                         "999999999999999999.",
                         ".000000000000000001"};
    for (gsize i = 0; i < G_N_ELEMENTS(odd); i++)
        assert_reads_as_libc(odd[i]);
}
