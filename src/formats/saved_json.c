#include "formats/saved_json.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "proc/memory_reservation.h"
#include "profile/experiments.h"
#include "profile/lock_samples.h"
#include "protocol/answers.h"
#include "protocol/capture_json.h"
#include "protocol/checks.h"
#include "protocol/usage_json.h"
#include "protocol/wait_json.h"

#include <string.h>

enum { MAX_OTHER_VALUE = 1 << 16 };
#define MAX_PARSED (G_GUINT64_CONSTANT(1) << 30)

typedef struct {
    const char *text, *at, *end;
    const PmQuery *query;
    PmPool *pool;
    PmProfile *profile;
    gboolean has_captures;
    guint64 held; /* by the values that are parsed, if they are large */
} Reader;

static const PmFrame *read_frame(json_t *encoded, PmPool *pool, GError **error)
{
    PmFrame frame = {
        .file = pm_unless_empty(pm_json_text(encoded, "file")),
        .module = pm_unless_empty(pm_json_text(encoded, "module")),
    };
    int inlined = FALSE, inferred = FALSE, kernel = FALSE;
    if (!pm_json_unpack(encoded, "frame", error, "{ss s?b s?b s?b}", "function", &frame.function,
                        "inlined", &inlined, "inferred", &inferred, "kernel", &kernel))
        return NULL;
    json_int_t line = pm_json_integer(encoded, "line");
    frame.line = (int)CLAMP(line, 0, G_MAXINT);
    frame.flags = (inlined ? PM_FRAME_INLINED : 0) | (inferred ? PM_FRAME_INFERRED : 0) |
                  (kernel ? PM_FRAME_KERNEL : 0);
    frame.build_id = pm_json_text(encoded, "build_id");
    frame.address = g_ascii_strtoull(pm_json_text(encoded, "address") ?: "", NULL, 16);
    frame.runtime = pm_unless_empty(pm_json_text(encoded, "runtime"));
    return pm_check_build_id(frame.build_id, error) ? pm_pool_frame(pool, &frame) : NULL;
}

static gboolean parse_state(const json_t *encoded, PmState *state, GError **error)
{
    *state = PM_STATE_UNKNOWN;
    if (json_is_null(encoded))
        return TRUE;
    const char *name = json_is_string(encoded) ? json_string_value(encoded) : "";
    for (*state = 0; *state < PM_STATE_COUNT; (*state)++)
        if (g_str_equal(name, pm_state_name(*state)))
            return TRUE;
    return pm_fail(error, PM_ERROR_INVALID, "'%.40s' is not a thread's state", name);
}

static const PmStack *read_stack(json_t *encoded, PmPool *pool, GError **error)
{
    int complete;
    json_t *list = pm_json_array_member(encoded, "frames", error);
    if (!list || !pm_check_depth(json_array_size(list), error) ||
        !pm_json_unpack(encoded, "thread", error, "{sb}", "complete", &complete))
        return NULL;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(list); i++) {
        const PmFrame *frame = read_frame(json_array_get(list, i), pool, error);
        if (!frame)
            return NULL;
        g_ptr_array_add(frames, (void *)frame);
    }
    return pm_pool_stack(pool, frames, complete && frames->len > 0);
}

static gboolean read_thread(json_t *encoded, PmCapture *capture, PmPool *pool, GError **error)
{
    PmSample sample = {.tid = (int)capture->samples->len + 1,
                       .name = pm_pool_text(pool, pm_json_text(encoded, "name")),
                       .stack = read_stack(encoded, pool, error),
                       .count = 1,
                       .cpu = json_number_value(json_object_get(encoded, "cpu_seconds"))};
    json_t *state, *experiments;
    if (!sample.stack ||
        !pm_json_unpack(encoded, "thread", error, "{so so}", "state", &state, "experiments",
                        &experiments) ||
        !parse_state(state, &sample.state, error) || !pm_sample_check_cpu(&sample, error))
        return FALSE;
    g_autofree char *set = pm_experiments_from_json(experiments, error);
    sample.experiments = pm_pool_text(pool, set);
    g_array_append_val(capture->samples, sample);
    return set != NULL;
}

/* A thread's place in the list stands in for its ID. */
static gboolean read_waits(const json_t *encoded, PmCapture *capture, PmPool *pool, GError **error)
{
    const json_t *list = json_object_get(encoded, "holder_stacks"),
                 *threads = json_object_get(encoded, "threads");
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(list); i++) {
        g_ptr_array_add(stacks, (void *)read_stack(json_array_get(list, i), pool, error));
        if (!stacks->pdata[i])
            return FALSE;
    }
    if (!list)
        return TRUE;
    capture->waits = g_array_new(FALSE, FALSE, sizeof(PmWait));
    for (size_t i = 0; i < json_array_size(threads); i++) {
        PmWait wait;
        if (!pm_wait_from_json(json_object_get(json_array_get(threads, i), "waits_for"), stacks,
                               pool, &wait))
            continue;
        wait.tid = (int)i + 1;
        g_array_append_val(capture->waits, wait);
    }
    pm_lock_samples_derive(capture, pool);
    return TRUE;
}

static gboolean read_accounting(const json_t *encoded, PmCapture *capture, PmPool *pool,
                                GError **error)
{
    const json_t *list = json_object_get(encoded, "unsampled");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name;
        double cpu;
        if (!pm_json_unpack(json_array_get(list, i), "unsampled time", error, "{ss sF}", "name",
                            &name, "cpu_seconds", &cpu))
            return FALSE;
        PmSample sample = pm_sample_unsampled(pool, pm_pool_text(pool, name), NULL, cpu);
        if (!pm_sample_check_cpu(&sample, error))
            return FALSE;
        g_array_append_val(capture->samples, sample);
    }
    return pm_usage_rows_from_json(json_object_get(encoded, "usage"), pool, capture, error);
}

static PmOrigin *read_origin(json_t *encoded, GError **error)
{
    int pid;
    const char *program = "";
    g_autoptr(json_t) none = json_object();
    json_t *labels = none;
    if (!pm_json_unpack(encoded, "capture", error, "{si s?s s?o}", "pid", &pid, "program", &program,
                        "labels", &labels))
        return NULL;
    g_autoptr(GString) label_text = pm_json_compact(labels);
    GChecksum *fields = pm_id_begin();
    pm_id_add_number(fields, pid);
    pm_id_add_text(fields, program);
    pm_id_add_text(fields, label_text->str);
    return pm_origin_create(pm_id_finish(fields), pid, program, labels);
}

/* A time or a period that is not known is null, and reads as 0. */
static gboolean read_figures(const json_t *encoded, PmCapture *capture, PmPool *pool,
                             GError **error)
{
    json_int_t period_us = pm_json_integer(encoded, "period_us");
    capture->time_us = pm_json_integer(encoded, "time_us");
    if (!pm_check_time("time_us", capture->time_us, error) ||
        !pm_check_time("period_us", period_us, error))
        return FALSE;
    capture->period = period_us * PM_MICROSECOND;
    return pm_heap_from_json(json_object_get(encoded, "heap"), pool, &capture->heap, error);
}

/* The first capture settles what the file can show, whatever was asked for. */
static gboolean settle_type(const Reader *reader, const char *saved_as, gboolean has_states,
                            GError **error)
{
    PmProfile *profile = reader->profile;
    PmType saved = PM_TYPE_WALL;
    gboolean is_as_saved =
        pm_type_parse(saved_as, &saved, NULL) &&
        (saved == PM_TYPE_CPU || (reader->query->is_type_open && pm_type_is_of_locks(saved)));
    PmType type = is_as_saved ? saved : profile->type;
    if (!has_states && type == PM_TYPE_CPU)
        type = PM_TYPE_WALL;
    if (profile->captures > 0 && type != profile->type)
        return pm_fail(error, PM_ERROR_INVALID,
                       "it mixes captures of running threads with captures of all threads.\n"
                       "Fix: keep each kind in a file of its own.");
    profile->type = type;
    return TRUE;
}

static gboolean read_capture(Reader *reader, json_t *encoded, GError **error)
{
    const char *engine, *type = "wall";
    json_int_t left_out = 0;
    json_t *threads = pm_json_array_member(encoded, "threads", error);
    g_autoptr(PmOrigin) origin = threads ? read_origin(encoded, error) : NULL;
    g_autoptr(PmCapture) capture = origin ? pm_capture_create(origin) : NULL;
    if (!capture ||
        !pm_json_unpack(encoded, "capture", error, "{ss s?s s?I}", "engine", &engine, "type", &type,
                        "left_out", &left_out) ||
        !pm_check_whole("left_out", left_out, 0, G_MAXINT, error) ||
        !read_figures(encoded, capture, reader->pool, error))
        return FALSE;
    if (!pm_time_range_holds(&reader->query->range, capture->time_us))
        return TRUE;
    capture->engine = pm_pool_text(reader->pool, engine);
    for (size_t i = 0; i < json_array_size(threads); i++)
        if (!read_thread(json_array_get(threads, i), capture, reader->pool, error))
            return FALSE;
    /* A core file, which has no pause, does not tell which threads were running. */
    if (!read_accounting(encoded, capture, reader->pool, error) ||
        !settle_type(reader, type, !json_is_null(json_object_get(encoded, "pause_us")), error))
        return FALSE;
    if (pm_type_is_of_locks(reader->profile->type) &&
        !read_waits(encoded, capture, reader->pool, error))
        return FALSE;
    reader->profile->left_out += left_out;
    pm_profile_add_capture(reader->profile, capture, reader->query->grouping, reader->pool);
    return TRUE;
}

static gboolean skip(Reader *reader, char character)
{
    reader->at += strspn(reader->at, " \t\n");
    gboolean is_there = *reader->at == character;
    reader->at += is_there && character;
    return is_there;
}

static gboolean refuse(const Reader *reader, const char *at, const char *why, GError **error)
{
    return pm_fail(error, PM_ERROR_INVALID, "invalid JSON at byte %td: %s", at - reader->text,
                   at < reader->end ? why : "the file is cut short");
}

static gboolean expect(Reader *reader, char character, GError **error)
{
    const char *why = character ? "a comma, colon or bracket is missing"
                                : "more follows the document; keep one to a file";
    return skip(reader, character) || refuse(reader, reader->at, why, error);
}

/* Where the value at `at` ends, if it is well formed. This parses nothing. */
static const char *end_of_value(const char *at, const char *end)
{
    for (gsize depth = 0; at < end; at++) {
        if (depth == 0 && (*at == ',' || *at == ':' || *at == ']' || *at == '}'))
            break;
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (*at != '"')
            continue;
        for (at++; at < end && *at != '"'; at++)
            at += *at == '\\';
    }
    return MIN(at, end);
}

/* jansson takes twenty times a text's size, and would blame the text if it ran out of memory. */
static gboolean check_room(Reader *reader, GError **error)
{
    enum { SMALL = 1 << 20, TIMES_THE_TEXT = 256 };
    gsize size = (gsize)(reader->end - reader->at);
    if (size * TIMES_THE_TEXT < SMALL)
        return TRUE;
    size = (gsize)(end_of_value(reader->at, reader->end) - reader->at);
    guint64 needed =
        size * TIMES_THE_TEXT < (gsize)16 * SMALL ? 0 : pm_json_parsed_size(reader->at, size);
    if ((reader->held += needed) > MAX_PARSED)
        return pm_fail(error, PM_ERROR_LIMIT,
                       "its JSON would take more memory than the limit of %s.\nFix: save the "
                       "profile as pprof, or keep it in a store.",
                       pm_size_text(MAX_PARSED).text);
    g_autofree void *trial = needed > 0 ? g_try_malloc(needed) : NULL;
    return needed == 0 || (trial && pm_reserve(PM_MEMORY_ESSENTIAL, needed)) ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "its JSON needs %s of memory, and there is less to be had",
                   pm_size_text(needed).text);
}

static json_t *next_value(Reader *reader, GError **error)
{
    if (!check_room(reader, error))
        return NULL;
    json_error_t problem;
    json_t *value = json_loadb(reader->at, (size_t)(reader->end - reader->at),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);
    reader->at += problem.position;
    if (!value)
        refuse(reader, reader->at, problem.text, error);
    return value;
}

/* One at a time: the tree of a whole recording would take many times the size of its file. */
static gboolean read_captures(Reader *reader, GError **error)
{
    reader->has_captures = TRUE;
    if (skip(reader, ']'))
        return TRUE;
    do {
        guint64 held = reader->held;
        g_autoptr(json_t) capture = next_value(reader, error);
        reader->held = held;
        if (!capture || !read_capture(reader, capture, error))
            return FALSE;
    } while (skip(reader, ','));
    return expect(reader, ']', error);
}

static gboolean read_member(Reader *reader, json_t *document, GError **error)
{
    g_autoptr(json_t) key = next_value(reader, error);
    if (!key || !expect(reader, ':', error))
        return FALSE;
    const char *name = json_string_value(key);
    if (!name)
        return refuse(reader, reader->at, "a key is not a string", error);
    if (g_str_equal(name, "captures") && skip(reader, '['))
        return (!json_object_get(document, "version") ||
                pm_document_check_version(document, "file", error)) &&
               read_captures(reader, error);
    /* The other lists are of no use here, or of another program. */
    static const char *const lists[] = {"entries", "frames", "stacks", "spread", "objects", NULL};
    const char *end = end_of_value(reader->at, reader->end);
    if (end - reader->at > MAX_OTHER_VALUE && !g_strv_contains(lists, name)) {
        reader->at = end;
        return TRUE;
    }
    json_t *value = next_value(reader, error);
    return value && json_object_set_new(document, name, value) == 0;
}

/* Returns all but the list of captures. */
static json_t *read_document(Reader *reader, GError **error)
{
    g_autoptr(json_t) document = json_object();
    if (!expect(reader, '{', error))
        return NULL;
    do {
        if (!read_member(reader, document, error))
            return NULL;
    } while (skip(reader, ','));
    return expect(reader, '}', error) && expect(reader, '\0', error) ? g_steal_pointer(&document)
                                                                     : NULL;
}

PmProfile *pm_saved_json_read(const char *text, const PmQuery *query, PmPool *pool,
                              gboolean *is_as_asked, GError **error)
{
    PmQuery of_threads = *query; /* a list of captures has no dumps */
    of_threads.type =
        query->type == PM_TYPE_HEAP || query->is_type_open ? PM_TYPE_WALL : query->type;
    g_autoptr(PmProfile) profile = pm_query_create_profile(&of_threads);
    Reader reader = {text, text, text + strlen(text), query, pool, profile};
    g_autoptr(json_t) document = read_document(&reader, error);
    if (!document)
        return NULL;
    *is_as_asked = reader.has_captures;
    pm_profile_settle(profile);
    if (reader.has_captures)
        return pm_document_check_version(document, "file", error) ? g_steal_pointer(&profile)
                                                                  : NULL;
    if (json_object_get(document, "entries"))
        return pm_profile_decode(document, pool, error);
    pm_fail(error, PM_ERROR_INVALID,
            "this JSON is neither pmprof-once's captures nor pmprof-report's profile");
    return NULL;
}
