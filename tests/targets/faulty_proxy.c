/*
 * faulty_proxy ADDRESS PORT: forwards uploads to the collector there, and injects faults.
 * It prints its own URL, and then for each request: milliseconds, what it did, the body's size.
 * The words of the file "plan" say what to do, in turn and round again:
 *   pass       nothing
 *   cut        closes both connections in the middle of the request
 *   mute       closes both once the collector has answered, and passes nothing on
 *   stammer    the same, but passes on all but the end of the answer
 *   limit=N    answers 413 to a body of more than N bytes, as a proxy does
 *   old        answers as a collector that reads only batches of version 1
 *   answer=N   answers with that status, in a collector's form and with Retry-After: 1
 */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    char bytes[4 << 20];
    size_t size, body;
} Message;

static struct sockaddr_in collector = {.sin_family = AF_INET};

static int receive(int from, Message *message)
{
    for (message->size = 0;;) {
        ssize_t more =
            read(from, message->bytes + message->size, sizeof message->bytes - 1 - message->size);
        if (more <= 0)
            return 0;
        message->bytes[message->size += more] = '\0';
        char *end = strstr(message->bytes, "\r\n\r\n");
        char *length = strstr(message->bytes, "Content-Length:");
        message->body = end && length ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0;
        if (end && message->size >= end + 4 - message->bytes + message->body)
            return 1;
    }
}

static const char *next_step(void)
{
    enum { MOST = 16 };
    static char words[MOST][32];
    static int turn;
    int count = 0;
    FILE *plan = fopen("plan", "r");
    while (plan && count < MOST && fscanf(plan, "%31s", words[count]) == 1)
        count++;
    if (plan)
        fclose(plan);
    return count > 0 ? words[turn++ % count] : "cut";
}

static void answer(int client, long status, const char *reason)
{
    char body[256];
    snprintf(body, sizeof body, "{\"error\": \"%s\"}", reason);
    dprintf(
        client,
        "HTTP/1.1 %ld No\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n%s",
        status, strlen(body), body);
}

/* Returns whether the client's connection stays. */
static int forward(int client, Message *message, const char *step)
{
    int server = socket(AF_INET, SOCK_STREAM, 0);
    int cuts = strcmp(step, "cut") == 0, stammers = strcmp(step, "stammer") == 0;
    int stays =
        connect(server, (struct sockaddr *)&collector, sizeof collector) == 0 &&
        send(server, message->bytes, message->size - (cuts ? message->body / 2 : 0), 0) > 0 &&
        !cuts && receive(server, message) && strcmp(step, "mute") != 0 &&
        send(client, message->bytes, message->size - stammers, 0) > 0 && !stammers;
    close(server);
    return stays;
}

static int relay(int client)
{
    static Message message;
    if (!receive(client, &message))
        return 0;
    const char *step = next_step(), *equals = strchr(step, '=');
    long number = equals ? strtol(equals + 1, NULL, 10) : 0;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%ld %s %zu\n", now.tv_sec * 1000 + now.tv_nsec / 1000000, step, message.body);
    if (strcmp(step, "old") == 0)
        answer(client, 400,
               "the batch has format version 2, and this pmprof reads version 1; upgrade it");
    else if (*step == 'a')
        answer(client, number, "as planned");
    else if (*step == 'l' && message.body > (size_t)number)
        answer(client, 413, "as planned");
    else
        return forward(client, &message, step);
    return 0;
}

int main(int argc, char **argv)
{
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof own;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (argc != 3 || !inet_aton(argv[1], &collector.sin_addr) ||
        bind(listener, (struct sockaddr *)&own, size) != 0 || listen(listener, 16) != 0 ||
        getsockname(listener, (struct sockaddr *)&own, &size) != 0)
        return 1;
    collector.sin_port = htons(strtol(argv[2], NULL, 10));
    signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);
    printf("ready at http://127.0.0.1:%d\n", ntohs(own.sin_port));
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client))
        while (relay(client))
            continue;
    return 1;
}
