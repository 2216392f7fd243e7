#include "waits/file_locks.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 64 << 20 };

GString *pm_file_locks_read(void)
{
    return pm_read_file_at(AT_FDCWD, "/proc/locks", MOST_BYTES) ?: g_string_new(NULL);
}

typedef struct {
    gboolean waits;
    int pid; /* -1 for the lock of an open file, which belongs to no process */
    guint64 inode;
} Entry;

/* "3: -> FLOCK  ADVISORY  WRITE 4242 fe:01:1234 0 EOF", with the arrow only for a waiter. */
static Entry parse(const char *line)
{
    enum { WORDS_BEFORE_PID = 3 };
    const char *at = line + strcspn(line, " \n");
    at += strspn(at, " ");
    Entry entry = {g_str_has_prefix(at, "->")};
    for (int i = 0; i < WORDS_BEFORE_PID + entry.waits; i++) {
        at += strcspn(at, " \n");
        at += strspn(at, " ");
    }
    char *rest;
    entry.pid = (int)strtol(at, &rest, 10);
    for (int colons = 0; colons < 2 && *(rest += strcspn(rest, ":\n")) == ':'; colons++)
        rest++;
    entry.inode = g_ascii_isdigit(*rest) ? strtoull(rest, NULL, 10) : 0;
    return entry;
}

int pm_file_locks_holder(const char *locks, int pid, guint64 inode)
{
    int holder = 0, found = 0;
    for (const char *line = locks; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        Entry entry = parse(line);
        if (!entry.waits)
            holder = entry.pid;
        if (!entry.waits || entry.inode != inode || (entry.pid != pid && entry.pid != -1))
            continue;
        if (holder <= 0 || (found != 0 && found != holder))
            return 0;
        found = holder;
    }
    return found;
}
