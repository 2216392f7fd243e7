/* Where a command's result goes, and in which format. */
#pragma once

#include "cli/options.h"
#include "render/format.h"

typedef struct {
    char *path; /* NULL or "-" for stdout */
    PmFormat format;
    const char *format_name; /* as --format gave it, or NULL */
} PmOutput;

extern const PmOption pm_output_options[]; /* for a PmOutput */

/* Settles on one of the `supported` formats, and fails now if the file cannot be written. */
gboolean pm_output_prepare(PmOutput *output, guint supported, GError **error);

gboolean pm_output_write(const PmOutput *output, const GString *content, GError **error);

/* The steps of pm_output_write, for a result that comes in pieces. Opening gives -1 on failure. */
int pm_output_open(const PmOutput *output, GError **error);
gboolean pm_output_append(const PmOutput *output, int fd, const GString *content, GError **error);
gboolean pm_output_close(const PmOutput *output, int *fd, GError **error);

gboolean pm_output_is_stdout(const PmOutput *output);

/* Fails if `path` is a SQLite file, which no result may replace. */
gboolean pm_output_check_no_store(const char *path, GError **error);
