#include "upload/reader.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "protocol/answers.h"
#include "protocol/history_json.h"
#include "protocol/timeline_json.h"
#include "store/backend.h"
#include "store/sqlite/query.h"

#define QUERY_LIMIT (300 * PM_SECOND)
enum { MAX_LISTED = 50 };

/* A profile that a thread of its own is fetching. */
typedef struct {
    const char *source;
    PmSelector *selector;
    PmQuery query;
    PmClient *client; /* or else: */
    PmStore *store;
    PmPool *pool;    /* its own, since a pool is for one thread */
    GThread *thread; /* it sets one of these: */
    json_t *answer;
    PmProfile *profile;
    GError *error;
} Ahead;

struct PmReader {
    char *place;
    PmStore *store; /* or else: */
    PmClient *client;
    Ahead ahead;
};

PmReader *pm_reader_open(const char *db, const char *server, const PmAccess *access, GError **error)
{
    if (db && server) {
        pm_fail(error, PM_ERROR_USAGE, "give --db or --server, not both");
        return NULL;
    }
    if (!db && !server)
        server = g_getenv("PMPROF_SERVER");
    g_autoptr(PmReader) reader = g_new0(PmReader, 1);
    if (server && *server) {
        reader->place = g_strdup(server);
        reader->client = pm_client_open(server, access, QUERY_LIMIT, error);
    } else {
        reader->place = pm_store_path(db);
        reader->store = pm_store_open(reader->place, PM_STORE_READ, error);
    }
    return reader->client || reader->store ? g_steal_pointer(&reader) : NULL;
}

static void clear_ahead(Ahead *ahead)
{
    g_clear_pointer(&ahead->thread, g_thread_join);
    g_clear_pointer(&ahead->selector, pm_selector_destroy);
    g_clear_pointer(&ahead->client, pm_client_close);
    g_clear_pointer(&ahead->store, pm_store_close);
    g_clear_pointer(&ahead->answer, json_decref);
    g_clear_pointer(&ahead->profile, pm_profile_destroy);
    g_clear_pointer(&ahead->pool, pm_pool_destroy);
    g_clear_error(&ahead->error);
}

static PmProfile *finish_ahead(Ahead *ahead, PmPool *pool, GError **error)
{
    g_clear_pointer(&ahead->thread, g_thread_join);
    PmProfile *profile = g_steal_pointer(&ahead->profile);
    if (profile)
        pm_profile_reintern(profile, pool);
    else if (ahead->answer)
        profile = pm_profile_decode(ahead->answer, pool, error);
    else
        g_propagate_error(error, g_steal_pointer(&ahead->error));
    clear_ahead(ahead);
    return profile;
}

void pm_reader_close(PmReader *reader)
{
    clear_ahead(&reader->ahead);
    g_clear_pointer(&reader->store, pm_store_close);
    g_clear_pointer(&reader->client, pm_client_close);
    g_free(reader->place);
    g_free(reader);
}

GArray *pm_reader_experiments(PmReader *reader, const PmTimeRange *range, PmPool *pool,
                              GError **error)
{
    if (reader->store)
        return pm_store_experiments(reader->store, range, pool, error);
    g_autoptr(GString) path = g_string_new("/v1/experiments?");
    if (range->since_us != 0)
        g_string_append_printf(path, "since=%s&", pm_time_text(range->since_us, TRUE).text);
    if (range->until_us != 0)
        g_string_append_printf(path, "until=%s", pm_time_text(range->until_us, TRUE).text);
    g_autoptr(json_t) answer = pm_client_get(reader->client, path->str, error);
    return answer ? pm_summaries_decode(answer, pool, error) : NULL;
}

static void append_selector(GString *path, const PmSelector *selector)
{
    g_autofree char *terms = pm_selector_format(selector);
    if (terms)
        g_string_append_uri_escaped(g_string_append(path, "&select="), terms, NULL, FALSE);
}

static char *profile_path(const PmSelector *selector, const PmQuery *query)
{
    GString *path = g_string_new("/v1/profile?packed&type=");
    g_string_append(path, pm_type_name(query->type));
    PmSelector within = *selector;
    pm_time_range_narrow(&within.range, &query->range);
    append_selector(path, &within);
    if (query->grouping != PM_GROUP_NONE)
        g_string_append_printf(path, "&group_by=%s", query->grouping);
    if (query->ignores_lines)
        g_string_append(path, "&any_line");
    if (query->with_sample_clusters)
        g_string_append(path, (const char *[]){"&spread", "&spread&crowds=full",
                                               "&spread&crowds=lean"}[query->aggregates]);
    return g_string_free(path, FALSE);
}

static void *fetch_ahead(void *data)
{
    Ahead *ahead = data;
    if (ahead->store) {
        ahead->pool = pm_pool_create();
        ahead->profile = pm_store_profile(ahead->store, ahead->selector, &ahead->query, ahead->pool,
                                          &ahead->error);
        return NULL;
    }
    g_autofree char *path = profile_path(ahead->selector, &ahead->query);
    ahead->answer = pm_client_get(ahead->client, path, &ahead->error);
    return NULL;
}

void pm_reader_expect(PmReader *reader, const char *source, const PmQuery *query)
{
    Ahead *ahead = &reader->ahead;
    g_autoptr(PmSelector) selector = pm_selector_within(source, &query->range, NULL);
    if (!selector || ahead->thread)
        return;
    PmStore *store = reader->store ? pm_store_open(reader->place, PM_STORE_READ, NULL) : NULL;
    if (!store && !reader->client)
        return;
    *ahead = (Ahead){source, g_steal_pointer(&selector), *query,
                     store ? NULL : pm_client_copy(reader->client), store};
    ahead->thread = g_thread_new("fetch", fetch_ahead, ahead);
}

PmProfile *pm_reader_selected(PmReader *reader, const PmSelector *selector, const PmQuery *query,
                              PmPool *pool, GError **error)
{
    if (reader->store)
        return pm_store_profile(reader->store, selector, query, pool, error);
    g_autofree char *path = profile_path(selector, query);
    g_autoptr(json_t) answer = pm_client_get(reader->client, path, error);
    return answer ? pm_profile_decode(answer, pool, error) : NULL;
}

static void explain_no_match(PmReader *reader, const char *what, const char *source,
                             const PmTimeRange *range, PmPool *pool, GError **error)
{
    gboolean has_range = range->since_us != 0 || range->until_us != 0;
    g_autoptr(GArray) known = pm_reader_experiments(reader, &(PmTimeRange){0}, pool, error);
    if (!known)
        return;
    g_autoptr(GString) list =
        g_string_new(known->len > 0 ? "Known experiments:" : PM_NO_EXPERIMENTS);
    for (guint i = 0; i < MIN(known->len, MAX_LISTED); i++) {
        const PmExperimentSummary *summary = &g_array_index(known, PmExperimentSummary, i);
        g_string_append_printf(list, "\n  %s (%" G_GINT64_FORMAT " sample%s", summary->id,
                               summary->samples, pm_plural((guint64)summary->samples));
        if (summary->dumps > 0)
            g_string_append_printf(list, ", %ld heap dump%s", summary->dumps,
                                   pm_plural((guint64)summary->dumps));
        g_string_append_c(list, ')');
        if (has_range)
            g_string_append_printf(list, ", %s to %s", pm_time_text(summary->first_us, FALSE).text,
                                   pm_time_text(summary->last_us, FALSE).text);
    }
    if (known->len > MAX_LISTED)
        g_string_append_printf(list, "\n  and %u more", known->len - MAX_LISTED);
    g_autofree char *match = source ? g_strdup_printf(" match '%s'", source) : g_strdup("");
    pm_fail(error, PM_ERROR_NOT_FOUND, "no %s in %s%s%s.\n%s", what, reader->place, match,
            has_range ? " in that time" : "", list->str);
}

PmProfile *pm_reader_profile(PmReader *reader, const char *source, const PmQuery *query,
                             PmPool *pool, GError **error)
{
    g_autoptr(PmSelector) selector = pm_selector_within(source, &query->range, error);
    if (!selector)
        return NULL;
    g_autoptr(PmProfile) profile = reader->ahead.thread && reader->ahead.source == source
                                       ? finish_ahead(&reader->ahead, pool, error)
                                       : pm_reader_selected(reader, selector, query, pool, error);
    if (!profile || profile->captures > 0)
        return g_steal_pointer(&profile);
    explain_no_match(reader,
                     query->type == PM_TYPE_HEAP        ? "heap dumps"
                     : pm_type_is_of_locks(query->type) ? "captures that tell of locks"
                                                        : "samples",
                     source, &selector->range, pool, error);
    return NULL;
}

static PmHistory *fetch_history(PmReader *reader, const PmSelector *selector, guint top,
                                PmPool *pool, GError **error)
{
    if (reader->store)
        return pm_store_history(reader->store, selector, top, pool, error);
    g_autoptr(GString) path = g_string_new(NULL);
    g_string_printf(path, "/v1/memory?top=%u", top);
    append_selector(path, selector);
    g_autoptr(json_t) answer = pm_client_get(reader->client, path->str, error);
    return answer ? pm_history_decode(answer, pool, error) : NULL;
}

PmHistory *pm_reader_history(PmReader *reader, const char *source, const PmTimeRange *range,
                             guint top, PmPool *pool, GError **error)
{
    g_autoptr(PmSelector) selector = pm_selector_within(source, range, error);
    if (!selector)
        return NULL;
    g_autoptr(PmHistory) history = fetch_history(reader, selector, top, pool, error);
    if (!history || history->tracks->len > 0)
        return g_steal_pointer(&history);
    explain_no_match(reader, "heap figures", source, &selector->range, pool, error);
    return NULL;
}

static PmCpuTimeline *fetch_timeline(PmReader *reader, const PmSelector *selector,
                                     PmGrouping grouping, guint most_steps, GError **error)
{
    if (reader->store)
        return pm_store_timeline(reader->store, selector, grouping, most_steps, error);
    g_autoptr(GString) path = g_string_new(NULL);
    g_string_printf(path, "/v1/timeline?steps=%u&group_by=%s", most_steps, grouping);
    append_selector(path, selector);
    g_autoptr(json_t) answer = pm_client_get(reader->client, path->str, error);
    return answer ? pm_cpu_timeline_decode(answer, error) : NULL;
}

PmCpuTimeline *pm_reader_timeline(PmReader *reader, const char *source, const PmSelector *selector,
                                  PmGrouping grouping, guint most_steps, GError **error)
{
    g_autoptr(PmCpuTimeline) timeline =
        fetch_timeline(reader, selector, grouping, most_steps, error);
    if (!timeline || timeline->steps > 0)
        return g_steal_pointer(&timeline);
    g_autoptr(PmPool) pool = pm_pool_create();
    explain_no_match(reader, "captures of a daemon or a recording", source, &selector->range, pool,
                     error);
    return NULL;
}
