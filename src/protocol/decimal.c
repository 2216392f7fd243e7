/* A double is a fraction over a power of two. Within these sizes, 128 bits hold all of the work. */
#include "protocol/decimal.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef unsigned __int128 Wide;

enum { DIGITS = 17, MOST_WHOLE_DIGITS = 15, MOST_READ_DIGITS = 19 };

static guint64 power_of_ten(int exponent)
{
    guint64 power = 1;
    while (exponent-- > 0)
        power *= 10;
    return power;
}

/* `value` times `scale`, rounded to the nearest whole number, and a tie to the even one. */
static guint64 scale_exactly(double value, guint64 scale)
{
    int exponent;
    Wide product = (Wide)(guint64)ldexp(frexp(value, &exponent), DBL_MANT_DIG) * scale;
    int shift = DBL_MANT_DIG - exponent;
    Wide below_half = ((Wide)1 << (shift - 1)) - 1;
    return (guint64)((product + below_half + (product >> shift & 1)) >> shift);
}

gsize pm_decimal_write(char text[G_ASCII_DTOSTR_BUF_SIZE], double value)
{
    if (!(value >= 1 && value < (double)power_of_ten(MOST_WHOLE_DIGITS)))
        return strlen(g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, "%.17g", value));
    int point = 0;
    for (guint64 whole = (guint64)value; whole > 0; whole /= 10)
        point++;
    /* 17 digits tell any two doubles apart, so rounding never reaches the next power of ten. */
    guint64 digits = scale_exactly(value, power_of_ten(DIGITS - point));
    for (int at = DIGITS; at >= 0; at--) {
        text[at] = (char)(at == point ? '.' : '0' + digits % 10);
        digits = at == point ? digits : digits / 10;
    }
    gsize length = DIGITS + 1;
    while (text[length - 1] == '0')
        length--;
    length -= text[length - 1] == '.';
    text[length] = '\0';
    return length;
}

double pm_decimal_read(const char *text, char **end)
{
    guint64 digits = 0;
    const char *at = text, *point = NULL;
    for (; at - text < MOST_READ_DIGITS && (g_ascii_isdigit(*at) || (*at == '.' && !point)); at++) {
        if (*at == '.')
            point = at;
        else
            digits = 10 * digits + (guint64)(*at - '0');
    }
    if (!point || digits == 0 || (*at != ',' && *at != '\0'))
        return g_ascii_strtod(text, end);
    *end = (char *)at;
    guint64 divisor = power_of_ten((int)(at - point) - 1);
    /* The quotient gets 62 or 63 bits. The last says whether anything remained, to break ties. */
    int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(divisor);
    Wide dividend = (Wide)digits << shift;
    guint64 quotient = (guint64)(dividend / divisor);
    return ldexp((double)(gint64)(quotient | ((Wide)quotient * divisor != dividend)), -shift);
}
