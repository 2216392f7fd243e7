#include "codec/numbers.h"

#include <math.h>

void pm_append_whole(GString *out, char before, guint64 value)
{
    char text[24], *first = text + sizeof text;
    do
        *--first = (char)('0' + value % 10);
    while ((value /= 10) > 0);
    *--first = before;
    g_string_append_len(out, first, text + sizeof text - first);
}

void pm_append_real(GString *out, char before, double value)
{
    const double largest_exact = 1e15;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (value >= 0 && value < largest_exact && value == floor(value)) {
        pm_append_whole(out, before, (guint64)value);
        g_string_append(out, ".0");
    } else {
        /* With an exponent, no reader takes a large one for an integer. */
        g_ascii_formatd(text, sizeof text, value < largest_exact ? "%.17g" : "%.16e", value);
        g_string_append(g_string_append_c(out, before), text);
    }
}
