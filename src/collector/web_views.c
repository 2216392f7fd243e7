/*
 * What pmprof-report and pmprof-diff make of a collector's data: as the JSON that the page draws,
 * or as a file to download. docs/reference/api.md has the arguments.
 */
#include "collector/route.h"

#include "base/cancel.h"
#include "base/error.h"
#include "collector/caption.h"
#include "diff/narrow.h"
#include "profile/service_aggregate.h"
#include "render/format.h"
#include "render/history_report.h"
#include "render/text/profile.h"
#include "render/web/picture_data.h"

#include <stdlib.h>

/* The routes' arguments. They mean what the commands' options do. */
typedef struct {
    PmQuery query;
    PmFormat format; /* PM_FORMAT_UNSET asks for what the page draws */
    PmNormalization normalization;
    gboolean inverted;
    guint top;            /* 0 if it was not given */
    gboolean has_caption; /* a file is to say its sources and time range */
} Question;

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
           pm_fail(error, PM_ERROR_USAGE,
                   "a heap has no threads; group_by takes process, experiment or a label");
}

/* `formats` are those that the route can write. */
static gboolean parse_question(const PmRequest *request, guint formats, Question *question,
                               GError **error)
{
    *question = (Question){.query.type = PM_TYPE_CPU,
                           .inverted = g_hash_table_contains(request->arguments, "inverted")};
    if (!parse_query(request, &question->query, error))
        return FALSE;
    const char *top_text = pm_request_argument(request, "top");
    guint64 top = 0;
    if (top_text && !g_ascii_string_to_unsigned(top_text, 10, 1, G_MAXINT, &top, NULL))
        return pm_fail(error, PM_ERROR_USAGE, "top must be a whole number from 1");
    question->top = (guint)top;
    question->has_caption = g_hash_table_contains(request->arguments, "caption");
    question->normalization = PM_NORMALIZE_AUTO;
    return parse_choice(request, "format", pm_format_names, formats, &question->format, error) &&
           parse_choice(request, "normalize", pm_normalization_names,
                        (1U << PM_NORMALIZE_COUNT) - 1, &question->normalization, error);
}

/* One profile's way out of the backend. */
typedef struct {
    PmBackend *backend;
    const Question *question;
    const char *source;
    PmPool *pool;       /* its own, since a pool is for one thread */
    PmProfile *profile; /* or else: */
    GError *error;
} Fetch;

static void *fetch(void *data)
{
    Fetch *job = data;
    g_autoptr(PmSelector) selector =
        pm_selector_within(job->source, &job->question->query.range, &job->error);
    job->pool = pm_pool_create();
    if (selector)
        job->profile = job->backend->profile(job->backend, selector, &job->question->query,
                                             job->pool, &job->error);
    return NULL;
}

static void deinit_fetch(Fetch *job)
{
    g_clear_pointer(&job->profile, pm_profile_destroy);
    g_clear_pointer(&job->pool, pm_pool_destroy);
    g_clear_error(&job->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fetch, deinit_fetch)

static PmProfile *take_profile(Fetch *job, PmPool *pool, GError **error)
{
    PmProfile *profile = g_steal_pointer(&job->profile);
    if (profile)
        pm_profile_reintern(profile, pool);
    else
        g_propagate_error(error, g_steal_pointer(&job->error));
    deinit_fetch(job);
    return profile;
}

/* Takes `data`. Its numbers keep nine digits, as they do in a saved page. */
static gboolean answer_drawing(PmAnswer *answer, const char *key, json_t *data)
{
    g_autoptr(json_t) document = json_pack("{si so}", "version", 1, key, data);
    char *text = json_dumps(document, JSON_COMPACT | JSON_REAL_PRECISION(9));
    *answer = (PmAnswer){"application/json", g_string_new(text)};
    free(text);
    return TRUE;
}

/* That a side has no samples is an answer for the page to explain, but it makes no file. */
static gboolean answer_empty(PmAnswer *answer, const Question *question, const char *source,
                             int side, gint64 captures, GError **error)
{
    if (question->format != PM_FORMAT_UNSET)
        return pm_fail(error, PM_ERROR_USAGE,
                       "'%.200s' has nothing of that type in that time; see /v1/experiments",
                       source ? source : "all");
    return answer_drawing(answer, "empty",
                          json_pack("{si sI}", "side", side, "captures", (json_int_t)captures));
}

static PmCaption caption_of(const Question *question, const char *a, const char *b)
{
    PmCaption caption = {{a ? a : "all", b}, question->query.range};
    if (caption.range.until_us == 0)
        caption.range.until_us = g_get_real_time();
    return caption;
}

/* NULL unless a caption was asked for. */
static char *period_of(const Question *question, const PmCaption *caption)
{
    return question->has_caption ? pm_caption_period(caption) : NULL;
}

/* For a file that has a title and no other place for the period. */
static char *title_with(const char *title, const char *period)
{
    return g_strconcat(title, period ? " · " : NULL, period, NULL);
}

/* Takes `file`. */
static gboolean answer_file(PmAnswer *answer, const Question *question, const PmCaption *caption,
                            const char *kind, GString *file)
{
    g_autofree char *stem =
        question->has_caption ? pm_caption_file_stem(caption, kind) : g_strdup(kind);
    if (question->has_caption)
        pm_caption_insert(caption, question->format, file);
    *answer = (PmAnswer){"application/octet-stream", file,
                         g_strconcat(stem, pm_format_ending(question->format), NULL)};
    return TRUE;
}

static gboolean answer_profile_file(PmAnswer *answer, const Question *question, PmPicture picture)
{
    PmCaption caption = caption_of(question, picture.title, NULL);
    g_autofree char *period = period_of(question, &caption);
    g_autofree char *title =
        title_with(picture.title, question->format == PM_FORMAT_SPEEDSCOPE ? period : NULL);
    picture.title = title;
    picture.period = period;
    GString *out = g_string_new(NULL);
    pm_format_write_grouped(out, question->format, &picture, question->query.grouping,
                            question->top ?: PM_USUAL_TOP);
    return answer_file(answer, question, &caption, pm_type_name(question->query.type), out);
}

static gboolean get_profile(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                            GError **error)
{
    Question question;
    gboolean inverted = g_hash_table_contains(request->arguments, "inverted");
    if (!parse_question(request, inverted ? PM_INVERTED_FORMATS : PM_PROFILE_FORMATS, &question,
                        error))
        return FALSE;
    question.query.with_sample_clusters = question.format == PM_FORMAT_JSON;
    g_auto(Fetch) job = {api->backend, &question, pm_request_argument(request, "select")};
    fetch(&job);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = take_profile(&job, pool, error);
    if (!profile)
        return FALSE;
    if (profile->samples == 0)
        return answer_empty(answer, &question, job.source, PM_SIDE_A, profile->captures, error);
    pm_namer_name(api->namer, &profile, 1, pool);
    PmPicture picture = {job.source ? job.source : "all", profile, .inverted = inverted,
                         .source_dirs = api->source_dirs};
    if (question.format == PM_FORMAT_UNSET)
        return answer_drawing(answer, "picture", pm_picture_to_json(&picture, TRUE));
    return answer_profile_file(answer, &question, picture);
}

static gboolean answer_diff(PmAnswer *answer, const Question *question, PmDiff *diff,
                            GError **error)
{
    /* That one side has no contention is a finding. */
    gboolean may_be_empty =
        pm_type_is_of_locks(question->query.type) &&
        diff->profile[PM_SIDE_A]->samples + diff->profile[PM_SIDE_B]->samples > 0;
    for (int side = 0; side < PM_SIDES; side++)
        if (may_be_empty ? diff->profile[side]->captures == 0 : diff->profile[side]->samples == 0)
            return answer_empty(answer, question, diff->source[side], side,
                                diff->profile[side]->captures, error);
    if (!pm_diff_compute(diff, error))
        return FALSE;
    g_autofree char *title =
        g_strdup_printf("%s against %s", diff->source[PM_SIDE_B], diff->source[PM_SIDE_A]);
    PmPicture picture = {title, .diff = diff, .inverted = question->inverted};
    if (question->format == PM_FORMAT_UNSET)
        return answer_drawing(answer, "picture", pm_picture_to_json(&picture, TRUE));
    PmCaption caption = caption_of(question, diff->source[PM_SIDE_A], diff->source[PM_SIDE_B]);
    g_autofree char *period = period_of(question, &caption);
    picture.period = period;
    GString *out = g_string_new(NULL);
    pm_format_write_diff(out, question->format, &picture,
                         question->top ? question->top : PM_USUAL_DIFF_TOP);
    return answer_file(answer, question, &caption, "diff", out);
}

typedef struct {
    Fetch jobs[PM_SIDES];
    PmPool *pool; /* of both profiles */
    PmProfile *profile[PM_SIDES];
} Comparison;

static void deinit_comparison(Comparison *both)
{
    for (int side = 0; side < PM_SIDES; side++) {
        deinit_fetch(&both->jobs[side]);
        g_clear_pointer(&both->profile[side], pm_profile_destroy);
    }
    pm_pool_destroy(both->pool);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, deinit_comparison)

static PmProfile *fetch_side(int side, void *data, GError **error)
{
    Comparison *both = data;
    fetch(&both->jobs[side]);
    return take_profile(&both->jobs[side], both->pool, error);
}

static gboolean fetch_both(Comparison *both, GError **error)
{
    GThread *thread = pm_cancel_thread_new("diff", fetch, &both->jobs[PM_SIDE_B], error);
    if (!thread)
        return FALSE;
    both->profile[PM_SIDE_A] = fetch_side(PM_SIDE_A, both, error);
    g_thread_join(thread);
    if (both->profile[PM_SIDE_A])
        both->profile[PM_SIDE_B] = take_profile(&both->jobs[PM_SIDE_B], both->pool, error);
    return both->profile[PM_SIDE_B] != NULL;
}

static gboolean get_diff(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                         GError **error)
{
    Question question;
    if (!parse_question(request, PM_DIFF_FORMATS, &question, error))
        return FALSE;
    question.query.with_sample_clusters = TRUE;
    question.query.aggregates = PM_AGGREGATES_LEAN;
    question.query.ignores_lines = TRUE;
    const char *a = pm_request_argument(request, "a"), *b = pm_request_argument(request, "b");
    if (!a || !b)
        return pm_fail(error, PM_ERROR_USAGE, "give two experiments to compare, as in a=A&b=B");
    g_auto(Comparison) both = {{{api->backend, &question, a}, {api->backend, &question, b}},
                               pm_pool_create()};
    if (!fetch_both(&both, error) ||
        !pm_sides_refetch_lean(both.profile, &question.query, fetch_side, &both, error))
        return FALSE;
    pm_namer_name(api->namer, both.profile, PM_SIDES, both.pool);
    g_auto(PmDiff) diff = {
        {a, b}, {both.profile[PM_SIDE_A], both.profile[PM_SIDE_B]}, question.normalization};
    const char *focus = pm_request_argument(request, "focus");
    gboolean has_both =
        both.profile[PM_SIDE_A]->samples > 0 && both.profile[PM_SIDE_B]->samples > 0;
    return (!has_both || pm_diff_narrow(&diff, both.profile, focus, NULL, both.pool, error)) &&
           answer_diff(answer, &question, &diff, error);
}

static gboolean get_memory(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                           GError **error)
{
    Question question;
    if (!parse_question(request, PM_HISTORY_FORMATS, &question, error))
        return FALSE;
    if (question.top > PM_MAX_PROCESSES)
        return pm_fail(error, PM_ERROR_USAGE, "top must be from 1 to %d", PM_MAX_PROCESSES);
    const char *source = pm_request_argument(request, "select");
    guint top = question.top ? question.top : PM_USUAL_PROCESSES;
    g_autoptr(PmSelector) selector = pm_selector_within(source, &question.query.range, error);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmHistory) history =
        selector ? api->backend->history(api->backend, selector, top, pool, error) : NULL;
    if (!history)
        return FALSE;
    if (history->tracks->len == 0)
        return answer_empty(answer, &question, source, PM_SIDE_A, 0, error);
    g_autofree char *title = pm_history_title(source);
    if (question.format == PM_FORMAT_UNSET)
        return answer_drawing(answer, "charts", pm_history_to_charts(history, title));
    PmCaption caption = caption_of(&question, source, NULL);
    g_autofree char *period = period_of(&question, &caption);
    g_autofree char *subject = title_with(period ? caption.source[PM_SIDE_A] : source, period);
    GString *out = g_string_new(NULL);
    pm_history_report_write(out, question.format, history, subject);
    return answer_file(answer, &question, &caption, "memory", out);
}

/* Each experiment's ID, and when a process that has samples in it was last captured. */
static json_t *list_experiments(const PmProfile *profile)
{
    json_t *latest = json_object();
    g_autoptr(GList) runs = pm_sample_clusters_runs(profile->sample_clusters);
    for (const GList *at = runs; at; at = at->next) {
        const PmRun *run = at->data;
        g_autoptr(GList) sets = g_hash_table_get_keys(run->experiment_sets);
        for (const GList *set = sets; set; set = set->next) {
            g_auto(GStrv) ids = g_strsplit(set->data, ",", -1);
            for (char **id = ids; *id; id++)
                json_object_set_new(latest, *id,
                                    json_integer(MAX(pm_json_integer(latest, *id), run->last_us)));
        }
    }
    return latest;
}

/* The page chooses a diff's sides among these. Of a large service, only some processes count. */
static gboolean get_experiments(const PmApi *api, const PmRequest *request, PmAnswer *answer,
                                GError **error)
{
    Question question = {
        .query = {PM_TYPE_WALL, .with_sample_clusters = TRUE, .aggregates = PM_AGGREGATES_LEAN}};
    if (!parse_query(request, &question.query, error))
        return FALSE;
    g_auto(Fetch) job = {api->backend, &question, pm_request_argument(request, "select")};
    fetch(&job);
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = take_profile(&job, pool, error);
    return profile && answer_drawing(answer, "latest", list_experiments(profile));
}

const PmRoute pm_web_view_routes[] = {
    {"GET", "/v1/view/profile", PM_RIGHT_READ, get_profile},
    {"GET", "/v1/view/diff", PM_RIGHT_READ, get_diff},
    {"GET", "/v1/view/memory", PM_RIGHT_READ, get_memory},
    {"GET", "/v1/view/experiments", PM_RIGHT_READ, get_experiments},
    {0},
};
