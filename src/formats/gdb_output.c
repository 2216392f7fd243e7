#include "formats/gdb_output.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* Reads a line that is `word` and `count` numbers. */
static gboolean parse_record(const char *line, const char *word, int base, guint64 *numbers,
                             int count)
{
    if (!g_str_has_prefix(line, word))
        return FALSE;
    line += strlen(word);
    for (int i = 0; i < count; i++) {
        if (*line != ' ' || !g_ascii_isxdigit(line[1]))
            return FALSE;
        numbers[i] = strtoull(line + 1, (char **)&line, base);
    }
    return *line == '\0';
}

/* "Thread 2 (LWP 7 "name"):", "Thread 2 (Thread 0x7f (LWP 7)):" or "Thread 1 (process 7):". */
static int parse_thread_header(const char *line)
{
    if (!g_str_has_prefix(line, "Thread "))
        return 0;
    for (const char *at = strchr(line, '('); at; at = strchr(at + 1, '('))
        if (g_str_has_prefix(at, "(LWP ") || g_str_has_prefix(at, "(process "))
            return (int)MIN(strtoull(strchr(at, ' '), NULL, 10), G_MAXINT);
    return 0;
}

GHashTable *pm_gdb_output_frames(const char *output)
{
    GHashTable *threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autofree char *text = g_strdup(output);
    GArray *frames = NULL;
    for (char *cursor = text, *line; (line = pm_text_next_line(&cursor));) {
        guint64 numbers[2];
        int tid = parse_thread_header(line);
        if (tid > 0) {
            frames = g_array_new(FALSE, FALSE, sizeof(PmGdbFrame));
            g_hash_table_insert(threads, GINT_TO_POINTER(tid), frames);
        } else if (frames && parse_record(line, "pmprof-frame", 16, numbers, 2)) {
            g_array_append_val(frames, ((PmGdbFrame){numbers[0], numbers[1]}));
        }
    }
    return threads;
}

gboolean pm_gdb_output_arenas(const char *output, PmGdbArenas *arenas)
{
    g_autofree char *text = g_strdup(output);
    for (char *cursor = text, *line; (line = pm_text_next_line(&cursor));) {
        guint64 numbers[3];
        if (parse_record(line, "pmprof-arenas", 10, numbers, 3)) {
            *arenas = (PmGdbArenas){numbers[0], numbers[1], numbers[2]};
            return TRUE;
        }
    }
    return FALSE;
}
