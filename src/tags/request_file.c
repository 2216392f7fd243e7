#include "tags/request_file.h"

#include "base/file.h"
#include "base/log.h"
#include "proc/root.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MAX_TEXT = 64, TRIES = 4, EMPTY = -1, NO_NUMBER = -2 };

static gint64 read_number(int fd)
{
    char text[MAX_TEXT + 1] = "";
    gint64 number;
    if (pread(fd, text, MAX_TEXT, 0) <= 0)
        return EMPTY;
    return g_ascii_string_to_signed(g_strstrip(text), 10, 0, G_MAXINT64, &number, NULL) ? number
                                                                                        : NO_NUMBER;
}

/*
 * A read may see half of a write, as in 1999 between 0999 and 1000, or a file that was just emptied
 * to be written again. A count only grows, so one that lies between its neighbours is sound.
 */
static gint64 read_between_writes(int fd)
{
    gint64 before = read_number(fd), count = read_number(fd);
    for (int i = 0; i < TRIES; i++) {
        gint64 after = read_number(fd);
        if (before >= 0 && before <= count && count <= after)
            return count;
        before = count;
        count = after;
    }
    return before == NO_NUMBER && count == NO_NUMBER ? NO_NUMBER : EMPTY;
}

gint64 pm_request_file_read(const PmProcess *process)
{
    pm_autofd int fd = pm_root_open_by_pid(process, "pmprof-", ".requests");
    struct stat file;
    /* A link must not make pmprof give away a number that the process could not read. */
    if (fd < 0 || fstat(fd, &file) != 0 ||
        (file.st_uid != process->uid && !(file.st_mode & S_IROTH)))
        return -1;
    gint64 count = read_between_writes(fd);
    if (count == NO_NUMBER)
        pm_log_once("no request counts from process %d: its /tmp/pmprof-PID.requests must hold one "
                    "whole number, and nothing else",
                    process->pid);
    return MAX(count, -1);
}
