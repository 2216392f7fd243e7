/*
 * A question costs up to milliseconds, so each method is asked for once. But the runtime frees the
 * code of dynamic methods and of unloaded assemblies, and puts other code there. So an answer comes
 * with the bytes that it rests on, and these are compared once in each capture that uses it.
 */
#include "runtime/dotnet/methods.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/ranges.h"
#include "runtime/dotnet/dac.h"
#include "runtime/dotnet/names.h"

#include <string.h>

/* For all questions of a capture. A helper is replaced before it can meet that as its CPU limit. */
#define TIME_LIMIT (5 * PM_SECOND)
#define HELPER_WORK (TIME_LIMIT / 2)
#define RETRY_GAP (10 * PM_SECOND)

enum {
    MAX_NAME = 4096,
    MAX_VALIDATORS = 4,
    MAX_VALIDATOR_BYTES = 512,
    MAX_KNOWN = 50000,
    MAX_FAILURES = 3
};

typedef struct {
    PmRange range;
    char *name; /* NULL for code that is no method's, or whose name is out of reach */
    guint64 checked_in;
    guint validator_count;
    struct {
        guint64 address;
        GBytes *bytes;
    } validators[MAX_VALIDATORS];
} Method;

struct PmDotnetMethods {
    const PmProcess *process;
    PmDac *dac;
    GTree *known;            /* Method, by range */
    guint64 age, helper_age; /* in captures */
    gint64 capture_work, helper_work;
    gint64 retry_at;
    int failures;
};

static void method_destroy(void *data)
{
    Method *method = data;
    for (guint i = 0; i < method->validator_count; i++)
        g_bytes_unref(method->validators[i].bytes);
    g_free(method->name);
    g_free(method);
}

/* Ranges that overlap count as equal. The tree holds none that do. */
static int compare_ranges(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    const PmRange *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

PmDotnetMethods *pm_dotnet_methods_create(const PmProcess *process)
{
    PmDotnetMethods *methods = g_new(PmDotnetMethods, 1);
    *methods = (PmDotnetMethods){
        process, .known = g_tree_new_full(compare_ranges, NULL, NULL, method_destroy)};
    return methods;
}

void pm_dotnet_methods_destroy(PmDotnetMethods *methods)
{
    g_clear_pointer(&methods->dac, pm_dotnet_dac_stop);
    g_tree_unref(methods->known);
    g_free(methods);
}

void pm_dotnet_methods_age(PmDotnetMethods *methods)
{
    methods->age++;
    methods->capture_work = 0;
}

static gboolean still_holds(const PmDotnetMethods *methods, Method *method)
{
    if (method->checked_in == methods->age)
        return TRUE;
    for (guint i = 0; i < method->validator_count; i++) {
        gsize size;
        const void *then = g_bytes_get_data(method->validators[i].bytes, &size);
        guint8 now[MAX_VALIDATOR_BYTES];
        if (!pm_memory_read(&methods->process->memory, method->validators[i].address, now, size) ||
            memcmp(now, then, size) != 0)
            return FALSE;
    }
    if (method->validator_count > 0)
        method->checked_in = methods->age;
    return method->validator_count > 0;
}

static void read_validators(Method *method, json_t *list)
{
    for (gsize i = 0; i < MIN(json_array_size(list), MAX_VALIDATORS); i++) {
        json_int_t address;
        const char *text;
        if (json_unpack(json_array_get(list, i), "[Is]", &address, &text) != 0 ||
            strlen(text) > MAX_VALIDATOR_BYTES)
            continue;
        gsize size;
        guint8 *bytes = g_base64_decode(text, &size);
        method->validators[method->validator_count].address = (guint64)address;
        method->validators[method->validator_count++].bytes = g_bytes_new_take(bytes, size);
    }
}

static Method *remember(PmDotnetMethods *methods, guint64 address, json_t *answer)
{
    Method *method = g_new(Method, 1);
    *method = (Method){{address, address + 1}, .checked_in = methods->age};
    json_int_t start = 0, size = 0;
    const char *name = json_string_value(json_object_get(answer, "method"));
    const char *type = json_string_value(json_object_get(answer, "type"));
    if (json_unpack(answer, "{sI sI}", "start", &start, "size", &size) == 0 &&
        (guint64)start <= address && address < (guint64)start + (guint64)size) {
        method->name = name && strlen(name) <= MAX_NAME ? pm_dotnet_method_name(name, type) : NULL;
        method->range = (PmRange){(guint64)start, (guint64)start + (guint64)size};
        read_validators(method, json_object_get(answer, "validators"));
    }
    if (g_tree_nnodes(methods->known) >= MAX_KNOWN)
        g_tree_remove_all(methods->known);
    while (g_tree_remove(methods->known, &method->range))
        continue;
    g_tree_insert(methods->known, &method->range, method);
    return method;
}

static json_t *ask(PmDotnetMethods *methods, const PmMaps *maps, guint64 address, GError **error)
{
    const PmProcess *process = methods->process;
    if (methods->capture_work > TIME_LIMIT) {
        pm_fail(error, PM_ERROR_LIMIT, "the " PM_DOTNET_DAC " of process %d is too slow",
                process->pid);
        return NULL;
    }
    if (methods->helper_work > HELPER_WORK)
        g_clear_pointer(&methods->dac, pm_dotnet_dac_stop);
    if (!methods->dac) {
        methods->helper_work = 0;
        methods->dac = pm_dotnet_dac_start(process, maps, &process->memory, TIME_LIMIT, error);
    } else if (methods->helper_age != methods->age) {
        pm_dotnet_dac_forget(methods->dac, &process->memory);
    }
    methods->helper_age = methods->age;
    g_autoptr(json_t) question =
        json_pack("{ss sI}", "ask", "code", "address", (json_int_t)address);
    return methods->dac ? pm_dotnet_dac_ask(methods->dac, question, error) : NULL;
}

/* A runtime that is just starting cannot be read yet, so most failures get another try. */
static void note_failure(PmDotnetMethods *methods, const GError *error)
{
    g_clear_pointer(&methods->dac, pm_dotnet_dac_stop);
    gboolean is_final = pm_error_is(error, PM_ERROR_INVALID) || ++methods->failures == MAX_FAILURES;
    methods->retry_at = is_final ? PM_NEVER : pm_now() + RETRY_GAP;
    if (pm_process_check((PmProcess *)methods->process, NULL))
        pm_log_once("only a perf map can name managed frames: %s", error->message);
}

static const Method *learn(PmDotnetMethods *methods, const PmMaps *maps, guint64 address)
{
    gint64 start = pm_now();
    if (start < methods->retry_at)
        return NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) answer = ask(methods, maps, address, &error);
    /* The library crashes on memory that is missing, or that changes under it. */
    if (!answer && methods->dac && pm_now() - start < HELPER_WORK &&
        !pm_error_is(error, PM_ERROR_LIMIT)) {
        pm_log_once("a managed frame is left without its name: %s", error->message);
        g_clear_pointer(&methods->dac, pm_dotnet_dac_stop);
        answer = json_object();
    }
    methods->capture_work += pm_now() - start;
    methods->helper_work += pm_now() - start;
    if (!answer)
        note_failure(methods, error);
    return answer ? remember(methods, address, answer) : NULL;
}

gboolean pm_dotnet_methods_name(PmDotnetMethods *methods, const PmMaps *maps, guint64 address,
                                char **name)
{
    Method *known = g_tree_lookup(methods->known, &(PmRange){address, address + 1});
    const Method *method =
        known && still_holds(methods, known) ? known : learn(methods, maps, address);
    *name = method ? g_strdup(method->name) : NULL;
    return method != NULL;
}
