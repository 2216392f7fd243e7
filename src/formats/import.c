#include "formats/import.h"

#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"
#include "formats/backtrace.h"
#include "formats/folded.h"
#include "formats/pprof.h"
#include "formats/saved_census.h"
#include "formats/saved_json.h"

#include <string.h>

/* A folded stack may start with a brace too: "{main};run 1". */
static gboolean is_json(const char *text)
{
    text += strspn(text, " \t\n");
    return *text == '{' && text[1 + strspn(text + 1, " \t\n")] == '"';
}

static gboolean has_range(const PmQuery *query)
{
    return query->range.since_us != 0 || query->range.until_us != 0;
}

static void read_census(const char *text, json_t **types, GError **error)
{
    g_autoptr(json_t) census = pm_saved_census_read(text, is_json(text), error);
    if (types)
        *types = g_steal_pointer(&census);
    else if (census)
        pm_fail(error, PM_ERROR_INVALID,
                "it is a result of 'pmprof-heap types', which has no stacks.\n"
                "Fix: compare two of them with pmprof-diff, or see 'pmprof-heap profile' for "
                "memory by allocation stack.");
}

/* The start of the next line. */
static char *after_line(char *line)
{
    char *end = strchrnul(line, '\n');
    return end + (*end != '\0');
}

static gboolean is_fence(const char *line)
{
    line += strspn(line, " \t");
    if (!g_str_has_prefix(line, "```") && !g_str_has_prefix(line, "~~~"))
        return FALSE;
    /* At most a language's name follows, where a folded stack would have a count. */
    line += strspn(line, "`~");
    line += strspn(line, " \t");
    if (g_ascii_isalpha(*line))
        line += strcspn(line, " \t\n");
    return strchr("\n", line[strspn(line, " \t")]) != NULL;
}

/*
 * Blanks all that is outside Markdown's code blocks, if there are any. Messages then still count
 * lines and bytes as the file does.
 */
static void keep_code_blocks(char *text)
{
    char *line = strstr(text, "```") || strstr(text, "~~~") ? text : "";
    while (*line && !is_fence(line))
        line = after_line(line);
    if (!*line)
        return;
    gboolean is_within = FALSE;
    for (line = text; *line; line = after_line(line)) {
        gboolean is_edge = is_fence(line);
        is_within ^= is_edge;
        if (is_edge || !is_within)
            memset(line, ' ', strcspn(line, "\n"));
    }
}

/* Blanks the lines above a JSON document. A line with a ';' would be a folded stack. */
static gboolean has_json_below_title(char *text)
{
    char *line = text + strspn(text, " \t\n");
    while (*line && !is_json(line) && line[strcspn(line, ";\n")] != ';') {
        line = after_line(line);
        line += strspn(line, " \t\n");
    }
    if (!is_json(line))
        return FALSE;
    memset(text, ' ', (gsize)(line - text));
    return TRUE;
}

/* Each reader fails with PM_ERROR_NOT_FOUND if the content is not in its format. */
static PmProfile *read_any(GString *content, const PmQuery *query, PmPool *pool,
                           gboolean *is_as_asked, json_t **types, GError **error)
{
    /* Every pprof profile has a zero: the length of its first string. */
    if (memchr(content->str, '\0', content->len))
        return pm_pprof_read(content, pool, error);
    char *text = pm_text_unify_lines(content);
    if (!is_json(text)) {
        pm_text_plain_spaces(text);
        /* A backtrace is found among any other text. The others must be the whole of it. */
        if (!pm_saved_census_is_in(text, FALSE) && pm_backtrace_is_in(text)) {
            *is_as_asked =
                (!query->grouping || query->grouping == PM_GROUP_THREAD) && !has_range(query);
            return pm_backtrace_read(text, query, pool);
        }
        keep_code_blocks(text);
    }
    gboolean has_json = has_json_below_title(text);
    if (pm_saved_census_is_in(text, has_json)) {
        read_census(text, types, error);
        return NULL;
    }
    if (has_json)
        return pm_saved_json_read(text, query, pool, is_as_asked, error);
    gboolean is_as_told = query->type == PM_TYPE_HEAP || pm_type_is_of_locks(query->type);
    return pm_folded_read(text, is_as_told ? query->type : PM_TYPE_UNSTATED, pool, error);
}

/* For a file that has no captures to choose from. */
static gboolean check_totals(const PmProfile *profile, const PmQuery *query, GError **error)
{
    gboolean is_within = profile->first_us > 0 &&
                         pm_time_range_holds(&query->range, profile->first_us) &&
                         pm_time_range_holds(&query->range, profile->last_us);
    if (has_range(query) && !is_within)
        return pm_fail(error, PM_ERROR_USAGE,
                       "it has no time for each sample, so --since and --until cannot apply");
    return query->grouping == PM_GROUP_NONE ||
           pm_fail(error, PM_ERROR_USAGE,
                   "it does not say which %s a stack is from, so --group-by cannot apply",
                   query->grouping);
}

static gboolean check_samples(const PmProfile *profile, const PmQuery *query, GError **error)
{
    if (query->type == PM_TYPE_HEAP && profile->type != PM_TYPE_HEAP)
        return pm_fail(error, PM_ERROR_USAGE,
                       "it holds threads, so it cannot show --type heap.\n"
                       "Fix: leave that out, or make the file with pmprof-heap profile.");
    if (query->type == PM_TYPE_WALL && profile->type == PM_TYPE_HEAP)
        return pm_fail(error, PM_ERROR_USAGE,
                       "it is a heap profile, so it cannot show --type wall");
    if (query->type == PM_TYPE_WALL && profile->type == PM_TYPE_CPU)
        return pm_fail(error, PM_ERROR_USAGE,
                       "it holds only running threads, so it cannot show --type wall.\n"
                       "Fix: leave that out, or make the file with --type wall.");
    if (pm_type_is_of_locks(query->type) &&
        (profile->type != query->type || (profile->samples == 0 && profile->captures == 0)))
        return pm_fail(
            error, PM_ERROR_USAGE,
            "it does not tell that of its threads' waits, so it cannot show --type %s.\n"
            "Fix: make the file with that type, or save the captures as JSON with --type lock.",
            pm_type_name(query->type));
    if (!query->is_type_open && !pm_type_is_of_locks(query->type) &&
        pm_type_is_of_locks(profile->type))
        return pm_fail(error, PM_ERROR_USAGE,
                       "it holds only waits for locks, so it cannot show --type %s",
                       pm_type_name(query->type));
    return profile->samples > 0 || profile->left_out > 0 ||
           (pm_type_is_of_locks(profile->type) && profile->captures > 0) ||
           pm_fail(error, PM_ERROR_NOT_FOUND, "it has no samples%s",
                   has_range(query) ? " in that range of time" : "");
}

PmProfile *pm_import(GString *content, const PmQuery *query, PmPool *pool, json_t **types,
                     GError **error)
{
    g_autoptr(GString) unpacked = NULL;
    if (g_str_has_prefix(content->str, "\x1f\x8b") &&
        !(content = unpacked = pm_gunzip(content->str, content->len, PM_MAX_IMPORT, error)))
        return NULL;
    if (content->len == 0) {
        pm_fail(error, PM_ERROR_INVALID, "it is empty");
        return NULL;
    }
    gboolean is_as_asked = FALSE;
    g_autoptr(GError) problem = NULL;
    g_autoptr(PmProfile) profile = read_any(content, query, pool, &is_as_asked, types, &problem);
    if (types && *types)
        return NULL;
    if (problem && pm_error_is(problem, PM_ERROR_NOT_FOUND))
        pm_fail(error, PM_ERROR_INVALID,
                "%s.\npmprof reads folded stacks, pprof, its own JSON, and backtraces from gdb, "
                "pstack and eu-stack, plain or gzipped.",
                problem->message);
    else if (!profile)
        g_propagate_error(error, g_steal_pointer(&problem));
    else if ((is_as_asked || check_totals(profile, query, error)) &&
             check_samples(profile, query, error))
        return g_steal_pointer(&profile);
    return NULL;
}
