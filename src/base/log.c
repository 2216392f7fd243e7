#include "base/log.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/text.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

enum { HISTORY_SLOTS = 1024 };
#define QUIET_PERIOD (3600 * PM_SECOND)

/* A lost or torn slot costs a repeated line, so the table needs neither chaining nor a lock. */
typedef struct {
    guint hash;
    gint64 quiet_until;
} Slot;

static Slot private_history[HISTORY_SLOTS];
static Slot *history = private_history;

static void emit(const char *message)
{
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%s:", g_get_prgname());
    for (char **line = lines; *line; line++) {
        g_string_append(out, line == lines ? " " : "  ");
        pm_text_append_line(out, *line);
    }
    pm_progress_clear();
    fputs(out->str, stderr);
}

void pm_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    emit(message);
}

void pm_log_once(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    guint hash = g_str_hash(message);
    Slot *slot = &history[hash % HISTORY_SLOTS];
    if (slot->hash == hash && pm_now() < slot->quiet_until)
        return;
    *slot = (Slot){hash, pm_now() + QUIET_PERIOD};
    emit(message);
}

void pm_log_share_history(void)
{
    void *shared = mmap(NULL, sizeof private_history, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared != MAP_FAILED)
        history = shared;
}

void pm_log_survive_write_errors(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}
