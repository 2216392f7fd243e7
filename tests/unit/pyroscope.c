#include "formats/pprof.h"
#include "samples.h"
#include "units.h"
#include "upload/pyroscope/client.h"
#include "upload/pyroscope/fit.h"
#include "upload/pyroscope/labels.h"

#include <string.h>

static void assert_labels(const char *own, gboolean is_heap, PmPyroscopeApi api, const char *wanted)
{
    g_autoptr(json_t) given = json_loads(own, 0, NULL), expected = json_loads(wanted, 0, NULL);
    g_autoptr(json_t) labels = pm_pyroscope_labels(given, is_heap, api);
    g_autoptr(GString) left = pm_json_compact(labels), right = pm_json_compact(expected);
    assert_string_equal(left->str, right->str);
}

TEST(pyroscope_gets_a_pid_only_with_a_heap)
{
    const char *own = "{\"service\": \"a\", \"pid\": \"7\", \"container_pid\": \"1\", \"x\": \"\"}";
    assert_labels(own, FALSE, PM_PYROSCOPE_PUSH, "{\"service_name\": \"a\"}");
    assert_labels(own, TRUE, PM_PYROSCOPE_PUSH, "{\"service_name\": \"a\", \"pid\": \"7\"}");
    assert_labels("{}", TRUE, PM_PYROSCOPE_PUSH, "{\"service_name\": \"unknown_service\"}");
}

TEST(pyroscope_label_names_stay_apart)
{
    assert_labels("{\"a.b\": \"1\", \"a-b\": \"2\", \"a_b\": \"3\", \"__name__\": \"4\","
                  " \"9\": \"5\", \"service.name\": \"6\", \"pmprof_part\": \"7\","
                  " \"service_name\": \"mine\", \"service\": \"found\"}",
                  FALSE, PM_PYROSCOPE_PUSH,
                  "{\"label_label_a_b\": \"1\", \"label_a_b\": \"2\", \"a_b\": \"3\","
                  " \"label___name__\": \"4\", \"label_9\": \"5\", \"label_service_name\": \"6\","
                  " \"label_pmprof_part\": \"7\", \"service_name\": \"mine\"}");
}

TEST(pyroscope_values_are_escaped_for_ingest_alone)
{
    const char *own = "{\"service_name\": \"g++ x\", \"v\": \" a,b} 5%=é\\u00a0\"}";
    assert_labels(own, FALSE, PM_PYROSCOPE_PUSH, own);
    assert_labels(own, FALSE, PM_PYROSCOPE_INGEST,
                  "{\"service_name\": \"g___x\", \"v\": \"%20a%2Cb%7D 5%25=é%C2%A0\"}");
}

TEST(pyroscope_values_are_cut_between_letters)
{
    g_autoptr(GString) value = g_string_new(NULL);
    for (int i = 0; i < 3000; i++)
        g_string_append(value, "é");
    g_autoptr(json_t) labels = json_object();
    pm_pyroscope_label(labels, "k", value->str, PM_PYROSCOPE_PUSH);
    g_string_append(g_string_truncate(value, 2044), "...");
    assert_string_equal(json_string_value(json_object_get(labels, "k")), value->str);
}

TEST(pyroscope_answers_are_told_apart)
{
#define WINDOW(stamp)                                                                              \
    "profile with labels '{}' is outside of ingestion window (profile timestamp: "                 \
    "2026-01-01 " stamp                                                                            \
    " +0000 UTC, the ingestion window starts at 2026-01-01 11:00:00.5 +0000 UTC and ends at "      \
    "2026-01-01 12:10:00.5 +0000 UTC)"
    static const struct {
        long status;
        const char *code, *text; /* with no code, the text is the whole body */
        PmPyroscopeResult receipt;
    } cases[] = {
        {200, NULL, "", PM_PYROSCOPE_ACCEPTED},
        {200, NULL, "{}\n", PM_PYROSCOPE_ACCEPTED},
        {200, NULL, "<html>", PM_PYROSCOPE_FAILED},
        {200, NULL, "{\"status\": \"ok\"}", PM_PYROSCOPE_FAILED},
        {302, NULL, "", PM_PYROSCOPE_FAILED},
        {400, NULL, "plain HTTP was sent to an HTTPS port", PM_PYROSCOPE_FAILED},
        {413, NULL, "<html>", PM_PYROSCOPE_TOO_LARGE},
        {401, "unauthenticated", "no org id", PM_PYROSCOPE_FAILED},
        {500, "internal", "invalid_argument: inner", PM_PYROSCOPE_FAILED},
        {400, "invalid_argument", "function id is 0", PM_PYROSCOPE_REFUSED},
        {422, "unknown", "pushing failed invalid_argument: function id is 0", PM_PYROSCOPE_REFUSED},
        {422, "unknown", "pushing failed unavailable: no healthy instances", PM_PYROSCOPE_FAILED},
        {400, "invalid_argument", "'{}' exceeds (max_profile_size_byte, actual: 9, limit: 8)",
         PM_PYROSCOPE_TOO_LARGE},
        {400, "invalid_argument", "uncompressed profile payload size exceeds limit of 4.2 MB",
         PM_PYROSCOPE_TOO_LARGE},
        {422, "unknown", "decompressed size exceeds maximum allowed size of 9 bytes",
         PM_PYROSCOPE_TOO_LARGE},
        {429, NULL, "<html>", PM_PYROSCOPE_THROTTLED},
        {422, "unknown", "pushing failed resource_exhausted: push rate limit",
         PM_PYROSCOPE_THROTTLED},
        {400, "invalid_argument", WINDOW("10:59:59"), PM_PYROSCOPE_TOO_OLD},
        {422, "unknown", "invalid_argument: " WINDOW("11:00:00.25"), PM_PYROSCOPE_TOO_OLD},
        {400, "invalid_argument", WINDOW("12:20:00"), PM_PYROSCOPE_FAILED},
        {400, "invalid_argument", "series '{a=\"" WINDOW("10:00:00") "\"}' has 31 label names",
         PM_PYROSCOPE_REFUSED},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) body =
            json_pack("{ss? ss}", "code", cases[i].code, "message", cases[i].text);
        g_auto(PmHttpAnswer) answer = {cases[i].status};
        answer.body = cases[i].code ? pm_json_compact(body) : g_string_new(cases[i].text);
        g_autoptr(GError) error = NULL;
        if (pm_pyroscope_result(&answer, 1, &error) != cases[i].receipt)
            fail_msg("%ld %s", answer.status, answer.body->str);
        assert_true(!error == (cases[i].receipt == PM_PYROSCOPE_ACCEPTED));
    }
}

/* What the pieces hold, read back from their bytes. */
typedef struct {
    PmPool *pool;
    PmProfile *sum;
    GHashTable *parts;
    gsize max_size;
} Receiver;

static PmPieceOutcome receive(const PmPiece *piece, void *data)
{
    const Receiver *receiver = data;
    assert_true(piece->pprof->len <= receiver->max_size);
    assert_true(g_hash_table_add(receiver->parts, GSIZE_TO_POINTER(piece->part)));
    g_autoptr(PmProfile) profile = pm_pprof_read(piece->pprof, receiver->pool, NULL);
    assert_in_range(profile->entries->len, 1, PM_PYROSCOPE_MAX_STACKS);
    for (guint i = 0; i < profile->entries->len; i++)
        pm_profile_add(receiver->sum, profile->entries->pdata[i]);
    return PM_PIECE_DONE;
}

static PmProfile *fit(const PmProfile *profile, gsize max_size, PmPool *pool, guint *pieces)
{
    g_autoptr(GHashTable) parts = g_hash_table_new(NULL, NULL);
    Receiver receiver = {pool, pm_profile_create(profile->type), parts, max_size};
    assert_true(pm_pyroscope_fit(profile, &(PmFitting){max_size, pool, receive, &receiver}));
    assert_true(receiver.sum->value == profile->value);
    *pieces = g_hash_table_size(parts);
    return receiver.sum;
}

static PmProfile *wide_profile(PmType type, guint width, PmPool *pool)
{
    PmProfile *profile = pm_profile_create(type);
    profile->unit = type == PM_TYPE_HEAP ? PM_UNIT_BYTES : PM_UNIT_SECONDS;
    for (guint i = 1; i <= width; i++) {
        g_autofree char *names = g_strdup_printf("f%u|main", i);
        pm_profile_add(profile, &(PmEntry){stack_of(pool, names, TRUE), NULL, 1, i, .objects = 1});
    }
    return profile;
}

static const char *leaf_of(const PmProfile *profile, guint index)
{
    return ((const PmEntry *)profile->entries->pdata[index])->stack->frames[0]->function;
}

TEST(pyroscope_gets_every_stack_of_a_split_profile)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = wide_profile(PM_TYPE_WALL, PM_PYROSCOPE_MAX_STACKS + 1, pool);
    guint pieces;
    g_autoptr(PmProfile) by_count = fit(profile, 4 << 20, pool, &pieces);
    assert_int_equal(pieces, 2);
    g_autoptr(PmProfile) by_size = fit(profile, 64 << 10, pool, &pieces);
    assert_true(pieces > 8);
    assert_int_equal(by_size->entries->len, profile->entries->len);
    for (guint i = 0; i < profile->entries->len; i++)
        assert_string_equal(leaf_of(by_size, i), leaf_of(profile, i));
}

TEST(pyroscope_gets_a_large_heap_as_one_profile_of_the_same_total)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) profile = wide_profile(PM_TYPE_HEAP, 17000, pool);
    for (gsize size = 64 << 10; size <= 4 << 20; size *= 64) {
        guint pieces;
        g_autoptr(PmProfile) sent = fit(profile, size, pool, &pieces);
        assert_int_equal(pieces, 1);
        assert_true(sent->objects == 17000 && sent->entries->len > 500);
        assert_string_equal(leaf_of(sent, 0), "f17000");
        assert_string_equal(leaf_of(sent, sent->entries->len - 1), PM_OTHER_STACKS);
    }
}

TEST(pyroscope_gets_the_leaf_of_a_stack_that_alone_is_too_large)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(GString) names = g_string_new("leaf");
    for (int i = 0; i < 100; i++)
        g_string_append_printf(names, "|%08000d", i);
    g_autoptr(PmProfile) profile = wide_profile(PM_TYPE_CPU, 1, pool);
    pm_profile_add(profile, &(PmEntry){stack_of(pool, names->str, TRUE), NULL, 3, 3});
    guint pieces;
    g_autoptr(PmProfile) sent = fit(profile, 64 << 10, pool, &pieces);
    assert_int_equal(sent->incomplete, 3);
    assert_string_equal(leaf_of(sent, 1), "leaf");
}
