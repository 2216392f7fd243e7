#include "naming/channel.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { MAX_MESSAGE = 16 << 20, MAX_PARSED = 64 << 20 };

typedef union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
} Control;

static gboolean await(const PmChannel *channel, short event)
{
    struct pollfd watched[] = {{channel->socket, event}, {channel->cancel, POLLIN}};
    struct timespec left = pm_time_left(channel->deadline);
    return TEMP_FAILURE_RETRY(ppoll(watched, G_N_ELEMENTS(watched), &left, NULL)) > 0 &&
           !watched[1].revents && pm_now() < channel->deadline;
}

gboolean pm_channel_is_cancelled(const PmChannel *channel)
{
    return poll(&(struct pollfd){channel->cancel, POLLIN}, 1, 0) > 0;
}

/* `event` is POLLIN or POLLOUT. The control data goes or comes with the first byte. */
static gboolean transfer(const PmChannel *channel, short event, struct iovec rest, Control *control)
{
    while (rest.iov_len > 0) {
        if (!await(channel, event))
            return FALSE;
        struct msghdr message = {.msg_iov = &rest,
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = control ? CMSG_LEN(sizeof(int)) : 0};
        ssize_t done = event == POLLIN
                           ? recvmsg(channel->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC)
                           : sendmsg(channel->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (done < 0 && errno == EAGAIN)
            continue;
        if (done <= 0)
            return FALSE;
        rest = (struct iovec){(char *)rest.iov_base + done, rest.iov_len - (gsize)done};
        control = NULL;
    }
    return TRUE;
}

gboolean pm_channel_send(const PmChannel *channel, json_t *message, int fd)
{
    g_autoptr(GString) text = pm_json_compact(message);
    json_decref(message);
    guint32 size = (guint32)MIN(text->len, G_MAXUINT32);
    g_string_prepend_len(text, (const char *)&size, sizeof size);
    Control control = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    return transfer(channel, POLLOUT, (struct iovec){text->str, text->len},
                    fd >= 0 ? &control : NULL);
}

static json_t *receive_body(const PmChannel *channel, guint32 size)
{
    g_autofree char *text = g_malloc(size + 1);
    return transfer(channel, POLLIN, (struct iovec){text, size}, NULL) &&
                   pm_json_parsed_size(text, size) <= MAX_PARSED
               ? pm_json_parse(text, size, NULL)
               : NULL;
}

json_t *pm_channel_receive(const PmChannel *channel, int *fd)
{
    Control control = {0};
    guint32 size = 0;
    gboolean has_size =
        transfer(channel, POLLIN, (struct iovec){&size, sizeof size}, fd ? &control : NULL);
    json_t *message = has_size && size <= MAX_MESSAGE ? receive_body(channel, size) : NULL;
    int passed = -1;
    if (control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&passed, CMSG_DATA(&control.header), sizeof passed);
    if (!message)
        pm_close(&passed);
    if (fd)
        *fd = passed;
    return message;
}
