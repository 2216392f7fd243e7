#include "cli/options.h"

#include "base/error.h"
#include "base/log.h"

#include <argp.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, FIRST_KEY = 256 };

typedef struct {
    const char *name, *text;
} Given;

typedef struct {
    PmCommandLine *line;
    const struct argp_option *table;
} Parse;

static GArray *build_table(const PmCommand *command)
{
    GArray *table = g_array_new(TRUE, TRUE, sizeof(struct argp_option));
    for (const PmOptionGroup *group = command->groups; group->options; group++) {
        if (group->title)
            g_array_append_val(table, ((struct argp_option){.doc = group->title}));
        for (const PmOption *option = group->options; option->name; option++) {
            struct argp_option row = {
                .name = option->name,
                .key = option->letter ? option->letter : FIRST_KEY + (int)table->len,
                .arg = option->argument,
                .doc = option->help,
            };
            g_array_append_val(table, row);
        }
    }
    return table;
}

static error_t on_option(int key, char *text, struct argp_state *state)
{
    const Parse *parse = state->input;
    if (key == ARGP_KEY_ARG && parse->line->command->takes_command && !state->quoted)
        argp_error(state, "unexpected argument; give a process as --pid PID, a command after --");
    if (key == ARGP_KEY_ARG && parse->line->command->usage) {
        parse->line->arguments[parse->line->argument_count++] = text;
        return 0;
    }
    for (const struct argp_option *row = parse->table; row->doc; row++) {
        if (row->name && row->key == key) {
            g_array_append_val(parse->line->given, ((Given){row->name, text}));
            return 0;
        }
    }
    return ARGP_ERR_UNKNOWN;
}

void pm_command_line_parse(const PmCommand *command, int argc, char **argv, PmCommandLine *line)
{
    g_set_prgname(command->name);
    g_autofree char *version = g_strconcat(command->name, " " PACKAGE_VERSION, NULL);
    argp_program_version = version;
    argp_err_exit_status = EXIT_USAGE;
    *line = (PmCommandLine){command, g_array_new(FALSE, FALSE, sizeof(Given)),
                            g_new0(char *, argc + 1), 0};
    g_autoptr(GArray) table = build_table(command);
    Parse parse = {line, (const struct argp_option *)table->data};
    struct argp parser = {.options = parse.table,
                          .parser = on_option,
                          .args_doc = command->usage,
                          .doc = command->intro};
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &parse);
    argp_program_version = NULL;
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

int pm_exit_status_of(const GError *error)
{
    if (!pm_error_is(error, PM_ERROR_USAGE)) {
        pm_log("%s", error->message);
        return EXIT_FAILURE;
    }
    pm_log("%s\nSee '%s --help'.", error->message, g_get_prgname());
    return EXIT_USAGE;
}
