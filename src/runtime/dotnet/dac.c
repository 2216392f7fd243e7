#include "runtime/dotnet/dac.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/units.h"
#include "proc/memory_reservation.h"
#include "runtime/dotnet/dac_protocol.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { MEMORY_LIMIT = 1 << 30, MAX_PARSED = 512 << 20 };

struct PmDac {
    PmDotnet runtime;
    const PmMemory *memory;
    guint64 epoch;
    int target;
    GPid helper; /* 0 once it has ended */
    int socket;
    gint64 time_limit, deadline;
};

static int end_helper(PmDac *dac)
{
    int status = 0;
    /* Whoever waits for a command's orphans may have reaped it, and its PID be another's. */
    if (dac->helper != 0 && waitpid(dac->helper, &status, WNOHANG) == 0) {
        pm_child_kill(dac->helper);
        TEMP_FAILURE_RETRY(waitpid(dac->helper, &status, 0));
    }
    dac->helper = 0;
    pm_close(&dac->socket);
    return status;
}

void pm_dotnet_dac_stop(PmDac *dac)
{
    end_helper(dac);
    pm_dotnet_deinit(&dac->runtime);
    g_free(dac);
}

static gboolean give_up(PmDac *dac, const char *what, GError **error)
{
    end_helper(dac);
    return pm_fail(error, PM_ERROR_FAILED, "the " PM_DOTNET_DAC " of process %d (%s) %s",
                   dac->target, dac->runtime.name, what);
}

static gboolean explain_silence(PmDac *dac, GError **error)
{
    gboolean is_late = pm_now() >= dac->deadline;
    int status = end_helper(dac);
    g_autofree char *what =
        is_late
            ? g_strdup_printf("did not answer within %s", pm_duration_text(dac->time_limit).text)
        : WIFSIGNALED(status) ? g_strdup_printf("crashed (%s)", g_strsignal(WTERMSIG(status)))
                              : g_strdup("ended without an answer");
    return give_up(dac, what, error);
}

/* `direction` is POLLIN or POLLOUT. */
static gboolean transfer(PmDac *dac, short direction, void *data, gsize size, GError **error)
{
    for (char *at = data, *end = at + size; at < end;) {
        struct timespec left = pm_time_left(dac->deadline);
        if (direction == POLLIN)
            ppoll(&(struct pollfd){dac->socket, POLLIN}, 1, &left, NULL);
        ssize_t done = direction == POLLIN
                           ? recv(dac->socket, at, (gsize)(end - at), MSG_DONTWAIT)
                           : send(dac->socket, at, (gsize)(end - at), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (done == 0 || (done < 0 && errno != EAGAIN) || pm_now() >= dac->deadline)
            return explain_silence(dac, error);
        if (done > 0)
            at += done;
        else if (direction == POLLOUT)
            ppoll(&(struct pollfd){dac->socket, POLLOUT}, 1, &left, NULL);
    }
    return TRUE;
}

static gboolean serve_memory(PmDac *dac, const PmWireHeader *request, GError **error)
{
    g_autofree PmWireHeader *reply = g_malloc(sizeof *reply + request->size);
    gsize wanted = MIN(request->size, G_MAXUINT64 - request->number);
    gsize size = dac->memory->read(dac->memory, request->number, reply + 1, wanted);
    *reply = (PmWireHeader){PM_WIRE_MEMORY, (guint32)size};
    return transfer(dac, POLLOUT, reply, sizeof *reply + size, error);
}

static json_t *receive_answer(PmDac *dac, gsize size, GError **error)
{
    g_autofree char *text = g_malloc(size + 1);
    if (!transfer(dac, POLLIN, text, size, error))
        return NULL;
    json_t *answer =
        pm_json_parsed_size(text, size) <= MAX_PARSED ? pm_json_parse(text, size, NULL) : NULL;
    if (!answer)
        give_up(dac, "gave an answer that makes no sense", error);
    return answer;
}

static void receive_failure(PmDac *dac, const PmWireHeader *header, GError **error)
{
    char text[PM_WIRE_MAX_FAILURE + 1] = "";
    if (!transfer(dac, POLLIN, text, header->size, error))
        return;
    for (char *at = text; *at; at++)
        if (!g_ascii_isprint(*at))
            *at = '?';
    /* Other codes would let it decide how pmprof exits, or that the target has gone. */
    gboolean is_kept = header->number == PM_ERROR_UNAVAILABLE || header->number == PM_ERROR_LIMIT;
    pm_fail(error, is_kept ? (PmErrorCode)header->number : PM_ERROR_FAILED, "process %d (%s): %s",
            dac->target, dac->runtime.name, text);
}

json_t *pm_dotnet_dac_ask(PmDac *dac, const json_t *question, GError **error)
{
    if (!pm_dotnet_dac_is_alive(dac)) {
        give_up(dac, "has failed before", error);
        return NULL;
    }
    dac->deadline = pm_now() + dac->time_limit;
    g_autoptr(GString) text = pm_json_compact(question);
    PmWireHeader header = {PM_WIRE_QUESTION, (guint32)text->len, dac->epoch};
    g_string_prepend_len(text, (const char *)&header, sizeof header);
    if (!transfer(dac, POLLOUT, text->str, text->len, error))
        return NULL;
    for (;;) {
        if (!transfer(dac, POLLIN, &header, sizeof header, error))
            return NULL;
        if (header.kind != PM_WIRE_READ || header.size > PM_WIRE_MAX_READ)
            break;
        if (!serve_memory(dac, &header, error))
            return NULL;
    }
    if (header.kind == PM_WIRE_ANSWER && header.size <= PM_WIRE_MAX_ANSWER)
        return receive_answer(dac, header.size, error);
    if (header.kind == PM_WIRE_FAILURE && header.size <= PM_WIRE_MAX_FAILURE)
        receive_failure(dac, &header, error);
    else
        give_up(dac, "gave an answer that makes no sense", error);
    return NULL;
}

static gboolean spawn(PmDac *dac, int library, GError **error)
{
    g_autofree char *program = pm_child_find_own(PM_DAC_PROGRAM, error);
    if (!program)
        return FALSE;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return pm_fail_errno(error, "cannot start " PM_DAC_PROGRAM);
    pm_autofd int far_end = ends[1];
    dac->socket = ends[0];
    guint64 memory = pm_reservable_bytes(PM_MEMORY_ESSENTIAL);
    PmChildSpec spec = {
        .argv = (char *[]){program, NULL},
        .environment = (char *[]){NULL},
        .input = far_end,
        .fds = &library,
        .fd_count = 1,
        .time_limit = dac->time_limit,
        .memory_limit = CLAMP(memory, PM_BASE_MEMORY, MEMORY_LIMIT),
    };
    return pm_child_start(&spec, &dac->helper, error);
}

PmDac *pm_dotnet_dac_start(const PmProcess *process, const PmMaps *maps, const PmMemory *memory,
                           gint64 time_limit, GError **error)
{
    g_autoptr(PmDac) dac = g_new(PmDac, 1);
    *dac =
        (PmDac){.memory = memory, .target = process->pid, .socket = -1, .time_limit = time_limit};
    if (!pm_dotnet_find(process, maps, &dac->runtime, error))
        return NULL;
    pm_autofd int library = pm_dotnet_open_dac(process, &dac->runtime, error);
    if (library < 0 || !spawn(dac, library, error))
        return NULL;
    g_autoptr(json_t) question =
        json_pack("{ss sI}", "ask", "start", "base", (json_int_t)dac->runtime.base);
    g_autoptr(json_t) answer = pm_dotnet_dac_ask(dac, question, error);
    return answer ? g_steal_pointer(&dac) : NULL;
}

void pm_dotnet_dac_forget(PmDac *dac, const PmMemory *memory)
{
    dac->memory = memory;
    dac->epoch++;
}

gboolean pm_dotnet_dac_is_alive(const PmDac *dac)
{
    return dac->helper != 0;
}
