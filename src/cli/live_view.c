#include "cli/live_view.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/functions.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

/* Another screen, with no cursor and no wrapping of lines. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_REST "\033[J"
#define INVERSE "\033[7m"
#define PLAIN "\033[m"

enum { WINDOW_SECONDS = 10, USUAL_ROWS = 24, USUAL_COLUMNS = 80 };

struct PmLiveView {
    PmType type;
    PmPool *pool;
    struct termios before;
    GQueue seconds; /* a PmProfile for each, by thread, and the latest last */
    gint64 second;  /* in Unix time, of that one */
    char *subject;
    gboolean has_deadlock;
    gboolean by_total, by_thread, is_paused;
    gint64 due;
    struct winsize size;
    int terminal_fd; /* standard error as it was, while a file gathers the log; or -1 */
};

static void show(const char *text)
{
    pm_write_all(STDOUT_FILENO, text, strlen(text));
}

PmLiveView *pm_live_view_open(PmType type, PmPool *pool, GError **error)
{
    PmLiveView view = {type, pool};
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &view.before) != 0) {
        pm_fail(error, PM_ERROR_USAGE, "--live needs a terminal; --duration records without one");
        return NULL;
    }
    struct termios raw = view.before;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
    raw.c_cc[VSUSP] = _POSIX_VDISABLE; /* which would leave the terminal like this */
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    pm_autofd int log_fd = isatty(STDERR_FILENO) ? memfd_create("log", MFD_CLOEXEC) : -1;
    view.terminal_fd = log_fd >= 0 ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (view.terminal_fd >= 0)
        dup2(log_fd, STDERR_FILENO);
    show(ENTER);
    return g_memdup2(&view, sizeof view);
}

static void release_log(int terminal_fd)
{
    char text[PIPE_BUF];
    lseek(STDERR_FILENO, 0, SEEK_SET);
    for (ssize_t length; (length = read(STDERR_FILENO, text, sizeof text)) > 0;)
        pm_write_all(terminal_fd, text, (gsize)length);
    dup2(terminal_fd, STDERR_FILENO);
    close(terminal_fd);
}

void pm_live_view_close(PmLiveView *view)
{
    show(LEAVE);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &view->before);
    if (view->terminal_fd >= 0)
        release_log(view->terminal_fd);
    g_queue_clear_full(&view->seconds, (GDestroyNotify)pm_profile_destroy);
    g_free(view->subject);
    g_free(view);
}

void pm_live_view_add(PmLiveView *view, const PmCapture *capture)
{
    gint64 second = capture->time_us / G_USEC_PER_SEC;
    if (second > view->second || view->seconds.length == 0)
        g_queue_push_tail(&view->seconds, pm_profile_create(view->type));
    view->second = MAX(view->second, second);
    if (view->seconds.length > WINDOW_SECONDS)
        pm_profile_destroy(g_queue_pop_head(&view->seconds));
    pm_profile_add_capture(g_queue_peek_tail(&view->seconds), capture, PM_GROUP_THREAD, view->pool);
    if (!view->subject)
        view->subject = pm_text_inert(
            pm_process_group(capture->origin->program, capture->origin->pid, view->pool));
    for (guint i = 0; capture->waits && i < capture->waits->len; i++)
        view->has_deadlock |= g_array_index(capture->waits, PmWait, i).deadlock > 0;
}

/* By thread, each stack is one frame with the thread's name. */
static PmProfile *add_up(const PmLiveView *view)
{
    PmProfile *window = pm_profile_create(view->type);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_ptr_array_set_size(frames, 1);
    for (const GList *at = view->seconds.head; at; at = at->next) {
        const PmProfile *second = at->data;
        pm_profile_count_captures(window, second->captures, second->first_us, second->last_us,
                                  TRUE);
        window->processes = MAX(window->processes, second->processes);
        for (guint i = 0; i < second->entries->len; i++) {
            PmEntry entry = *(const PmEntry *)second->entries->pdata[i];
            if (view->by_thread) {
                frames->pdata[0] = (void *)pm_pool_frame(view->pool, &(PmFrame){entry.group});
                entry.stack = pm_pool_stack(view->pool, frames, TRUE);
            }
            pm_profile_add(window, &entry);
        }
    }
    return window;
}

static void write_heading(GString *out, const PmLiveView *view, const PmProfile *window,
                          double seconds)
{
    const char *unit = view->type == PM_TYPE_CPU ? "cores" : "threads";
    g_string_append(out, view->subject ?: "Waiting for the first samples");
    if (window->processes > 1)
        g_string_append_printf(out, " and %ld more", window->processes - 1);
    if (seconds > 0)
        g_string_append_printf(out, ": %.2f %s, %ld %s samples in the last %.0f s",
                               window->value / seconds, unit, window->samples,
                               pm_type_name(view->type), ceil(seconds));
    g_string_append(out, view->has_deadlock ? "; DEADLOCK" : "");
    g_string_append_printf(out,
                           CLEAR_LINE "\n"
                                      "q quit   s by self   t by total   f %s   space %s" CLEAR_LINE
                                      "\n" CLEAR_LINE "\n",
                           view->by_thread ? "functions" : "threads",
                           view->is_paused ? "go on" : "pause");
    g_string_append_printf(out, INVERSE "%7s %7s %8s  %-*s" PLAIN,
                           view->by_total ? "self" : "*self", view->by_total ? "*total" : "total",
                           unit, view->size.ws_col, view->by_thread ? "thread" : "function");
}

static void draw(const PmLiveView *view)
{
    enum { HEADING_ROWS = 4 };
    g_autoptr(PmProfile) window = add_up(view);
    g_autoptr(GPtrArray) functions = pm_profile_functions(window);
    if (view->by_total)
        pm_functions_sort_by_total(functions);
    double seconds = (double)(window->last_us - window->first_us) / G_USEC_PER_SEC;
    g_autoptr(GString) out = g_string_new(HOME);
    write_heading(out, view, window, seconds);
    for (guint i = 0; seconds > 0 && i < functions->len && i + HEADING_ROWS < view->size.ws_row;
         i++) {
        const PmFunctionShare *function = functions->pdata[i];
        g_autofree char *name = pm_text_inert(function->name);
        g_string_append_printf(
            out, "\n" CLEAR_LINE "%6.1f%% %6.1f%% %8.2f  %s", 100 * function->self,
            100 * function->total,
            (view->by_total ? function->total : function->self) * window->value / seconds, name);
    }
    show(g_string_append(out, CLEAR_REST)->str);
}

gboolean pm_live_view_update(PmLiveView *view)
{
    gboolean has_changed = FALSE;
    for (char key; read(STDIN_FILENO, &key, 1) == 1; has_changed = TRUE) {
        if (key == 'q')
            return FALSE;
        view->by_total = key == 't' || (view->by_total && key != 's');
        view->by_thread ^= key == 'f';
        view->is_paused ^= key == ' ';
    }
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0)
        size = (struct winsize){USUAL_ROWS, USUAL_COLUMNS};
    has_changed |= size.ws_row != view->size.ws_row || size.ws_col != view->size.ws_col;
    view->size = size;
    if (has_changed || (!view->is_paused && pm_now() >= view->due)) {
        draw(view);
        view->due = pm_now() + PM_SECOND;
    }
    return TRUE;
}
