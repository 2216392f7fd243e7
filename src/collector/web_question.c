#include "collector/web_question.h"

#include "base/error.h"

/* If the argument is given, sets `choice` to its place in `names`. `allowed` has their bits. */
static gboolean parse_choice(const PmRequest *request, const char *argument,
                             const char *const *names, guint allowed, guint *choice, GError **error)
{
    const char *text = pm_request_argument(request, argument);
    g_autoptr(GString) choices = g_string_new(NULL);
    for (guint i = 0; text && allowed >> i; i++) {
        if (!(allowed >> i & 1))
            continue;
        if (g_ascii_strcasecmp(text, names[i]) == 0) {
            *choice = i;
            return TRUE;
        }
        g_string_append_printf(choices, "%s%s", choices->len > 0 ? ", " : "", names[i]);
    }
    return !text || pm_fail(error, PM_ERROR_USAGE, "%s must be one of %s", argument, choices->str);
}

static gboolean parse_query(const PmRequest *request, PmQuery *query, GError **error)
{
    if (!pm_request_query(request, query, error))
        return FALSE;
    if (query->range.until_us != 0 && query->range.until_us <= query->range.since_us)
        return pm_fail(error, PM_ERROR_USAGE, "since must be earlier than until");
    return query->type != PM_TYPE_HEAP || query->grouping != PM_GROUP_THREAD ||
           pm_fail(error, PM_ERROR_USAGE, "a heap has no threads, so group_by takes only process");
}

gboolean pm_question_parse(const PmRequest *request, guint formats, PmQuestion *question,
                           GError **error)
{
    *question = (PmQuestion){.query.type = PM_TYPE_CPU,
                             .inverted = g_hash_table_contains(request->arguments, "inverted")};
    if (!parse_query(request, &question->query, error))
        return FALSE;
    const char *top_text = pm_request_argument(request, "top");
    guint64 top = 0;
    if (top_text && !g_ascii_string_to_unsigned(top_text, 10, 1, G_MAXINT, &top, NULL))
        return pm_fail(error, PM_ERROR_USAGE, "top must be a whole number from 1");
    question->top = (guint)top;
    question->normalization =
        question->query.type == PM_TYPE_HEAP ? PM_NORMALIZE_CAPTURE : PM_NORMALIZE_SHARE;
    return parse_choice(request, "format", pm_format_names, formats, &question->format, error) &&
           parse_choice(request, "normalize", pm_normalization_names,
                        (1U << PM_NORMALIZE_COUNT) - 1, &question->normalization, error);
}
