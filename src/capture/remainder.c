/*
 * These are the calls in which the kernel tests for a pending signal after it has done some of
 * the work. Others test only for a fatal one (files), or return what there is by design (a plain
 * read, vmsplice, tee, and anything that fills a pipe from a file or a socket).
 */
#include "capture/remainder.h"

#include "base/clock.h"
#include "proc/fd.h"
#include "proc/stat.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

/* The kernel's MAX_RW_COUNT: it cuts every transfer down to that. */
#define MAX_TRANSFER G_GUINT64_CONSTANT(0x7ffff000)

/* A second call would number its notification anew, or move the urgent mark. */
#define UNREPEATABLE_FLAGS (MSG_OOB | MSG_ZEROCOPY)

#define IN_FRAME(remainder, field) ((remainder)->frame_at + offsetof(PmTrampolineFrame, field))

static PmTrampolineStep *add_step(PmRemainder *remainder, const PmSyscall *call)
{
    PmTrampolineStep *step = &remainder->frame.steps[remainder->step_count++];
    *step = (PmTrampolineStep){*call,        IN_FRAME(remainder, exit.result), 0, PM_LAST_STEP,
                               PM_LAST_STEP, IN_FRAME(remainder, exit)};
    return step;
}

void pm_remainder_plan_repeat(PmRemainder *remainder)
{
    add_step(remainder, &remainder->frame.exit.call);
}

void pm_remainder_set_timeout(PmRemainder *remainder, gint64 timeout)
{
    PmTrampolineFrame *frame = &remainder->frame;
    PmTimeoutPlace place = pm_syscall_timeout_place(&frame->steps[0].call);
    guint64 *argument = &frame->steps[0].call.argument[place.argument];
    frame->timeout = pm_timespec(timeout);
    if (place.form == PM_TIMEOUT_MILLISECONDS) {
        *argument = (guint64)((timeout + PM_MILLISECOND - 1) / PM_MILLISECOND);
    } else if (place.form == PM_TIMEOUT_TIMESPEC) {
        *argument = IN_FRAME(remainder, timeout);
    } else if (pm_memory_read(remainder->memory, *argument, &frame->uring_wait,
                              sizeof frame->uring_wait)) {
        frame->uring_wait.timeout = IN_FRAME(remainder, timeout);
        *argument = IN_FRAME(remainder, uring_wait);
    }
}

/* `buffer` is the index of the argument that moves on, or -1; `size` that of the count. */
static PmTrampolineStep *add_rest(PmRemainder *remainder, PmSyscall call, int buffer, int size)
{
    guint64 done = (guint64)remainder->frame.exit.result;
    if (buffer >= 0)
        call.argument[buffer] += done;
    call.argument[size] = MIN(call.argument[size], MAX_TRANSFER) - done;
    return add_step(remainder, &call);
}

static gboolean is_short(const PmRemainder *remainder, int size)
{
    const PmTrampolineExit *exit = &remainder->frame.exit;
    return (guint64)exit->result < MIN(exit->call.argument[size], MAX_TRANSFER);
}

/* What is left of an iovec array: the end of one element, and the elements after it. */
typedef struct {
    struct iovec part;
    guint64 others_at, other_count;
} Vectors;

static gboolean skip_bytes(const PmMemory *memory, guint64 array, guint64 count, guint64 done,
                           Vectors *left)
{
    struct iovec block[64];
    if (done >= MAX_TRANSFER)
        return FALSE;
    for (guint64 i = 0; i < MIN(count, UIO_MAXIOV); i++) {
        guint64 at = array + i * sizeof *block;
        if (i % G_N_ELEMENTS(block) == 0 &&
            !pm_memory_read(memory, at, block, MIN(count - i, G_N_ELEMENTS(block)) * sizeof *block))
            return FALSE;
        const struct iovec *element = &block[i % G_N_ELEMENTS(block)];
        if (done < element->iov_len) {
            *left = (Vectors){{(char *)element->iov_base + done, element->iov_len - done},
                              at + sizeof *block,
                              count - i - 1};
            return TRUE;
        }
        done -= element->iov_len;
    }
    return FALSE;
}

/* For readv and its like, whose second and third arguments are the array. */
static void add_vectors(PmRemainder *remainder, PmSyscall call, const Vectors *left)
{
    remainder->frame.vector = left->part;
    call.argument[1] = IN_FRAME(remainder, vector);
    call.argument[2] = 1;
    PmTrampolineStep *first = add_step(remainder, &call);
    if (left->other_count == 0)
        return;
    first->expected = (gint64)left->part.iov_len;
    call.argument[1] = left->others_at;
    call.argument[2] = left->other_count;
    add_step(remainder, &call);
}

/* For sendmsg, recvmsg and sendmmsg. The address and the control data went with the first part. */
static PmTrampolineStep *add_messages(PmRemainder *remainder, PmSyscall call, const Vectors *left)
{
    PmTrampolineFrame *frame = &remainder->frame;
    frame->vector = left->part;
    frame->messages[0].msg_hdr =
        (struct msghdr){.msg_iov = GSIZE_TO_POINTER(IN_FRAME(remainder, vector)), .msg_iovlen = 1};
    frame->messages[1].msg_hdr = (struct msghdr){.msg_iov = GSIZE_TO_POINTER(left->others_at),
                                                 .msg_iovlen = left->other_count};
    call.argument[1] = IN_FRAME(remainder, messages[0]);
    PmTrampolineStep *step = add_step(remainder, &call);
    if (left->other_count == 0)
        return step;
    step->expected = (gint64)left->part.iov_len;
    call.argument[1] = IN_FRAME(remainder, messages[1]);
    return add_step(remainder, &call);
}

/* A wait is noticed late, so a call that has lasted half of its timeout has lasted all of it. */
static gboolean has_timed_out(const PmRemainder *remainder, int fd, gboolean for_writing)
{
    PmFdWait wait;
    return remainder->waited > 0 && pm_fd_read_wait(remainder->tid, fd, for_writing, &wait) &&
           wait.timeout > 0 && remainder->waited >= wait.timeout / 2;
}

static gboolean is_blocking(const PmRemainder *remainder, guint64 flags)
{
    return !(flags & (MSG_DONTWAIT | UNREPEATABLE_FLAGS)) &&
           pm_fd_is_blocking(remainder->tid, (int)remainder->frame.exit.call.argument[0]);
}

static gboolean would_have_waited(const PmRemainder *remainder, guint64 flags, gboolean for_writing)
{
    int fd = (int)remainder->frame.exit.call.argument[0];
    return is_blocking(remainder, flags) && !has_timed_out(remainder, fd, for_writing) &&
           (pm_fd_kind(remainder->tid, fd) != PM_FD_SOCKET || !pm_fd_has_error(remainder->tid, fd));
}

/* It spares most vectored calls a read of the target's memory, which can wait for its mmap lock. */
static gboolean may_be_cut(const PmRemainder *remainder, guint64 flags)
{
    PmFdKind kind = pm_fd_kind(remainder->tid, (int)remainder->frame.exit.call.argument[0]);
    return kind == PM_FD_GENERATOR || (kind != PM_FD_STORAGE && is_blocking(remainder, flags));
}

static gboolean writes_all(const PmRemainder *remainder, guint64 flags)
{
    PmFdKind kind = pm_fd_kind(remainder->tid, (int)remainder->frame.exit.call.argument[0]);
    return kind == PM_FD_GENERATOR ||
           ((kind == PM_FD_PIPE || kind == PM_FD_SOCKET || kind == PM_FD_TERMINAL) &&
            would_have_waited(remainder, flags, TRUE));
}

static gboolean reads_all(const PmRemainder *remainder)
{
    return pm_fd_kind(remainder->tid, (int)remainder->frame.exit.call.argument[0]) ==
           PM_FD_GENERATOR;
}

static gboolean receives_all(const PmRemainder *remainder, guint64 flags)
{
    return (flags & MSG_WAITALL) && would_have_waited(remainder, flags, FALSE) &&
           pm_fd_is_stream_socket(remainder->tid, (int)remainder->frame.exit.call.argument[0]);
}

/* Once a send has moved some bytes, it raises no SIGPIPE, and its connection is open. */
static guint64 later_send_flags(guint64 flags)
{
    return (flags | MSG_NOSIGNAL) & ~(guint64)MSG_FASTOPEN;
}

/* A peek has taken nothing, so it begins again. */
static gboolean plan_peek(PmRemainder *remainder)
{
    remainder->frame.exit.result = 0;
    pm_remainder_plan_repeat(remainder);
    return TRUE;
}

static gboolean plan_vectored(PmRemainder *remainder, PmSyscall call, gboolean for_writing)
{
    gboolean has_flags = call.number == SYS_pwritev2 || call.number == SYS_preadv2;
    Vectors left;
    if (!may_be_cut(remainder, 0) ||
        !skip_bytes(remainder->memory, call.argument[1], call.argument[2],
                    (guint64)remainder->frame.exit.result, &left) ||
        (has_flags && (call.argument[5] & RWF_NOWAIT)) ||
        !(for_writing ? writes_all(remainder, 0) : reads_all(remainder)))
        return FALSE;
    add_vectors(remainder, call, &left);
    return TRUE;
}

static gboolean skip_in_message(const PmRemainder *remainder, const struct msghdr *message,
                                guint64 done, Vectors *left)
{
    return skip_bytes(remainder->memory, GPOINTER_TO_SIZE(message->msg_iov), message->msg_iovlen,
                      done, left);
}

static gboolean plan_message(PmRemainder *remainder, PmSyscall call)
{
    guint64 flags = call.argument[2];
    struct msghdr message;
    Vectors left;
    if ((call.number == SYS_recvmsg && !(flags & MSG_WAITALL)) || !may_be_cut(remainder, flags) ||
        !pm_memory_read(remainder->memory, call.argument[1], &message, sizeof message) ||
        !skip_in_message(remainder, &message, (guint64)remainder->frame.exit.result, &left))
        return FALSE;
    if (call.number == SYS_sendmsg) {
        call.argument[2] = later_send_flags(flags);
        return writes_all(remainder, flags) && add_messages(remainder, call, &left);
    }
    if (!pm_remainder_is_possible(&call, remainder->memory) || (message.msg_flags & MSG_CTRUNC) ||
        !receives_all(remainder, flags))
        return FALSE;
    return flags & MSG_PEEK ? plan_peek(remainder) : add_messages(remainder, call, &left) != NULL;
}

static guint64 length_of(const PmRemainder *remainder, const Vectors *vectors)
{
    guint64 length = 0;
    struct iovec element;
    for (guint64 i = 0; i < vectors->other_count &&
                        pm_memory_read(remainder->memory, vectors->others_at + i * sizeof element,
                                       &element, sizeof element);
         i++)
        length += element.iov_len;
    return vectors->other_count > 0 ? length : vectors->part.iov_len;
}

static void add_later_messages(PmRemainder *remainder, PmSyscall call, guint64 count)
{
    guint64 done = (guint64)remainder->frame.exit.result;
    call.argument[1] += done * sizeof(struct mmsghdr);
    call.argument[2] = count - done;
    add_step(remainder, &call);
}

/* On a stream, the last message that counts as sent may itself be short. */
static gboolean plan_sendmmsg(PmRemainder *remainder, PmSyscall call)
{
    guint64 done = (guint64)remainder->frame.exit.result, flags = call.argument[3];
    guint64 count = MIN((guint)call.argument[2], UIO_MAXIOV);
    guint64 last_at = call.argument[1] + (done - 1) * sizeof(struct mmsghdr);
    struct mmsghdr last;
    Vectors left;
    gboolean is_last_short = pm_memory_read(remainder->memory, last_at, &last, sizeof last) &&
                             skip_in_message(remainder, &last.msg_hdr, last.msg_len, &left);
    if ((!is_last_short && done >= count) || !writes_all(remainder, flags))
        return FALSE;
    if (is_last_short) {
        /* A filter that allows sendmmsg might kill for sendmsg. */
        PmSyscall rest = {SYS_sendmmsg, {call.argument[0], 0, 1, later_send_flags(flags)}};
        PmTrampolineStep *end = add_messages(remainder, rest, &left);
        if (done < count)
            end->expected = (gint64)length_of(remainder, &left);
        for (PmTrampolineStep *step = remainder->frame.steps; step <= end; step++) {
            step->sum_at = last_at + offsetof(struct mmsghdr, msg_len);
            step->count_at = step->call.argument[1] + offsetof(struct mmsghdr, msg_len);
        }
    }
    if (done < count)
        add_later_messages(remainder, call, count);
    return TRUE;
}

/*
 * Many kernels keep the interruption as the socket's error, so an error is no reason to leave the
 * call short. A call for no message clears it.
 */
static gboolean plan_recvmmsg(PmRemainder *remainder, PmSyscall call)
{
    guint64 count = (guint)call.argument[2];
    struct timespec left = {1}; /* as the kernel has written it back */
    if (call.argument[4] != 0)
        pm_memory_read(remainder->memory, call.argument[4], &left, sizeof left);
    if ((left.tv_sec == 0 && left.tv_nsec == 0) || (guint64)remainder->frame.exit.result >= count ||
        (call.argument[3] & MSG_WAITFORONE) || !is_blocking(remainder, call.argument[3]) ||
        has_timed_out(remainder, (int)call.argument[0], FALSE))
        return FALSE;
    PmFdWait wait;
    pm_fd_read_wait(remainder->tid, (int)call.argument[0], FALSE, &wait);
    PmSyscall clear = {SYS_recvmmsg, {call.argument[0], call.argument[1], 0, call.argument[3]}};
    PmTrampolineStep *first = add_step(remainder, &clear);
    first->expected = 0;
    first->also_expected = wait.timeout > 0 ? -EINTR : -ERESTARTSYS;
    add_later_messages(remainder, call, count);
    return TRUE;
}

/* The kernel has moved the offsets on. At the end of the input, the rest is a call that gives 0. */
static gboolean plan_copy(PmRemainder *remainder, PmSyscall call, int out, int size)
{
    int fd = (int)call.argument[out];
    return is_short(remainder, size) && pm_fd_kind(remainder->tid, fd) != PM_FD_PIPE &&
           !has_timed_out(remainder, fd, TRUE) && add_rest(remainder, call, -1, size);
}

/* The first call would not have waited for the pipe again. */
static gboolean plan_splice(PmRemainder *remainder, PmSyscall call)
{
    call.argument[5] |= SPLICE_F_NONBLOCK;
    return is_short(remainder, 4) && reads_all(remainder) ? add_rest(remainder, call, -1, 4) != NULL
                                                          : plan_copy(remainder, call, 2, 4);
}

static gboolean plan_aio(PmRemainder *remainder, PmSyscall call)
{
    guint64 done = (guint64)remainder->frame.exit.result;
    if (done >= call.argument[1] || pm_syscall_timeout(&call, remainder->memory) == 0)
        return FALSE;
    call.argument[1] -= done;
    call.argument[2] -= done;
    call.argument[3] += done * sizeof(struct io_event);
    return add_step(remainder, &call) != NULL;
}

/* A timeout request that completes ends a wait, however many completions it was for. */
static gboolean lacks_completions(const PmRemainder *remainder, const PmSyscall *call)
{
    char info[16 << 10];
    if (!pm_fd_read_info(remainder->tid, (int)call->argument[0], info, sizeof info) ||
        !pm_status_field(info, "CqTail"))
        return FALSE;
    guint32 ready = (guint32)(pm_status_number(info, "CqTail") - pm_status_number(info, "CqHead"));
    return ready < (guint32)call->argument[2] && !strstr(info, "res:-" G_STRINGIFY(ETIME) ",");
}

/* The result tells only what was submitted. A wait for what has already come returns at once. */
static gboolean plan_uring(PmRemainder *remainder, PmSyscall call)
{
    guint wanted = (guint)call.argument[2];
    if (!(call.argument[3] & PM_URING_GETEVENTS) || wanted == 0 ||
        remainder->frame.exit.result != (guint)call.argument[1] ||
        !pm_remainder_is_possible(&call, remainder->memory) ||
        (wanted > 1 && !lacks_completions(remainder, &call)))
        return FALSE;
    call.argument[1] = 0;
    return add_step(remainder, &call) != NULL;
}

static gboolean plan_socket_call(PmRemainder *remainder, PmSyscall call)
{
    guint64 flags = call.argument[3];
    call.argument[4] = call.argument[5] = 0; /* the peer's address */
    if (!is_short(remainder, 2))
        return FALSE;
    if (call.number == SYS_sendto) {
        call.argument[3] = later_send_flags(flags);
        return writes_all(remainder, flags) && add_rest(remainder, call, 1, 2);
    }
    return receives_all(remainder, flags) &&
           (flags & MSG_PEEK ? plan_peek(remainder) : add_rest(remainder, call, 1, 2) != NULL);
}

gboolean pm_remainder_plan(PmRemainder *remainder)
{
    PmSyscall call = remainder->frame.exit.call;
    if (call.number == SYS_io_uring_enter)
        return plan_uring(remainder, call);
    switch (remainder->frame.exit.result > 0 ? call.number : -1) {
    case SYS_write:
    case SYS_pwrite64:
        return is_short(remainder, 2) && writes_all(remainder, 0) &&
               add_rest(remainder, call, 1, 2);
    case SYS_read:
    case SYS_pread64:
        return is_short(remainder, 2) && reads_all(remainder) && add_rest(remainder, call, 1, 2);
    case SYS_getrandom:
        return is_short(remainder, 1) && add_rest(remainder, call, 0, 1);
    case SYS_getdents64:
        return is_short(remainder, 2) && add_rest(remainder, call, 1, 2);
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
        return plan_vectored(remainder, call, TRUE);
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
        return plan_vectored(remainder, call, FALSE);
    case SYS_sendto:
    case SYS_recvfrom:
        return plan_socket_call(remainder, call);
    case SYS_sendmsg:
    case SYS_recvmsg:
        return plan_message(remainder, call);
    case SYS_sendmmsg:
        return plan_sendmmsg(remainder, call);
    case SYS_recvmmsg:
        return plan_recvmmsg(remainder, call);
    case SYS_sendfile:
        return plan_copy(remainder, call, 0, 3);
    case SYS_copy_file_range:
        return plan_copy(remainder, call, 2, 4);
    case SYS_splice:
        return plan_splice(remainder, call);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return plan_aio(remainder, call);
    default:
        return FALSE;
    }
}

gboolean pm_remainder_may_be_partial(const PmSyscall *call)
{
    gboolean for_writing;
    return (pm_syscall_waits_on(call, &for_writing) >= 0 && for_writing) ||
           call->number == SYS_splice || call->number == SYS_recvmmsg ||
           (call->number == SYS_recvfrom && call->argument[3] & MSG_WAITALL) ||
           (call->number == SYS_recvmsg && call->argument[2] & MSG_WAITALL);
}

gboolean pm_remainder_is_possible(const PmSyscall *call, const PmMemory *memory)
{
    struct msghdr message;
    switch (call->number) {
    case SYS_sendto:
    case SYS_sendmmsg:
        return !(call->argument[3] & UNREPEATABLE_FLAGS);
    case SYS_sendmsg:
        return !(call->argument[2] & UNREPEATABLE_FLAGS);
    /* The kernel has overwritten the size of the control buffer, so descriptors could be lost. */
    case SYS_recvmsg:
        return !(call->argument[2] & MSG_WAITALL) ||
               (pm_memory_read(memory, call->argument[1], &message, sizeof message) &&
                !message.msg_control);
    /* Only the kernel can find a registered timeout, or count a registered ring's completions. */
    case SYS_io_uring_enter:
        return !(call->argument[3] & PM_URING_EXT_ARG_REG) &&
               !(call->argument[3] & PM_URING_REGISTERED_RING && (guint)call->argument[2] > 1);
    case SYS_close: /* with SO_LINGER */
        return FALSE;
    default:
        return TRUE;
    }
}
