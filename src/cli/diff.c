#include "base/error.h"
#include "cli/output.h"
#include "cli/values.h"
#include "render/diff_report.h"
#include "upload/reader.h"

typedef struct {
    char *db, *server;
    PmType type;
    guint top;
    PmOutput output;
} Settings;

#define AT(field) offsetof(Settings, field)

static const PmOption options[] = {
    {"db", "FILE", pm_parse_text, AT(db), "Read this store (default $PMPROF_DB, or the usual one)"},
    {"server", "URL", pm_parse_text, AT(server),
     "Ask this pmprof-collector instead (default $PMPROF_SERVER)"},
    {"type", "TYPE", pm_parse_type, AT(type), "cpu: running threads (the default). wall: all"},
    {"top", "N", pm_parse_count, AT(top), "Show this many functions in text (default 20)"},
    {0},
};

static const PmCommand command = {
    .name = "pmprof-diff",
    .usage = "A B",
    .intro = "Examples:\n"
             "  pmprof-diff A B\n"
             "  pmprof-diff A B --server http://127.0.0.1:4680 --format json\n"
             "  pmprof-diff experiment=B,host=web1 experiment=B,host=web3 --type wall\n\n"
             "Says what B cost next to A, and in which functions. Each is an experiment ID\n"
             "or a selector. Formats: text, json.",
    .groups =
        (const PmOptionGroup[]){{NULL, options, 0}, {NULL, pm_output_options, AT(output)}, {0}},
};

static gboolean compare(const Settings *settings, char **sources, GString *out, GError **error)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmReader) reader = pm_reader_open(settings->db, settings->server, error);
    g_autoptr(PmProfile) a =
        reader ? pm_reader_profile(reader, sources[0], settings->type, pool, error) : NULL;
    g_autoptr(PmProfile) b =
        a ? pm_reader_profile(reader, sources[1], settings->type, pool, error) : NULL;
    if (!b)
        return FALSE;
    g_auto(PmDiff) diff = {.source = {sources[0], sources[1]}, .profile = {a, b}};
    pm_diff_compute(&diff);
    if (settings->output.format == PM_FORMAT_JSON) {
        g_autoptr(json_t) document = pm_diff_to_json(&diff);
        pm_json_append_pretty(out, document);
    } else {
        pm_diff_write_text(out, &diff, settings->top);
    }
    return TRUE;
}

static gboolean run(const PmCommandLine *line, Settings *settings, GError **error)
{
    if (line->argument_count != PM_SIDES)
        return pm_fail(error, PM_ERROR_USAGE, "give two experiments to compare, such as A B");
    g_autoptr(GString) out = g_string_new(NULL);
    return pm_command_line_apply(line, settings, error) &&
           pm_output_prepare(&settings->output,
                             PM_FORMAT_BIT(PM_FORMAT_TEXT) | PM_FORMAT_BIT(PM_FORMAT_JSON),
                             error) &&
           compare(settings, line->arguments, out, error) &&
           pm_output_write(&settings->output, out, error);
}

int main(int argc, char **argv)
{
    g_auto(PmCommandLine) line = {0};
    pm_command_line_parse(&command, argc, argv, &line);
    Settings settings = {.type = PM_TYPE_CPU, .top = 20};
    g_autoptr(GError) error = NULL;
    gboolean done = run(&line, &settings, &error);
    g_free(settings.db);
    g_free(settings.server);
    g_free(settings.output.path);
    return done ? 0 : pm_exit_status_of(error);
}
