#include "collector/exchange.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/gzip.h"
#include "base/units.h"
#include "collector/monitor.h"

/* A web page asks several things at once, so queries wait for their turn, within bounds. */
enum { QUERIES_FOR_EACH_RUNNING = 8 };
#define QUERY_PATIENCE (30 * PM_SECOND)

typedef enum { AWAITS_HEADERS, AWAITS_BODY, REFUSED_EARLY, ANSWERED } Stage;

struct PmExchange {
    PmService *service;
    struct MHD_Connection *connection;
    PmPeer *peer;
    PmCredentials *credentials;
    gint64 start;
    Stage stage;
    const PmRoute *route;
    gboolean is_query; /* it has a place among the service's queries until its answer is sent */
    PmBody body;
    PmRefusal refusal;
};

void pm_service_init_quotas(PmService *service)
{
    pm_body_room_init(&service->bodies);
    pm_quota_init(&service->queries, (gsize)service->limits.queries * QUERIES_FOR_EACH_RUNNING);
    pm_quota_init(&service->running_queries, service->limits.queries);
}

void pm_service_deinit_quotas(PmService *service)
{
    pm_quota_deinit(&service->running_queries);
    pm_quota_deinit(&service->queries);
    pm_body_room_deinit(&service->bodies);
}

PmExchange *pm_exchange_create(PmService *service, struct MHD_Connection *connection, PmPeer *peer,
                               PmCredentials *credentials)
{
    PmExchange *exchange = g_new(PmExchange, 1);
    *exchange = (PmExchange){service, connection, peer, credentials, pm_now()};
    pm_body_init(&exchange->body, &service->bodies, peer);
    return exchange;
}

static gboolean refuse_query(PmExchange *exchange)
{
    return pm_refuse(&exchange->refusal, PM_REFUSED_QUERIES,
                     "too many queries wait for the limit of %u at once (--max-queries); "
                     "try again later",
                     exchange->service->limits.queries);
}

static gboolean check_route(const PmRoute *route, const char *method, PmRefusal *refusal)
{
    if (!route)
        return pm_refuse(refusal, PM_REFUSED_NOT_FOUND, "no such path; try /v1/experiments");
    return g_str_equal(g_str_equal(method, "HEAD") ? "GET" : method, route->method) ||
           pm_refuse(refusal, PM_REFUSED_METHOD, "%s takes %s", route->path, route->method);
}

/* Only an upload has a body to keep, so that nobody without its token can use up the room. */
static gboolean keeps_body(const PmExchange *exchange)
{
    return !g_str_equal(exchange->route->method, "GET");
}

/* Refuses what the headers show to be wrong, before the body is read. */
static gboolean admit(PmExchange *exchange, const char *method)
{
    PmService *service = exchange->service;
    PmRefusal *refusal = &exchange->refusal;
    const PmRoute *route = exchange->route;
    const char *length = pm_request_header(exchange->connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (!check_route(route, method, refusal))
        return FALSE;
    if (pm_peer_is_surplus(exchange->peer) && !route->is_vital)
        return pm_refuse(refusal, PM_REFUSED_CONNECTIONS,
                         "the limit of %u connections is reached (--max-connections); "
                         "try again later",
                         service->limits.connections);
    if (!pm_authorization_check(&service->auth, exchange->credentials, exchange->connection,
                                route->right, refusal) ||
        !pm_body_expect(&exchange->body, g_ascii_strtoull(length, NULL, 10), refusal))
        return FALSE;
    if (route->right != PM_RIGHT_READ || route->is_vital)
        return TRUE;
    exchange->is_query = pm_quota_take(&service->queries, 1, 0);
    return exchange->is_query || refuse_query(exchange);
}

static enum MHD_Result collect_argument(void *arguments, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                        const char *name, const char *value)
{
    g_hash_table_insert(arguments, (void *)name, (void *)value);
    return MHD_YES;
}

/* An overloaded collector must not spend its time unpacking what it will refuse. */
static gboolean unpack(PmExchange *exchange)
{
    const GString *packed = exchange->body.bytes;
    gsize size = pm_gunzip_stated_size(packed->str, packed->len);
    g_autoptr(GError) error = NULL;
    if (size <= PM_MAX_UNPACKED && pm_body_has_room(&exchange->body, size) &&
        !pm_intake_expect(exchange->service->api.intake, size, &error))
        return pm_refuse_for_error(&exchange->refusal, error);
    return pm_body_gunzip(&exchange->body, &exchange->refusal);
}

static gboolean call_route(PmExchange *exchange, PmAnswer *answer, GError **error)
{
    g_autoptr(GHashTable) arguments = g_hash_table_new(g_str_hash, g_str_equal);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, collect_argument,
                              arguments);
    PmRequest request = {exchange->route->path, exchange->body.bytes, arguments};
    return exchange->route->answer(&exchange->service->api, &request, answer, error);
}

static gboolean has_gone(void *peer)
{
    return pm_peer_has_gone(peer);
}

static gboolean run_query(PmExchange *exchange, PmAnswer *answer)
{
    PmQuota *running = &exchange->service->running_queries;
    g_autoptr(GError) error = NULL;
    pm_cancel_arm(has_gone, exchange->peer);
    gboolean has_turn = pm_quota_take(running, 1, QUERY_PATIENCE);
    gboolean is_answered = has_turn && !pm_is_cancelled() && call_route(exchange, answer, &error);
    pm_cancel_disarm();
    if (has_turn)
        pm_quota_give_back(running, 1);
    if (is_answered)
        return TRUE;
    if (pm_peer_has_gone(exchange->peer))
        return pm_refuse(&exchange->refusal, PM_REFUSED_ABANDONED,
                         "the query was dropped, since the client closed its end of the "
                         "connection; keep it open until the answer has come");
    return error ? pm_refuse_for_error(&exchange->refusal, error) : refuse_query(exchange);
}

static gboolean dispatch(PmExchange *exchange, PmAnswer *answer)
{
    if (exchange->is_query)
        return run_query(exchange, answer);
    const char *coding = pm_request_header(exchange->connection, MHD_HTTP_HEADER_CONTENT_ENCODING);
    if (keeps_body(exchange) && g_ascii_strcasecmp(coding, "gzip") == 0 && !unpack(exchange))
        return FALSE;
    g_autoptr(GError) error = NULL;
    return call_route(exchange, answer, &error) || pm_refuse_for_error(&exchange->refusal, error);
}

/* Comes before the reply, so that a client which has its answer finds it counted. */
static void conclude(PmExchange *exchange, Stage stage)
{
    exchange->stage = stage;
    pm_body_deinit(&exchange->body);
    pm_monitor_count_request(exchange->service->api.monitor, exchange->route,
                             exchange->refusal.cause, pm_now() - exchange->start);
}

static const PmRoute *find_route(const char *path)
{
    const PmRoute *const tables[] = {pm_api_routes, pm_monitor_routes, pm_web_page_routes,
                                     pm_web_view_routes, pm_time_routes};
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const PmRoute *route = tables[i]; route->path; route++)
            if (g_str_equal(path, route->path))
                return route;
    return NULL;
}

enum MHD_Result pm_exchange_advance(PmExchange *exchange, const char *method, const char *path,
                                    const char *data, gsize size)
{
    PmRefusal *refusal = &exchange->refusal;
    if (exchange->stage == AWAITS_HEADERS) {
        exchange->stage = AWAITS_BODY;
        exchange->route = find_route(path);
        if (admit(exchange, method))
            return MHD_YES;
        conclude(exchange, REFUSED_EARLY);
        return pm_reply_refusal(exchange->connection, refusal);
    }
    if (exchange->stage != AWAITS_BODY || pm_peer_is_overdue(exchange->peer))
        return MHD_NO;
    if (size > 0) {
        if (!keeps_body(exchange) || pm_body_append(&exchange->body, data, size, refusal))
            return MHD_YES;
        conclude(exchange, REFUSED_EARLY);
        pm_reply_interrupt(exchange->connection, refusal);
        return MHD_NO;
    }
    pm_body_end_arrival(&exchange->body);
    pm_peer_set_waiting(exchange->peer, FALSE);
    PmAnswer answer;
    gboolean is_answered = dispatch(exchange, &answer);
    conclude(exchange, ANSWERED);
    return is_answered ? pm_reply(exchange->connection, &answer)
                       : pm_reply_refusal(exchange->connection, refusal);
}

static void refuse_as_slow(PmExchange *exchange, gboolean was_idle)
{
    gint64 idle_time = exchange->service->limits.idle_time;
    pm_body_end_arrival(&exchange->body);
    if (exchange->body.is_evicted)
        pm_refuse(&exchange->refusal, PM_REFUSED_SLOW,
                  "the upload stalled while others needed its room; send it again");
    else
        pm_refuse(
            &exchange->refusal, PM_REFUSED_SLOW, "%s the limit of %s (see --idle-timeout)",
            was_idle ? "the request was idle for" : "the request did not arrive within",
            pm_duration_text(was_idle ? idle_time : idle_time * PM_IDLE_TIMES_IN_REQUEST).text);
    conclude(exchange, REFUSED_EARLY);
    pm_reply_interrupt(exchange->connection, &exchange->refusal);
}

void pm_exchange_finish(PmExchange *exchange, gboolean was_idle)
{
    if (exchange->is_query)
        pm_quota_give_back(&exchange->service->queries, 1);
    if (exchange->stage <= AWAITS_BODY && (was_idle || pm_peer_is_overdue(exchange->peer)))
        refuse_as_slow(exchange, was_idle);
    if (exchange->stage == REFUSED_EARLY)
        pm_reply_linger(exchange->connection);
    pm_peer_set_waiting(exchange->peer, TRUE);
    pm_body_deinit(&exchange->body);
    pm_credentials_unref(exchange->credentials);
    g_free(exchange->refusal.reason);
    g_free(exchange);
}
