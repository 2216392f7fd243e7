#include "memory/kernel_pointers.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define HEADING "pmprof-file: "

enum { MAX_LISTING = 256 << 20 };

static const char *const links[] = {
    [PM_HOLDER_EPOLL] = "anon_inode:[eventpoll]", [PM_HOLDER_IO_URING] = "anon_inode:[io_uring]"};

struct PmKernelHolders {
    const PmProcess *process;
    GHashTable *descriptors; /* PmKernelHolder by number */
    GString *listing;
    gboolean is_whole;
};

/* Takes `fd`. A descriptor that has been closed holds nothing. */
static void add_file(PmKernelHolders *holders, PmKernelHolder holder, int number, int fd)
{
    gsize room = MAX_LISTING - MIN(holders->listing->len, MAX_LISTING);
    g_autoptr(GString) text = fd >= 0 ? pm_read_all(fd, room) : NULL;
    if (text)
        g_string_append_printf(holders->listing, HEADING "%d %d\n%s", holder, number, text->str);
    else if (errno != ENOENT)
        holders->is_whole = FALSE;
    pm_close(&fd);
}

static void add_descriptor(PmKernelHolders *holders, PmKernelHolder holder, int number)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", number);
    add_file(holders, holder, number, pm_process_open_file(holders->process, name, O_RDONLY));
}

static void find_descriptors(PmKernelHolders *holders, gboolean lists_new)
{
    int fd = pm_process_open_file(holders->process, "fd", O_RDONLY | O_DIRECTORY);
    DIR *dir = fd >= 0 ? fdopendir(fd) : NULL;
    if (!dir) {
        holders->is_whole = FALSE;
        pm_close(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(dir));) {
        char link[32] = "";
        if (readlinkat(fd, entry->d_name, link, sizeof link - 1) < 0)
            continue;
        int number = (int)g_ascii_strtoll(entry->d_name, NULL, 10);
        for (guint holder = 0; holder < G_N_ELEMENTS(links); holder++)
            if (g_str_equal(link, links[holder]) &&
                g_hash_table_insert(holders->descriptors, GINT_TO_POINTER(number),
                                    GUINT_TO_POINTER(holder)) &&
                lists_new)
                add_descriptor(holders, holder, number);
    }
    closedir(dir);
}

PmKernelHolders *pm_kernel_holders_find(const PmProcess *process)
{
    PmKernelHolders *holders = g_new(PmKernelHolders, 1);
    *holders = (PmKernelHolders){process, g_hash_table_new(NULL, NULL), g_string_new(NULL)};
    find_descriptors(holders, FALSE);
    return holders;
}

void pm_kernel_holders_destroy(PmKernelHolders *holders)
{
    g_hash_table_unref(holders->descriptors);
    g_string_free(holders->listing, TRUE);
    g_free(holders);
}

gint64 pm_kernel_holders_list(PmKernelHolders *holders, gint64 deadline)
{
    gint64 start = pm_now();
    g_string_truncate(holders->listing, 0);
    holders->is_whole = TRUE;
    add_file(holders, PM_HOLDER_TIMER, 0,
             openat(holders->process->dir, "timers", O_RDONLY | O_CLOEXEC));
    GHashTableIter each;
    g_hash_table_iter_init(&each, holders->descriptors);
    for (void *number, *holder;
         holders->is_whole && g_hash_table_iter_next(&each, &number, &holder);) {
        if (pm_now() < deadline)
            add_descriptor(holders, GPOINTER_TO_UINT(holder), GPOINTER_TO_INT(number));
        else
            holders->is_whole = FALSE;
    }
    return pm_now() - start;
}

GBytes *pm_kernel_holders_finish(PmKernelHolders *holders)
{
    find_descriptors(holders, TRUE);
    return holders->is_whole ? g_bytes_new(holders->listing->str, holders->listing->len) : NULL;
}

typedef struct {
    PmKernelPointers found;
    PmKernelPointer file;
    gint64 submitted, completed; /* of a ring; -1 until they are read */
} Parser;

static void take_after(Parser *parser, const char *line, const char *key, guint base)
{
    const char *at = strstr(line, key);
    if (!at)
        return;
    parser->file.value = g_ascii_strtoull(at + strlen(key), NULL, base);
    g_array_append_val(parser->found.pointers, parser->file);
}

/* A request can complete many times or never, so equal counts need an empty PollList too. */
static void parse_ring_line(Parser *parser, const char *line)
{
    take_after(parser, line, "user_data:", 10);
    take_after(parser, line, "user_data=", 10);
    take_after(parser, line, " addr:0x", 16);
    take_after(parser, line, ": 0x", 16);
    if (g_str_has_prefix(line, "SqHead:"))
        parser->submitted = g_ascii_strtoll(strchr(line, ':') + 1, NULL, 10);
    if (g_str_has_prefix(line, "CqTail:"))
        parser->completed = g_ascii_strtoll(strchr(line, ':') + 1, NULL, 10);
    parser->found.has_busy_ring |= strstr(line, "task_works=") != NULL;
}

static void end_file(Parser *parser)
{
    if (parser->file.holder == PM_HOLDER_IO_URING) {
        parser->found.rings++;
        parser->found.has_busy_ring |=
            parser->submitted < 0 || parser->submitted != parser->completed;
    }
    parser->submitted = parser->completed = -1;
}

static void parse_line(Parser *parser, const char *line)
{
    if (g_str_has_prefix(line, HEADING)) {
        end_file(parser);
        char *rest;
        guint64 holder = g_ascii_strtoull(line + strlen(HEADING), &rest, 10);
        parser->file.holder = MIN(holder, PM_HOLDER_TIMER);
        parser->file.fd = (int)g_ascii_strtoll(rest, NULL, 10);
    } else if (parser->file.holder == PM_HOLDER_EPOLL) {
        take_after(parser, line, " data:", 16);
    } else if (parser->file.holder == PM_HOLDER_IO_URING) {
        parse_ring_line(parser, line);
    } else if (g_str_has_prefix(line, "signal:")) {
        take_after(parser, line, "/", 16);
    }
}

PmKernelPointers pm_kernel_pointers_parse(GBytes *listing)
{
    Parser parser = {{g_array_new(FALSE, FALSE, sizeof(PmKernelPointer))}};
    gsize size = listing ? g_bytes_get_size(listing) : 0;
    g_autofree char *text =
        g_strndup(size > 0 ? g_bytes_get_data(listing, NULL) : "", MIN(size, 2UL * MAX_LISTING));
    for (char *cursor = text, *line; (line = pm_text_next_line(&cursor));)
        parse_line(&parser, line);
    end_file(&parser);
    return parser.found;
}

char *pm_kernel_pointer_name(const PmKernelPointer *pointer)
{
    if (pointer->holder == PM_HOLDER_TIMER)
        return g_strdup("sigev_value of a POSIX timer");
    return g_strdup_printf("%s descriptor %d",
                           pointer->holder == PM_HOLDER_EPOLL ? "data.ptr in epoll" : "io_uring",
                           pointer->fd);
}
