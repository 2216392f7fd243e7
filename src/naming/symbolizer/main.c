/* pmprof-symbolizer: reads debug files for pmprof's commands, or fetches them. */
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "naming/symbolizer/answers.h"
#include "sandbox/sandbox.h"
#include "symbols/debug_files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FILES = 32 };

static const PmChannel channel = {STDIN_FILENO, -1, PM_NEVER};

/* That is how libdw is given a .dwo file: see symbols/split_dwarf.c. */
static int open_own_descriptor(const char *path)
{
    static const char prefix[] = "/proc/self/fd/";
    if (strncmp(path, prefix, strlen(prefix)) != 0)
        return -ENOENT;
    int fd = 0;
    for (path += strlen(prefix); g_ascii_isdigit(*path) && fd < MAX_FILES; path++)
        fd = 10 * fd + g_ascii_digit_value(*path);
    fd = *path ? -1 : dup(fd);
    return fd >= 0 ? fd : -ENOENT;
}

static gboolean confine(GError **error)
{
    static const int calls[] = {SYS_recvmsg, SYS_sendmsg, SYS_ppoll,  SYS_memfd_create,
                                SYS_lseek,   SYS_dup,     SYS_madvise};
    static const PmSandbox sandbox = {calls, G_N_ELEMENTS(calls), MAX_FILES, open_own_descriptor};
    return pm_sandbox_enter(&sandbox) ||
           pm_fail_errno(error, PM_SYMBOLIZER_PROGRAM " cannot enter its sandbox");
}

static gboolean reply(json_t *answer, int fd, const GError *error)
{
    g_autofree char *problem = error ? g_utf8_make_valid(error->message, -1) : NULL;
    return pm_channel_send(&channel, answer ?: json_pack("{ss*}", "error", problem), fd);
}

static void fetch(void)
{
    g_autoptr(json_t) question = pm_channel_receive(&channel, NULL);
    g_autoptr(GError) error = NULL;
    pm_autofd int fd = pm_debug_file_fetch(pm_json_text(question, "fetch"), &error);
    reply(NULL, fd, error);
}

static gboolean answer_next(const GError *refusal)
{
    int fd;
    g_autoptr(json_t) question = pm_channel_receive(&channel, &fd);
    if (!question)
        return FALSE;
    if (refusal) {
        pm_close(&fd);
        return reply(NULL, -1, refusal);
    }
    g_autoptr(GError) error = NULL;
    json_t *answer = pm_json_text(question, "describe")
                         ? pm_symbolizer_describe(&channel, question, &error)
                         : pm_symbolizer_identify(fd);
    return reply(answer, -1, error);
}

int main(int argc, char **argv)
{
    struct stat input;
    if (fstat(channel.socket, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs(PM_SYMBOLIZER_PROGRAM ": only pmprof's commands run this program\n", stderr);
        return 2;
    }
    g_set_prgname(PM_SYMBOLIZER_PROGRAM);
    if (argc > 1 && g_str_equal(argv[1], PM_SYMBOLIZER_FETCH)) {
        fetch();
        return 0;
    }
    g_autoptr(GError) refusal = NULL;
    confine(&refusal);
    while (answer_next(refusal))
        continue;
    return 0;
}
