/* A question is a Question and its addresses. The answer is a stream of one ALLOCATE for each. */
#include "heap/trace/block_queries.h"

#include "base/file.h"
#include "base/log.h"
#include "heap/trace/stream.h"
#include "proc/root.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "queries"

/* The command waits while pmprof answers, so a question is short, and so is the wait for it. */
enum { MOST_ADDRESSES = 1 << 13, ANSWERER_PATIENCE_US = 500000, ASKER_PATIENCE_SECONDS = 60 };

typedef struct {
    gint64 born_by;
    gint32 pid, own_pid;
    guint64 count;
    guint64 addresses[MOST_ADDRESSES];
} Question;

static struct sockaddr_un address_in(int directory)
{
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME,
               directory);
    return address;
}

static void set_patience(int fd, struct timeval patience)
{
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

int pm_block_queries_listen(int directory)
{
    struct sockaddr_un address = address_in(directory);
    pm_autofd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fchmod(fd, 0600) == 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                   listen(fd, SOMAXCONN) == 0
               ? g_steal_fd(&fd)
               : -1;
}

static void answer(int fd, PmSlotDecoder *decoder, PmEventSink *sink, gint64 start)
{
    g_autofree Question *question = g_new(Question, 1);
    set_patience(fd, (struct timeval){0, ANSWERER_PATIENCE_US});
    if (recv(fd, question, sizeof *question, MSG_WAITALL) != sizeof *question)
        return;
    pm_slot_decoder_look_around(decoder);
    guint trace = pm_slot_decoder_find(decoder, question->pid, question->own_pid);
    g_autoptr(PmStreamWriter) writer = pm_stream_writer_create(fd, "the answer", &(PmTraceRun){""});
    PmEventSink *out = pm_stream_writer_sink(writer);
    for (guint i = 0; i < MIN(question->count, MOST_ADDRESSES); i++) {
        const PmStack *stack = sink->find_block(sink, trace, question->addresses[i],
                                                MAX(question->born_by, start) - start);
        if (stack)
            out->take(out, &(PmTraceEvent){PM_EVENT_ALLOCATE, .size = i, .stack = stack});
    }
    pm_stream_writer_finish(writer, NULL);
}

void pm_block_queries_answer(int listener, PmSlotDecoder *decoder, PmEventSink *sink, gint64 start)
{
    pm_autofd int fd = listener >= 0 ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (fd >= 0)
        answer(fd, decoder, sink, start);
}

typedef struct {
    PmEventSink sink;
    void **stacks;
    guint64 count;
} Answers;

static void take_answer(PmEventSink *sink, const PmTraceEvent *event)
{
    const Answers *answers = (const Answers *)sink;
    if (event->kind == PM_EVENT_ALLOCATE && event->size < answers->count)
        answers->stacks[event->size] = (void *)event->stack;
}

static const char *ring_path(PmSpace *space)
{
    const GArray *mappings = pm_space_maps(space)->mappings;
    for (guint i = 0; !pm_space_process(space)->offline && i < mappings->len; i++)
        if (g_str_has_suffix(g_array_index(mappings, PmMapping, i).path, "/" PM_RING_FILE))
            return g_array_index(mappings, PmMapping, i).path;
    return NULL;
}

gboolean pm_block_queries_is_traced(PmSpace *space)
{
    return ring_path(space) != NULL;
}

/* A process that has changed its root leaves the directory where pmprof sees it. */
static int open_directory(PmSpace *space)
{
    g_autofree char *directory = g_path_get_dirname(ring_path(space));
    int fd = pm_root_open_directory(pm_space_process(space), directory);
    return fd >= 0 ? fd : open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* The target could have put a link there, to any socket that pmprof may use. */
static gboolean ask(int directory, const Question *question, Answers *answers, PmPool *pool)
{
    pm_autofd int handle = openat(directory, SOCKET_NAME, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", handle);
    pm_autofd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    set_patience(fd, (struct timeval){ASKER_PATIENCE_SECONDS});
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        send(fd, question, sizeof *question, MSG_NOSIGNAL) != sizeof *question)
        return FALSE;
    PmTraceRun run = {0};
    g_autoptr(PmStreamReader) reader = pm_stream_reader_open(fd, "the answer", pool, &run, NULL);
    gboolean is_whole = FALSE;
    return reader && pm_stream_reader_run(reader, &answers->sink, &is_whole, NULL) && is_whole;
}

GPtrArray *pm_block_queries_ask(PmSpace *space, const GArray *addresses, gint64 born_by,
                                PmPool *pool)
{
    const PmProcess *process = pm_space_process(space);
    pm_autofd int directory = open_directory(space);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    g_ptr_array_set_size(stacks, (int)addresses->len);
    g_autofree Question *question = g_new0(Question, 1);
    question->born_by = born_by;
    question->pid = process->pid;
    question->own_pid = pm_inner_id(process->pid);
    for (guint first = 0; first < addresses->len; first += MOST_ADDRESSES) {
        question->count = MIN(addresses->len - first, MOST_ADDRESSES);
        memcpy(question->addresses, &g_array_index(addresses, guint64, first),
               question->count * sizeof(guint64));
        if (!ask(directory, question,
                 &(Answers){{take_answer}, stacks->pdata + first, question->count}, pool)) {
            pm_log("the blocks' stacks are not known: only 'pmprof-heap trace' without --stream "
                   "keeps them, and tells its own user and root");
            return NULL;
        }
    }
    return g_steal_pointer(&stacks);
}
