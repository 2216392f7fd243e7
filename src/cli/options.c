#include "cli/options.h"

#include "base/error.h"
#include "base/log.h"

#include <argp.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, KEY_USAGE = 256, FIRST_KEY };

typedef struct {
    const char *name, *text;
} Given;

typedef struct {
    PmCommandLine *line;
    const struct argp_option *table;
} Parse;

/* argp's own lack -h, and exit with 0 when they could not be written. */
static const struct argp_option about_options[] = {
    {"help", 'h', .doc = "Show this help", .group = -1},
    {"usage", KEY_USAGE, .doc = "List the options briefly"},
    {"version", 'V', .doc = "Show the version"},
};

static GArray *build_table(const PmCommand *command)
{
    GArray *table = g_array_new(TRUE, TRUE, sizeof(struct argp_option));
    for (const PmOptionGroup *group = command->groups; group->options; group++) {
        if (group->title)
            g_array_append_val(table, ((struct argp_option){.doc = group->title}));
        for (const PmOption *option = group->options; option->name; option++) {
            int key = option->letter ? option->letter : FIRST_KEY + (int)table->len;
            struct argp_option row = {option->name, key, option->argument, .doc = option->help};
            g_array_append_val(table, row);
        }
    }
    return g_array_append_vals(table, about_options, G_N_ELEMENTS(about_options));
}

G_NORETURN static void tell_about(int key, const struct argp_state *state)
{
    if (key == 'V')
        printf("%s %s\n", state->name, PACKAGE_VERSION);
    else
        argp_state_help(state, stdout,
                        key == KEY_USAGE ? ARGP_HELP_USAGE
                                         : ARGP_HELP_SHORT_USAGE | ARGP_HELP_DOC | ARGP_HELP_LONG);
    g_autoptr(GError) error = NULL;
    if (fflush(stdout) != 0 || ferror(stdout))
        pm_fail_errno(&error, "cannot write the result");
    exit(error ? pm_exit_status_of(error) : EXIT_SUCCESS);
}

static error_t take_argument(PmCommandLine *line, char *text, gboolean follows_dashes)
{
    const PmCommand *command = line->command;
    if (command->usage && (!command->takes_command || follows_dashes)) {
        line->arguments[line->argument_count++] = text;
        return 0;
    }
    pm_log("unexpected argument '%s'%s", text,
           command->takes_command
               ? "; give a process as --pid PID or --name NAME, a command after --"
               : "");
    return EINVAL;
}

static error_t on_option(int key, char *text, struct argp_state *state)
{
    const Parse *parse = state->input;
    if (key == ARGP_KEY_INIT)
        state->err_stream = NULL; /* getopt still names a mistake, but argp adds no advice */
    if (key == 'h' || key == 'V' || key == KEY_USAGE)
        tell_about(key, state);
    if (key == ARGP_KEY_ARG)
        return take_argument(parse->line, text, state->quoted != 0);
    for (const struct argp_option *row = parse->table; row->name || row->doc; row++) {
        if (row->name && row->key == key) {
            g_array_append_val(parse->line->given, ((Given){row->name, text}));
            return 0;
        }
    }
    return ARGP_ERR_UNKNOWN;
}

static char *filter_help(int key, const char *text, void *input G_GNUC_UNUSED)
{
    return key == ARGP_KEY_HELP_DUP_ARGS_NOTE ? NULL : (char *)text;
}

/* Else the next file to be opened would take a closed one's number, and get results or the log. */
static void hold_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            exit(EXIT_FAILURE);
}

/*
 * GLib makes its C locale on first use. A thread that waits for another to make it is left with
 * EAGAIN in errno, and g_ascii_string_to_unsigned then rejects a good number.
 */
static void prepare_number_parsing(void)
{
    g_ascii_strtoull("0", NULL, 10);
}

static int point_to_help(void)
{
    fprintf(stderr, "  See '%s --help'.\n", g_get_prgname());
    return EXIT_USAGE;
}

void pm_command_line_parse(const PmCommand *command, int argc, char **argv, PmCommandLine *line)
{
    hold_standard_descriptors();
    prepare_number_parsing();
    g_set_prgname(command->name);
    argv[0] = (char *)command->name; /* for getopt's messages, which would have the whole path */
    *line = (PmCommandLine){command, g_array_new(FALSE, FALSE, sizeof(Given)),
                            g_new0(char *, argc + 1), 0};
    g_autoptr(GArray) table = build_table(command);
    g_autofree char *doc =
        g_strdup_printf("%s\vSee 'man %s', and 'man pmprof' for what all commands share.",
                        command->intro, command->name);
    Parse parse = {line, (const struct argp_option *)table->data};
    struct argp parser = {parse.table, on_option, command->usage, doc, .help_filter = filter_help};
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, &parse) != 0)
        exit(point_to_help());
}

void pm_command_line_deinit(PmCommandLine *line)
{
    g_clear_pointer(&line->given, g_array_unref);
    g_free(line->arguments);
}

gboolean pm_option_set(const PmCommand *command, const char *name, const char *text, void *settings,
                       GError **error)
{
    for (const PmOptionGroup *group = command->groups; group->options; group++) {
        for (const PmOption *option = group->options; option->name; option++) {
            if (!g_str_equal(option->name, name))
                continue;
            g_autoptr(GError) problem = NULL;
            return option->parse(text, (char *)settings + group->offset + option->offset,
                                 &problem) ||
                   pm_fail(error, PM_ERROR_USAGE, "--%s: %s", name, problem->message);
        }
    }
    return pm_fail(error, PM_ERROR_USAGE, "there is no option '%s'", name);
}

gboolean pm_command_line_apply(const PmCommandLine *line, void *settings, GError **error)
{
    for (guint i = 0; i < line->given->len; i++) {
        const Given *given = &g_array_index(line->given, Given, i);
        if (!pm_option_set(line->command, given->name, given->text, settings, error))
            return FALSE;
    }
    return TRUE;
}

gboolean pm_command_line_has(const PmCommandLine *line, const char *name)
{
    for (guint i = 0; i < line->given->len; i++)
        if (g_str_equal(g_array_index(line->given, Given, i).name, name))
            return TRUE;
    return FALSE;
}

const char *pm_command_line_any(const PmCommandLine *line, const char *const *names)
{
    while (*names && !pm_command_line_has(line, *names))
        names++;
    return *names;
}

int pm_exit_status_of(const GError *error)
{
    pm_log("%s", error->message);
    return pm_error_is(error, PM_ERROR_USAGE) ? point_to_help() : EXIT_FAILURE;
}
