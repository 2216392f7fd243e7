/* GCC writes types into the names of DWARF entries as in its messages, and not as they demangle. */
#pragma once

#include <glib.h>

/* Appends `length` bytes of such a name as the demangler would, as far as the text tells. */
void pm_gcc_spelling_append(GString *name, const char *text, gsize length);

/* Where the template arguments of an unqualified name begin, or else its length. */
gsize pm_gcc_spelling_stem(const char *text);

/* How many template arguments it shows. */
guint pm_gcc_spelling_count_arguments(const char *text);
