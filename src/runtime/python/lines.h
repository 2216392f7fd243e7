/* A code object's table of lines, in the three formats that it has had. */
#pragma once

#include <glib.h>

/* The line of the instruction that is `offset` bytes into the bytecode; 0 if it has none. */
int pm_python_line(guint minor, GBytes *table, int first_line, guint offset);
