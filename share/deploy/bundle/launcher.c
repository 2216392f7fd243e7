/*
 * A program names its loader by an absolute path, which a bundle that can be put anywhere does not
 * have. So each command is a copy of this static program, which runs libexec/NAME by the bundle's
 * own loader. It calls that loader/NAME, since the kernel names a process after what it executes,
 * and pmprof knows its own processes by their names.
 */
#include "bundle.h"

#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FAILED = 1 };

static char *join(const char *root, const char *directory, const char *name)
{
    char *path;
    if (asprintf(&path, "%s/%s%s", root, directory, name) < 0)
        err(FAILED, "cannot start");
    return path;
}

/* Cuts the last part off `path`, and returns it. */
static const char *cut_last(char *path)
{
    char *slash = strrchr(path, '/');
    if (!slash)
        return "";
    *slash = '\0';
    return slash + 1;
}

int main(int argc, char **argv)
{
    static char root[PATH_MAX];
    if (readlink("/proc/self/exe", root, sizeof root - 1) < 0)
        err(FAILED, "/proc must be mounted; cannot read /proc/self/exe");
    const char *name = cut_last(root);
    const char *directory = cut_last(root);
    if (strcmp(directory, "bin") != 0 && strcmp(directory, "lib") != 0)
        errx(FAILED, "it is not in its bundle.\nFix: copy the whole bundle, and link to this.");

    /* The loader would split any other path at spaces and colons, but not what $ORIGIN stands for.
     */
    char *front[] = {join(root, "loader/", name),
                     "--inhibit-cache",
                     "--library-path",
                     "$ORIGIN/../lib",
                     "--preload",
                     "pmprof-preload.so",
                     join(root, "libexec/", name)};
    size_t count = sizeof front / sizeof *front;
    char **arguments = calloc(count + (size_t)argc + 1, sizeof *arguments);
    if (!arguments)
        err(FAILED, "cannot start");
    memcpy(arguments, front, sizeof front);
    memcpy(arguments + count, argv + 1, (size_t)argc * sizeof *argv);

    /* What the image preloads was built for the image's libc. */
    rename_variable("LD_PRELOAD", HIDDEN_PRELOAD);
    execv(arguments[0], arguments);
    errx(FAILED, "cannot run %s: %m.\nFix: copy the whole bundle, with its symbolic links.",
         arguments[0]);
}
