#include "formats/jemalloc_dump.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/capture.h"

#include <math.h>
#include <string.h>

#define MAGIC "heap_v2/"
#define MAPS_HEADING "MAPPED_LIBRARIES:"

typedef struct {
    PmJemallocDump *dump;
    gboolean has_total;
    gboolean awaits_counts; /* of the last stack */
    double live;            /* bytes or objects, whichever are more, of all stacks so far */
} Parser;

/* Takes a number and the text that must follow it, with any spaces before either. */
static gboolean take(char **at, guint base, const char *after, guint64 *number)
{
    char *start = *at + strspn(*at, " \t");
    *number = g_ascii_strtoull(start, at, base);
    if (*at == start || !g_ascii_isdigit(*start))
        return FALSE;
    *at += strspn(*at, " \t");
    gboolean follows = g_str_has_prefix(*at, after);
    *at += follows ? strlen(after) : 0;
    return follows;
}

/*
 * An object of s bytes is sampled with the probability 1 - exp(-s / R). With R = 1, jemalloc
 * samples them all.
 */
static PmLiveSize estimate(guint64 objects, guint64 bytes, gint64 sample_bytes)
{
    if (objects == 0 || bytes == 0)
        return (PmLiveSize){0};
    double size = (double)bytes / (double)objects;
    double weight = sample_bytes == 1 ? 1 : -1 / expm1(-size / (double)sample_bytes);
    return (PmLiveSize){(double)objects * weight, (double)bytes * weight,
                        (double)bytes * size * weight * (weight - 1)};
}

static const char *parse_counts(Parser *parser, char *at)
{
    guint64 objects, bytes, all_objects, all_bytes;
    if (!take(&at, 10, ":", &objects) || !take(&at, 10, "[", &bytes) ||
        !take(&at, 10, ":", &all_objects) || !take(&at, 10, "]", &all_bytes))
        return "the counts are not of the form 'OBJECTS: BYTES [OBJECTS: BYTES]'";
    if (!parser->awaits_counts) {
        gboolean is_first = !parser->has_total && parser->dump->stacks->len == 0;
        parser->has_total = TRUE;
        return is_first ? NULL : "these counts belong to no stack";
    }
    parser->awaits_counts = FALSE;
    const PmJemallocDump *dump = parser->dump;
    PmJemallocStack *stack = &g_array_index(dump->stacks, PmJemallocStack, dump->stacks->len - 1);
    stack->live = estimate(objects, bytes, dump->sample_bytes);
    stack->allocated = estimate(all_objects, all_bytes, dump->sample_bytes);
    parser->live += MAX(stack->live.bytes, stack->live.objects);
    return parser->live > (double)PM_MAX_LIVE ? "no heap is that large" : NULL;
}

static const char *parse_stack(Parser *parser, char *at)
{
    if (parser->awaits_counts)
        return "the stack before this one has no counts";
    PmJemallocStack stack = {.first = parser->dump->addresses->len};
    for (guint64 address; *at; stack.depth++) {
        if (!take(&at, 16, "", &address))
            return "an address is not a hexadecimal number";
        g_array_append_val(parser->dump->addresses, address);
    }
    g_array_append_val(parser->dump->stacks, stack);
    parser->awaits_counts = TRUE;
    return NULL;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(Parser *parser, char *line)
{
    if (*line == '@')
        return parse_stack(parser, line + 1);
    if (g_str_has_prefix(line, "t*:"))
        return parse_counts(parser, line + strlen("t*:"));
    gboolean is_of_one_thread = *line == 't' && g_ascii_isdigit(line[1]);
    return !*line || is_of_one_thread ? NULL : "it is neither a stack nor its counts";
}

static gboolean fail_as_cut(GError **error)
{
    return pm_fail(error, PM_ERROR_UNAVAILABLE,
                   "it is cut short: jemalloc is still writing it, or the disk was full");
}

static gboolean parse_header(char *line, PmJemallocDump *dump, GError **error)
{
    if (g_str_has_prefix(line, "heap profile:"))
        return pm_fail(error, PM_ERROR_INVALID,
                       "it is in the format of gperftools, or of jemalloc before 4.0");
    if (!g_str_has_prefix(line, MAGIC))
        return pm_fail(error, PM_ERROR_INVALID,
                       "it is not a jemalloc heap profile, which begins with " MAGIC);
    guint64 gap;
    if (!g_ascii_string_to_unsigned(line + strlen(MAGIC), 10, 1, PM_MAX_LIVE, &gap, NULL))
        return pm_fail(error, PM_ERROR_INVALID, "no gap between samples follows " MAGIC);
    dump->sample_bytes = (gint64)gap;
    return TRUE;
}

static gboolean parse_text(char *cursor, PmJemallocDump *dump, GError **error)
{
    Parser parser = {dump};
    gboolean ends_a_line = g_str_has_suffix(cursor, "\n");
    int number = 1;
    for (char *line; (line = pm_text_next_line(&cursor)); number++) {
        gboolean is_last = !cursor || !*cursor;
        if (!*(line = g_strstrip(line)))
            continue;
        if (dump->sample_bytes == 0) {
            if (!parse_header(line, dump, error))
                return FALSE;
        } else if (g_str_equal(line, MAPS_HEADING)) {
            dump->maps = g_strdup(is_last ? "" : cursor);
            break;
        } else {
            const char *problem = parse_line(&parser, line);
            if (problem && is_last && !ends_a_line)
                return fail_as_cut(error);
            if (problem)
                return pm_fail(error, PM_ERROR_INVALID, "line %d: %s", number, problem);
        }
    }
    /* The stack is mapped above the libraries. The map is empty once the first thread has gone. */
    gboolean is_whole =
        dump->maps && *dump->maps ? strstr(dump->maps, "[stack") != NULL : ends_a_line;
    if (dump->maps && !*dump->maps)
        g_clear_pointer(&dump->maps, g_free);
    return (parser.has_total && !parser.awaits_counts && is_whole) || fail_as_cut(error);
}

PmJemallocDump *pm_jemalloc_dump_parse(GString *content, GError **error)
{
    g_autoptr(PmJemallocDump) dump = g_new0(PmJemallocDump, 1);
    dump->stacks = g_array_new(FALSE, FALSE, sizeof(PmJemallocStack));
    dump->addresses = g_array_new(FALSE, FALSE, sizeof(guint64));
    return parse_text(pm_text_unify_lines(content), dump, error) ? g_steal_pointer(&dump) : NULL;
}

void pm_jemalloc_dump_destroy(PmJemallocDump *dump)
{
    g_array_unref(dump->stacks);
    g_array_unref(dump->addresses);
    g_free(dump->maps);
    g_free(dump);
}
