#include "cli/heap.h"

#include "base/clock.h"
#include "base/error.h"
#include "cli/sampling_options.h"
#include "cli/targets.h"
#include "cli/values.h"
#include "heap/allocator/heap_figures.h"
#include "render/text/heap_stats.h"
#include "render/text/profile.h"

#define AT(field) offsetof(PmHeapSettings, field)
#define COMMON_OPTIONS "pid name container output debug-dir"
#define CORE_OPTIONS "core root executable"
#define CENSUS_OPTIONS CORE_OPTIONS " format top max-pause native"

typedef struct {
    const char *name;
    gboolean (*run)(PmHeapSettings *settings, GError **error);
    const char *operand; /* NULL if it takes none */
    guint formats;       /* 0 if it makes its own use of --output */
    const char *options; /* their names, beyond the common ones */
    gboolean takes_command;
    gint64 pause_limit; /* its default; 0 for the usual one */
} Verb;

PmHeapTarget *pm_heap_open_target(const PmHeapSettings *settings, GError **error)
{
    if (settings->core.path)
        return pm_heap_target_open_core(&settings->sampler, &settings->core, error);
    if (pm_scope_is_everything(&settings->scope)) {
        pm_fail(error, PM_ERROR_USAGE,
                "say which process: --pid PID, --name NAME or --container ID-OR-NAME");
        return NULL;
    }
    int pid = pm_targets_find_one(&settings->scope, error);
    return pid != 0 ? pm_heap_target_open(&settings->sampler, pid, error) : NULL;
}

static gboolean show_stats(PmHeapSettings *settings, GError **error)
{
    settings->sampler.call_patience = 3 * PM_SECOND;
    g_autoptr(PmHeapTarget) target = pm_heap_open_target(settings, error);
    if (!target)
        return FALSE;
    g_auto(PmHeapStats) stats = {0};
    pm_heap_stats_read(&settings->sampler, target->space, &stats);
    PmProcess *process = target->process;
    if (!target->core && !pm_process_check(process, error))
        return FALSE;
    g_autoptr(GString) out = g_string_new(NULL);
    if (settings->output.format == PM_FORMAT_JSON)
        pm_heap_stats_write_json(out, process->pid, process->program, &stats);
    else
        pm_heap_stats_write_text(out, process->pid, process->program, &stats);
    return pm_output_write(&settings->output, out, error);
}

static const Verb verbs[] = {
    {"stats", show_stats, NULL, PM_PLAIN_FORMATS, CORE_OPTIONS " format allow-calls"},
    {"types", pm_heap_types, NULL, PM_PLAIN_FORMATS, CENSUS_OPTIONS},
    {"list", pm_heap_list, "type, as 'types' shows them", PM_PLAIN_FORMATS, CENSUS_OPTIONS},
    {"show", pm_heap_show, "address, as 'list TYPE' shows them", PM_PLAIN_FORMATS, CENSUS_OPTIONS},
    {"why", pm_heap_why, "address or type", PM_PLAIN_FORMATS, CENSUS_OPTIONS},
    {"leaks", pm_heap_leaks, NULL, PM_PLAIN_FORMATS, CENSUS_OPTIONS},
    {"core", pm_heap_core, NULL, 0, "max-pause", FALSE, 30 * PM_SECOND},
    {"profile", pm_heap_profile,
     .options = "format top allow-calls sample-bytes dumps duration interval min-age peak",
     .takes_command = TRUE},
    {"trace", pm_heap_trace, .options = "min-age stream from", .takes_command = TRUE},
    {0},
};

static const PmOption result_options[] = {
    {"top", "N", pm_parse_count, AT(top), "Show this many rows in text (default 40)"},
    {0},
};

static const PmOption capture_options[] = {
    {"native", NULL, pm_parse_switch, AT(is_native),
     "In a .NET process, examine the malloc heap and not the managed one"},
    {"max-pause", "DURATION", pm_parse_duration, AT(sampler.gdb.pause_limit),
     "Refuse if the process would be stopped for longer (default 2s; for core, 30s)"},
    {0},
};

static const PmCommand command = {
    .name = "pmprof-heap",
    .usage = "VERB [TYPE | ADDRESS | -- COMMAND...]",
    .intro = "Examples:\n"
             "  pmprof-heap stats --pid 4242          # totals, and fragmentation\n"
             "  pmprof-heap types --pid 4242          # count and bytes by type\n"
             "  pmprof-heap list Session --pid 4242   # the blocks of a type\n"
             "  pmprof-heap show 0x55d0c0 --pid 4242  # a block's text and references\n"
             "  pmprof-heap why 0x55d0c0 --pid 4242   # what keeps it alive\n"
             "  pmprof-heap why Session --pid 4242    # what keeps most of a type alive\n"
             "  pmprof-heap leaks --pid 4242          # blocks that nothing points to\n"
             "  pmprof-heap core --pid 4242 -o core   # a core file, for --core\n"
             "  pmprof-heap profile -- ./server       # live bytes by allocation stack\n"
             "  pmprof-heap trace -o run.db -- ./app  # every allocation, for pmprof-report\n"
             "\n"
             "Shows what holds a process's memory, who allocated it, and what leaks.\n"
             "Formats: text, json; for profile also folded, svg, html, pprof, speedscope,\n"
             "pt-pmp, heaptrack.",
    .groups = (const PmOptionGroup[]){{"Target:", pm_scope_options, AT(scope)},
                                      {NULL, pm_core_options, AT(core)},

                                      {"Result:", pm_output_options, AT(output)},
                                      {NULL, result_options, 0},
                                      {"Capture:", capture_options, 0},
                                      {NULL, pm_inspection_options, AT(sampler)},
                                      {"For profile:", pm_heap_profile_options, 0},
                                      {"For trace:", pm_heap_trace_options, 0},
                                      {0}},
};

static const Verb *find_verb(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Verb *verb = verbs; verb->name; verb++) {
        if (name && g_ascii_strcasecmp(name, verb->name) == 0)
            return verb;
        g_string_append_printf(names, "%s%s", verb > verbs ? ", " : "", verb->name);
    }
    if (name)
        pm_fail(error, PM_ERROR_USAGE, "'%s' is not a verb; choose one of %s", name, names->str);
    else
        pm_fail(error, PM_ERROR_USAGE, "give a verb: %s", names->str);
    return NULL;
}

static gboolean is_pid(const char *word)
{
    g_autofree char *program = g_find_program_in_path(word);
    return !program && pm_parse_count(word, &(guint){0}, NULL);
}

static gboolean check_usage(const PmCommandLine *line, const Verb *verb, GError **error)
{
    int operands = line->argument_count - 1;
    if (verb->operand && operands != 1)
        return pm_fail(error, PM_ERROR_USAGE, "%s takes one %s", verb->name, verb->operand);
    if (!verb->operand && operands > 0 && (!verb->takes_command || is_pid(line->arguments[1])))
        return pm_fail(error, PM_ERROR_USAGE,
                       "unexpected argument '%s'; give a process as --pid PID or --name NAME",
                       line->arguments[1]);
    g_autofree char *text = g_strconcat(COMMON_OPTIONS " ", verb->options, NULL);
    g_auto(GStrv) allowed = g_strsplit(text, " ", -1);
    for (const PmOptionGroup *group = command.groups; group->options; group++)
        for (const PmOption *option = group->options; option->name; option++)
            if (pm_command_line_has(line, option->name) &&
                !g_strv_contains((const char *const *)allowed, option->name))
                return pm_fail(error, PM_ERROR_USAGE, "--%s does not apply to %s", option->name,
                               verb->name);
    return TRUE;
}

static gboolean run(const PmCommandLine *line, PmHeapSettings *settings, GError **error)
{
    const Verb *verb = find_verb(line->arguments[0], error);
    if (verb && verb->pause_limit != 0)
        settings->sampler.gdb.pause_limit = verb->pause_limit;
    settings->profile.has_min_age = pm_command_line_has(line, "min-age");
    return verb && check_usage(line, verb, error) && pm_command_line_apply(line, settings, error) &&
           pm_core_options_check(&settings->core, &settings->scope, error) &&
           (verb->formats == 0 || pm_output_prepare(&settings->output, verb->formats, error)) &&
           verb->run(settings, error);
}

int main(int argc, char **argv)
{
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, argc, argv, &line);
    PmHeapSettings settings = {.top = PM_USUAL_TOP, .arguments = line.arguments + 1};
    pm_sampler_settings_init(&settings.sampler);
    g_autoptr(GError) error = NULL;
    gboolean done = run(&line, &settings, &error);
    pm_sampler_settings_deinit(&settings.sampler);
    pm_scope_deinit(&settings.scope);
    pm_core_source_deinit(&settings.core);
    g_free(settings.output.path);
    g_free(settings.profile.stream);
    g_free(settings.profile.from);
    int failure = done ? 0 : pm_exit_status_of(error);
    return settings.exit_status != 0 ? settings.exit_status : failure;
}
