#include "formats/saved_census.h"

#include "base/error.h"
#include "protocol/checks.h"

#include <string.h>

/* A list can have millions of objects, so nothing is parsed to tell what a file is. */
static gboolean has_key(const char *text, const char *key)
{
    g_autofree char *quoted = g_strdup_printf("\"%s\"", key);
    for (const char *at = text; (at = strstr(at, quoted));) {
        at += strlen(quoted);
        if (at[strspn(at, " \t\n")] == ':')
            return TRUE;
    }
    return FALSE;
}

static const char *other_command(const char *text)
{
    static const struct {
        const char *key, *command;
    } marks[] = {
        {"allocations", "pmprof-heap profile"}, {"objects", "pmprof-heap list"},
        {"leaks", "pmprof-heap leaks"},         {"referrers", "pmprof-heap show"},
        {"reachable", "pmprof-heap why"},       {"unreachable", "pmprof-heap why"},
        {"missing", "pmprof-heap stats"},       {"delta", "pmprof-diff"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++)
        if (has_key(text, marks[i].key))
            return marks[i].command;
    return NULL;
}

gboolean pm_saved_census_is_in(const char *text, gboolean is_json)
{
    if (!is_json)
        return strstr(text, "count      bytes  type") || strstr(text, "bytes     direct  type");
    return !has_key(text, "captures") && !has_key(text, "entries") &&
           (has_key(text, "types") || (has_key(text, "program") && other_command(text)));
}

static gboolean add_to(json_t *sum, const char *key, json_int_t more)
{
    const json_int_t most = 1LL << 53, before = pm_json_integer(sum, key);
    return more >= 0 && more <= most - before &&
           json_object_set_new(sum, key, json_integer(before + more)) == 0;
}

static gboolean read_row(json_t *row, json_t *census, GError **error)
{
    const char *name;
    json_int_t count, bytes;
    if (!pm_json_unpack(row, "type", error, "{ss sI sI}", "name", &name, "count", &count, "bytes",
                        &bytes))
        return FALSE;
    json_t *types = json_object_get(census, "types");
    if (!json_object_get(types, name))
        json_object_set_new(types, name, json_object());
    json_t *sum = json_object_get(types, name);
    return (add_to(census, "count", count) && add_to(census, "bytes", bytes) &&
            add_to(sum, "count", count) && add_to(sum, "bytes", bytes)) ||
           pm_fail(error, PM_ERROR_INVALID, "the figures of '%.80s' are negative or too large",
                   name);
}

static json_t *read_types(json_t *document, GError **error)
{
    const char *heap;
    const json_t *rows = pm_json_array_member(document, "types", error);
    if (!rows || !pm_document_check_version(document, "file", error) ||
        !pm_json_unpack(document, "file", error, "{ss}", "heap", &heap))
        return NULL;
    json_t *pid = json_object_get(document, "pid");
    g_autoptr(json_t) census =
        json_pack("{ss sO? ss? si si s{}}", "heap", heap, "pid", json_is_integer(pid) ? pid : NULL,
                  "program", pm_json_text(document, "program"), "count", 0, "bytes", 0, "types");
    for (gsize i = 0; i < json_array_size(rows); i++)
        if (!read_row(json_array_get(rows, i), census, error))
            return NULL;
    return g_steal_pointer(&census);
}

json_t *pm_saved_census_read(const char *text, gboolean is_json, GError **error)
{
    const char *other = is_json ? other_command(text) : NULL;
    if (!is_json)
        pm_fail(error, PM_ERROR_INVALID,
                "it is a table from pmprof-heap, whose sizes are rounded and rows cut off.\n"
                "Fix: for pmprof-diff, save both sides with 'pmprof-heap types -o FILE.json'.");
    else if (other)
        pm_fail(error, PM_ERROR_INVALID,
                "it is a result of '%s', which pmprof does not read back.\n"
                "Fix: for pmprof-diff, save 'pmprof-heap types -o FILE.json' or 'pmprof-heap "
                "profile -o FILE.pb.gz'.",
                other);
    if (!is_json || other)
        return NULL;
    g_autoptr(json_t) document = pm_json_parse(text, strlen(text), error);
    return document ? read_types(document, error) : NULL;
}
