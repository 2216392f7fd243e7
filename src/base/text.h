/* Text that came from a target or a user. */
#pragma once

#include <glib.h>

/* Appends `text` as valid UTF-8, with control and formatting characters spelled as escapes. */
void pm_text_append_inert(GString *out, const char *text);

/* The same, and then a newline. */
void pm_text_append_line(GString *out, const char *text);

char *pm_text_inert(const char *text);

/* Appends pmprof's own prose, broken into lines that fit a terminal, and a newline. */
void pm_text_append_wrapped(GString *out, const char *text);

/* The text in a file that a person saved, past any byte order mark, with '\n' to end lines. */
char *pm_text_unify_lines(GString *content);

/* The same, but fails unless it is UTF-8. */
char *pm_text_of_file(GString *content, GError **error);

/* Replaces the no-break spaces that text gets on its way through a web page. */
void pm_text_plain_spaces(char *text);

/* Ends the line at `*cursor` in place, moves the cursor past it and returns it; NULL at the end. */
char *pm_text_next_line(char **cursor);

/* Orders an array of strings: for qsort and g_ptr_array_sort. */
int pm_text_compare_indirect(const void *a, const void *b);

/* -1, 0 or 1, for comparison functions. */
#define PM_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
