/* Options are rows of a table, which serves the command line and the configuration file alike. */
#pragma once

#include <glib.h>

/* Stores `text`, which is NULL for a switch on the command line, in the field. */
typedef gboolean (*PmOptionParser)(const char *text, void *field, GError **error);

typedef struct {
    const char *name;
    const char *argument; /* NULL for a switch */
    PmOptionParser parse;
    gsize offset; /* of the field in the group's structure */
    const char *help;
    char letter;
} PmOption;

extern const PmOption pm_access_options[]; /* for the PmAccess of any client of a collector */

typedef struct {
    const char *title;
    const PmOption *options; /* ends with an empty row */
    gsize offset;            /* of the group's structure in the command's */
} PmOptionGroup;

typedef struct {
    const char *name;
    const char *usage;           /* what follows the options */
    const char *intro;           /* a sentence, then examples */
    const PmOptionGroup *groups; /* ends with an empty row */
    gboolean takes_command;      /* the arguments follow "--" */
} PmCommand;

typedef struct {
    const PmCommand *command;
    GArray *given; /* the options, in order */
    char **arguments;
    int argument_count;
} PmCommandLine;

/* The first thing that main does. It exits for --help, --version and an unknown option. */
void pm_command_line_parse(const PmCommand *command, int argc, char **argv, PmCommandLine *line);
void pm_command_line_deinit(PmCommandLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PmCommandLine, pm_command_line_deinit)

gboolean pm_command_line_apply(const PmCommandLine *line, void *settings, GError **error);
gboolean pm_command_line_has(const PmCommandLine *line, const char *name);

/* The first of `names`, which end with NULL, that was given; or NULL. */
const char *pm_command_line_any(const PmCommandLine *line, const char *const *names);

/* Sets an option by its name. */
gboolean pm_option_set(const PmCommand *command, const char *name, const char *text, void *settings,
                       GError **error);

enum { PM_EXIT_THRESHOLD = 3 }; /* for --fail-above */

/* Logs the error, and returns the status to exit with. */
int pm_exit_status_of(const GError *error);
