#include "cli/sampling_options.h"

#include "base/error.h"
#include "base/log.h"
#include "cli/values.h"
#include "container/scope.h"
#include "corefile/corefile.h"
#include "profile/experiments.h"
#include "profile/labels.h"
#include "settings/sampler_settings.h"
#include "tags/tag_finder.h"

#include <string.h>

static gboolean parse_engine(const char *text, void *field, GError **error)
{
    static const char *const names[] = {
        [PM_ENGINE_GDB] = "gdb", [PM_ENGINE_ATTACH] = "attach", [PM_ENGINE_NATIVE] = "native"};
    return pm_parse_choice(text, names, G_N_ELEMENTS(names), field, error);
}

static gboolean parse_gdb_place(const char *text, void *field, GError **error)
{
    static const char *const names[] = {[FALSE] = "host", [TRUE] = "target"};
    return pm_parse_choice(text, names, G_N_ELEMENTS(names), field, error);
}

static gboolean parse_heap_reader(const char *text, void *field, GError **error)
{
    static const char *const names[] = {
        [PM_HEAP_READER_AUTO] = "auto", [PM_HEAP_READER_GDB] = "gdb", [PM_HEAP_READER_OFF] = "off"};
    return pm_parse_choice(text, names, G_N_ELEMENTS(names), field, error);
}

static gboolean parse_experiments(const char *text, void *field, GError **error)
{
    if (!text[strspn(text, ", \t")])
        return pm_fail(error, PM_ERROR_USAGE, "the ID is empty");
    return pm_experiments_add(field, text, error);
}

static gboolean parse_variable(const char *text, void *field, GError **error)
{
    PmValueKind kind;
    g_autofree char *symbol = pm_variable_option_parse(text, &kind, error);
    if (!symbol || !pm_parse_texts(text, field, error))
        return FALSE;
    return g_strv_length(*(char ***)field) <= PM_MAX_VARIABLE_OPTIONS ||
           pm_fail(error, PM_ERROR_USAGE, "at most %d variables can be given",
                   PM_MAX_VARIABLE_OPTIONS);
}

static gboolean parse_counter(const char *text, void *field, GError **error)
{
    PmValueKind kind;
    g_autofree char *symbol = pm_variable_option_parse(text, &kind, error);
    if (symbol && kind > PM_VALUE_UNSIGNED)
        return pm_fail(error, PM_ERROR_USAGE, "a counter must be an integer");
    return symbol && pm_parse_text(symbol, field, error);
}

static gboolean parse_label(const char *text, void *field, GError **error)
{
    json_t *labels = *(json_t **)field;
    if (!pm_labels_assign(labels, text, error))
        return FALSE;
    return json_object_size(labels) <= PM_MAX_USER_LABELS ||
           pm_fail(error, PM_ERROR_USAGE, "at most %d labels can be given", PM_MAX_USER_LABELS);
}

const PmOption pm_scope_options[] = {
    {"pid", "PID", pm_parse_pids, offsetof(PmScope, pids),
     "This process; may be repeated, or be a list", 'p'},
    {"name", "NAME", pm_parse_texts, offsetof(PmScope, names),
     "Every process with this name, executable or first argument; may be repeated"},
    {"container", "ID-OR-NAME", pm_parse_texts, offsetof(PmScope, containers),
     "The processes of this container, in which a PID is then its own; may be repeated"},
    {0},
};

const PmOption pm_core_options[] = {
    {"core", "FILE", pm_parse_text, offsetof(PmCoreSource, path),
     "Read this core file, and no live process"},
    {"root", "DIR", pm_parse_text, offsetof(PmCoreSource, root),
     "With --core, the process's files are under this directory (default /)"},
    {"executable", "FILE", pm_parse_text, offsetof(PmCoreSource, executable),
     "With --core, the program is this file"},
    {0},
};

gboolean pm_core_options_check(const PmCoreSource *source, const PmScope *scope, GError **error)
{
    if (source->path && !pm_scope_is_everything(scope))
        return pm_fail(error, PM_ERROR_USAGE, "give a running target or --core, not both");
    return source->path || (!source->root && !source->executable) ||
           pm_fail(error, PM_ERROR_USAGE, "--root and --executable apply only with --core");
}

#define AT(field) offsetof(PmSamplerSettings, field)

const PmOption pm_engine_options[] = {
    {"engine", "ENGINE", parse_engine, AT(engine),
     "gdb: GDB unwinds a snapshot (the default). native: pmprof does (the default for "
     "recordings). attach: GDB stops the whole process"},
    {"gdb", "PATH", pm_parse_text, AT(gdb.program), "The GDB to run (default gdb)"},
    {"gdb-from", "PLACE", parse_gdb_place, AT(gdb.is_targets),
     "host: pmprof's GDB (the default). target: the target's own, in its container, as its user"},
    {"gdb-timeout", "DURATION", pm_parse_duration, AT(gdb.time_limit),
     "Kill GDB after this long (default 20s)"},
    {"gdb-memory", "SIZE", pm_parse_size, AT(gdb.memory_limit), "GDB's memory limit (default 2G)"},
    {"max-pause", "DURATION", pm_parse_duration, AT(gdb.pause_limit),
     "With attach, the longest that the process may be stopped (default 2s)"},
    {"heap-reader", "READER", parse_heap_reader, AT(heap_reader),
     "Who reads the allocator's totals: auto (the default), gdb or off"},
    {"managed-heap", NULL, pm_parse_switch, AT(managed_heap),
     "Also record the size of each generation of a .NET heap"},
    {"kernel", NULL, pm_parse_switch, AT(kernel), "Add the kernel frames of waiting threads"},
    {"native", NULL, pm_parse_switch, AT(native_frames),
     "Also show the C frames of Python, Java or Node.js itself, which are otherwise folded away"},
    {0},
};

/* It may be mounted later, and its absence must not keep an entry point's command from starting. */
static gboolean parse_debug_dir(const char *text, void *field, GError **error)
{
    if (!g_file_test(text, G_FILE_TEST_IS_DIR))
        pm_log("--debug-dir: %s is no directory", text);
    return pm_parse_texts(text, field, error);
}

const PmOption pm_inspection_options[] = {
    {"allow-calls", NULL, pm_parse_switch, AT(allow_calls),
     "Let a waiting thread of the target call jemalloc or tcmalloc, for what only they can tell"},
    {"debug-dir", "DIR", parse_debug_dir, AT(debug_dirs),
     "Look for separate debug files here too; may be repeated"},
    {0},
};

const PmOption pm_tagging_options[] = {
    {"experiment", "ID", parse_experiments, AT(experiments),
     "Tag samples with this experiment; commas separate several"},
    {"experiment-env", "NAME", pm_parse_texts, AT(experiment_envs),
     "Take IDs from this variable of the target (default PMPROF_EXPERIMENT); may be repeated"},
    {"experiment-file", "PATH", pm_parse_texts, AT(experiment_files),
     "Take IDs from this file in the target's root, at each capture; may be repeated"},
    {"experiment-var", "SYMBOL[:TYPE]", parse_variable, AT(experiment_vars),
     "Take each thread's IDs from this thread-local or global; may be repeated. Without debug "
     "information, give the type: " PM_VARIABLE_TYPES},
    {"request-var", "SYMBOL", parse_counter, AT(request_var),
     "This global integer counts the requests that the process has served"},
    {"label", "KEY=VALUE", parse_label, AT(labels), "Add a label; may be repeated"},
    {0},
};
