#include "cli/sources.h"

#include "base/error.h"
#include "base/file.h"
#include "base/input.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/values.h"
#include "formats/import.h"
#include "profile/service_aggregate.h"
#include "store/backend.h"
#include "store/sqlite/store.h"
#include "store/trace/trace_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define AT(field) offsetof(PmSources, field)

const PmOption pm_source_options[] = {
    {"db", "FILE", pm_parse_text, AT(db), "Read this store (default $PMPROF_DB, or the usual one)"},
    {"server", "URL", pm_parse_text, AT(server),
     "Ask this pmprof-collector instead (default $PMPROF_SERVER)"},
    {"type", "TYPE", pm_parse_type, AT(query.type),
     "cpu: threads on a CPU (the default, but for a file saved as another). wall: all. heap: live "
     "bytes by allocation stack. lock: time spent waiting for locks, by the holder's stack. "
     "waiters: by the waiter's"},
    {"since", "TIME", pm_parse_time, AT(query.range.since_us),
     "Only captures from this time on: ISO 8601, or an age such as 2h"},
    {"until", "TIME", pm_parse_time, AT(query.range.until_us), "Only captures before this time"},
    {"debug-dir", "DIR", pm_parse_texts, AT(debug_dirs),
     "Name stripped builds from the debug files in this directory; may be repeated"},
    {0},
};

void pm_sources_deinit(PmSources *sources)
{
    g_free(sources->db);
    g_free(sources->server);
    g_clear_pointer(&sources->namer, pm_namer_destroy);
    g_strfreev(sources->debug_dirs);
    pm_trace_options_deinit(&sources->trace);
    pm_access_deinit(&sources->access);
    g_clear_pointer(&sources->reader, pm_reader_close);
}

PmReader *pm_sources_reader(PmSources *sources, GError **error)
{
    if (!sources->reader)
        sources->reader = pm_reader_open(sources->db, sources->server, &sources->access, error);
    return sources->reader;
}

static gboolean is_file(const char *source)
{
    struct stat file;
    return source &&
           (g_str_equal(source, "-") || *source == '/' || g_str_has_prefix(source, "./") ||
            (stat(source, &file) == 0 && !S_ISDIR(file.st_mode)));
}

static PmProfile *load_file(const char *path, const PmQuery *query, PmPool *pool, json_t **types,
                            GError **error)
{
    gboolean is_stdin = g_str_equal(path, "-");
    const char *name = is_stdin ? "standard input" : path;
    if (!is_stdin && !strpbrk(path, "./"))
        pm_log("reading the file %s; for the experiment, say experiment=%s", path, path);
    pm_autofd int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    g_auto(PmContent) content = {0};
    struct stat file;
    /* Of devices, only an empty one would ever end. */
    if (fd >= 0 && fstat(fd, &file) == 0 && (S_ISCHR(file.st_mode) || S_ISBLK(file.st_mode)) &&
        !isatty(fd) && read(fd, &(char){0}, 1) > 0) {
        pm_fail(error, PM_ERROR_INVALID, "%s is a device, and no profile", name);
        return NULL;
    }
    if (fd < 0 || !pm_content_load(fd, PM_MAX_IMPORT, &content)) {
        pm_input_fail(name, PM_MAX_IMPORT, error);
        return NULL;
    }
    if (pm_store_has_signature(content.bytes->str, content.bytes->len)) {
        pm_fail(error, PM_ERROR_USAGE, "%s is a store.\nFix: give it with --db.", name);
        return NULL;
    }
    PmProfile *profile = pm_import(content.bytes, query, pool, types, error);
    if (!profile)
        g_prefix_error(error, "%s: ", name);
    return profile;
}

static PmProfile *load_stored(PmSources *sources, const char *source, PmPool *pool, GError **error)
{
    g_autoptr(GError) problem = NULL;
    PmReader *reader = pm_sources_reader(sources, &problem);
    PmProfile *profile =
        reader ? pm_reader_profile(reader, source, &sources->query, pool, &problem) : NULL;
    if (profile)
        return profile;
    if (source && pm_error_is(problem, PM_ERROR_NOT_FOUND) && strpbrk(source, "./") &&
        !strchr(source, '='))
        g_prefix_error(&problem, "there is no file %s, and ", source);
    g_propagate_error(error, g_steal_pointer(&problem));
    return NULL;
}

static gboolean check_query(const PmQuery *query, GError **error)
{
    if (query->range.until_us != 0 && query->range.until_us <= query->range.since_us)
        return pm_fail(error, PM_ERROR_USAGE, "--since must be earlier than --until");
    return query->type != PM_TYPE_HEAP || query->grouping != PM_GROUP_THREAD ||
           pm_fail(error, PM_ERROR_USAGE,
                   "a heap has no threads; --group-by takes process, experiment or a label");
}

static gboolean check_is_stored(const char *source, const char *option, GError **error)
{
    return !is_file(source) ||
           pm_fail(error, PM_ERROR_USAGE,
                   "%s reads a store or a collector, and %s is a file.\n"
                   "Fix: give a store with --db, or an experiment as experiment=ID.",
                   option, source);
}

PmHistory *pm_sources_history(PmSources *sources, const char *source, guint top, PmPool *pool,
                              GError **error)
{
    PmReader *reader =
        check_is_stored(source, "--memory", error) && check_query(&sources->query, error)
            ? pm_sources_reader(sources, error)
            : NULL;
    return reader ? pm_reader_history(reader, source, &sources->query.range, top, pool, error)
                  : NULL;
}

static gboolean prepare(PmSources *sources, GError **error)
{
    if (!check_query(&sources->query, error))
        return FALSE;
    if (!sources->namer)
        sources->namer = pm_namer_create(sources->debug_dirs, PM_NAMER_WAITS, error);
    return sources->namer != NULL;
}

PmSelector *pm_sources_select(PmSources *sources, const char *source, GError **error)
{
    return check_is_stored(source, "a search over time", error) && prepare(sources, error) &&
                   pm_sources_reader(sources, error)
               ? pm_selector_within(source, &sources->query.range, error)
               : NULL;
}

static PmProfile *load(PmSources *sources, const char *source, PmPool *pool, json_t **types,
                       GError **error)
{
    if (source && pm_is_trace_file(source)) {
        if (!pm_trace_check_grouping(sources->query.grouping, error))
            return NULL;
        g_autoptr(PmTraceRun) run = pm_trace_options_read(&sources->trace, source, pool, error);
        return run ? pm_trace_profile(run, &sources->trace.selection, sources->query.grouping, pool)
                   : NULL;
    }
    g_autoptr(PmProfile) profile = is_file(source)
                                       ? load_file(source, &sources->query, pool, types, error)
                                       : load_stored(sources, source, pool, error);
    if (!profile || profile->samples > 0 || pm_type_is_of_locks(profile->type))
        return g_steal_pointer(&profile);
    if (profile->type == PM_TYPE_HEAP)
        pm_fail(error, PM_ERROR_NOT_FOUND,
                "no sampled allocation was live in the %ld dump%s of '%s'.\n"
                "Fix: sample more finely, with --sample-bytes or jemalloc's lg_prof_sample.",
                profile->captures, pm_plural((guint64)profile->captures), source ? source : "all");
    else
        pm_fail(error, PM_ERROR_NOT_FOUND,
                "no thread was on a CPU in the %ld samples of '%s'.\n"
                "Fix: take more samples, or give --type wall to count queued and waiting ones too.",
                profile->left_out, source ? source : "all");
    return NULL;
}

PmProfile *pm_sources_load(PmSources *sources, const char *source, PmPool *pool, json_t **types,
                           GError **error)
{
    g_autoptr(PmProfile) profile =
        prepare(sources, error) ? load(sources, source, pool, types, error) : NULL;
    if (!profile || !pm_profile_check_groups(profile, sources->query.grouping, pool, error))
        return NULL;
    pm_namer_name(sources->namer, &profile, 1, pool);
    return g_steal_pointer(&profile);
}

void pm_sides_deinit(PmSides *sides)
{
    for (int side = 0; side < PM_SIDES; side++) {
        g_clear_pointer(&sides->profile[side], pm_profile_destroy);
        g_clear_pointer(&sides->types[side], json_decref);
    }
}

static gboolean refuse_mixture(char *const names[PM_SIDES], int side, GError **error)
{
    const char *other = names[side == PM_SIDE_A ? PM_SIDE_B : PM_SIDE_A];
    return pm_fail(error, PM_ERROR_INVALID,
                   "%s is a result of 'pmprof-heap types', and %s %s.\n"
                   "Fix: save both sides with 'pmprof-heap types -o FILE.json'.",
                   names[side], other, is_file(other) ? "is a profile" : "is no file");
}

static gboolean load_both(PmSources *sources, char *const names[PM_SIDES], PmPool *pool,
                          PmSides *sides, GError **error)
{
    for (int side = 0; side < PM_SIDES; side++) {
        if (sides->types[PM_SIDE_A] && !is_file(names[side]))
            break;
        sides->profile[side] = load(sources, names[side], pool, &sides->types[side], error);
        if (!sides->profile[side] && !sides->types[side])
            return FALSE;
    }
    return !sides->types[PM_SIDE_A] == !sides->types[PM_SIDE_B] ||
           refuse_mixture(names, sides->types[PM_SIDE_A] ? PM_SIDE_A : PM_SIDE_B, error);
}

typedef struct {
    PmSources *sources;
    char *const *names;
    PmPool *pool;
} Comparison;

static PmProfile *load_again(int side, void *data, GError **error)
{
    const Comparison *both = data;
    const char *name = both->names[side];
    return is_file(name) ? NULL : load(both->sources, name, both->pool, NULL, error);
}

/* Where nobody chose, a side of all threads gives its running ones if the other has only those. */
static gboolean agree_on_type(PmSources *sources, char *const names[PM_SIDES], PmPool *pool,
                              PmSides *sides, GError **error)
{
    for (int side = 0; sources->query.is_type_open && side < PM_SIDES; side++) {
        if (sides->profile[side]->type != PM_TYPE_WALL ||
            sides->profile[PM_SIDES - 1 - side]->type != PM_TYPE_CPU ||
            !sides->profile[side]->sample_clusters ||
            !g_file_test(names[side], G_FILE_TEST_IS_REGULAR))
            continue;
        sources->query.is_type_open = FALSE;
        pm_profile_destroy(sides->profile[side]);
        return (sides->profile[side] = load(sources, names[side], pool, NULL, error)) != NULL;
    }
    return TRUE;
}

gboolean pm_sources_load_sides(PmSources *sources, char *const names[PM_SIDES], PmPool *pool,
                               PmSides *sides, GError **error)
{
    if (!prepare(sources, error))
        return FALSE;
    if (!is_file(names[PM_SIDE_B]) && pm_sources_reader(sources, NULL) &&
        !is_file(names[PM_SIDE_A]))
        pm_reader_expect(sources->reader, names[PM_SIDE_B], &sources->query);
    if (!load_both(sources, names, pool, sides, error))
        return FALSE;
    if (sides->types[PM_SIDE_A])
        return TRUE;
    if (!agree_on_type(sources, names, pool, sides, error) ||
        !pm_sides_refetch_lean(sides->profile, &sources->query, load_again,
                               &(Comparison){sources, names, pool}, error))
        return FALSE;
    pm_namer_name(sources->namer, sides->profile, PM_SIDES, pool);
    return TRUE;
}
