#include "cli/output.h"

#include "base/error.h"
#include "base/file.h"
#include "cli/values.h"
#include "store/sqlite/store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A name that is no format is refused later, once it is known which ones there are to choose. */
static gboolean parse_format(const char *text, void *field, GError **error G_GNUC_UNUSED)
{
    PmOutput *output = field;
    output->format_name = text;
    if (!pm_parse_choice(text, pm_format_names, PM_FORMAT_COUNT, &output->format, NULL))
        output->format = PM_FORMAT_UNSET;
    return TRUE;
}

const PmOption pm_output_options[] = {
    {"output", "FILE", pm_parse_text, offsetof(PmOutput, path),
     "Write here, in the format that the name's ending implies", 'o'},
    {"format", "FORMAT", parse_format, 0, "Write in this format"},
    {0},
};

gboolean pm_output_is_stdout(const PmOutput *output)
{
    return !output->path || g_str_equal(output->path, "-");
}

static gboolean check_writable(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        errno = EISDIR;
    else if (access(path, W_OK) == 0 || (errno == ENOENT && access(directory, W_OK | X_OK) == 0))
        return TRUE;
    return pm_fail_errno(error, "cannot write %s", path);
}

gboolean pm_output_check_no_store(const char *path, GError **error)
{
    char start[sizeof PM_STORE_SIGNATURE];
    pm_autofd int fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
    return size < 0 || !pm_store_has_signature(start, (gsize)size) ||
           pm_fail(error, PM_ERROR_USAGE,
                   "%s is a store, and the result would replace it.\nFix: give -o another file.",
                   path);
}

static gboolean refuse_format(const PmOutput *output, guint supported, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (int format = 0; format < PM_FORMAT_COUNT; format++)
        if (supported & PM_FORMAT_BIT(format))
            g_string_append_printf(choices, "%s%s", choices->len > 0 ? ", " : "",
                                   pm_format_names[format]);
    if (output->format != PM_FORMAT_UNSET)
        return pm_fail(error, PM_ERROR_USAGE, "this cannot be written as %s; choose one of %s",
                       pm_format_names[output->format], choices->str);
    if (output->format_name)
        return pm_fail(error, PM_ERROR_USAGE, "--format: '%s' is not one of %s",
                       output->format_name, choices->str);
    return pm_fail(error, PM_ERROR_USAGE,
                   "the ending of %s names no format; give --format with one of %s", output->path,
                   choices->str);
}

gboolean pm_output_prepare(PmOutput *output, guint supported, GError **error)
{
    gboolean is_stdout = pm_output_is_stdout(output);
    if (output->format == PM_FORMAT_UNSET && !output->format_name)
        output->format = is_stdout ? PM_FORMAT_TEXT : pm_format_of_name(output->path);
    if (!(supported & PM_FORMAT_BIT(output->format)))
        return refuse_format(output, supported, error);
    if (output->format == PM_FORMAT_PPROF && is_stdout && isatty(STDOUT_FILENO))
        return pm_fail(error, PM_ERROR_USAGE, "pprof is binary, so give a file with -o");
    return is_stdout ||
           (check_writable(output->path, error) && pm_output_check_no_store(output->path, error));
}

static gboolean fail_to_write(const PmOutput *output, GError **error)
{
    return pm_fail_errno(error, "cannot write %s",
                         pm_output_is_stdout(output) ? "the result" : output->path);
}

int pm_output_open(const PmOutput *output, GError **error)
{
    int fd = pm_output_is_stdout(output)
                 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                 : open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        fail_to_write(output, error);
    return fd;
}

gboolean pm_output_append(const PmOutput *output, int fd, const GString *content, GError **error)
{
    return pm_write_all(fd, content->str, content->len) || fail_to_write(output, error);
}

gboolean pm_output_close(const PmOutput *output, int *fd, GError **error)
{
    return close(g_steal_fd(fd)) == 0 || fail_to_write(output, error);
}

gboolean pm_output_write(const PmOutput *output, const GString *content, GError **error)
{
    pm_autofd int fd = pm_output_open(output, error);
    return fd >= 0 && pm_output_append(output, fd, content, error) &&
           pm_output_close(output, &fd, error);
}
