/* Doubles of everyday size to and from decimal text: exactly as libc does it, but much quicker. */
#pragma once

#include <glib.h>

/* As "%.17g" in the C locale. Returns the length. */
gsize pm_decimal_write(char text[G_ASCII_DTOSTR_BUF_SIZE], double value);

/* As g_ascii_strtod. */
double pm_decimal_read(const char *text, char **end);
