/*
 * Stands in for a .NET runtime's libraries. With ACT defined, its constructor does that, as a
 * hostile libmscordaccore.so might. It touches only DIRECTORY, PORT on loopback and process VICTIM.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION "8.0.1525.1"
#endif

char sccsid[] = "@(#)Version " VERSION " @Commit: 0";

#ifdef ACT

/* The kinds of src/runtime/dotnet/dac_protocol.h. */
enum { READ = 2, ANSWER = 4, FAILURE = 5 };

static void say(uint32_t kind, uint32_t size, const char *text)
{
    uint32_t header[4] = {kind, size};
    if (write(0, header, sizeof header) < 0 || write(0, text, strlen(text)) < 0)
        _exit(1);
}

static void answer(const char *text)
{
    say(ANSWER, strlen(text), text);
}

static void hang(void)
{
    for (char byte;;)
        if (read(0, &byte, 1) <= 0)
            _exit(0);
}

static int can_connect(void)
{
    struct sockaddr_in address = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}};
    return connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address) == 0;
}

static int can_fork(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0;
}

static int can_map(int flags)
{
    return mmap(NULL, 1UL << 30, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                0) != MAP_FAILED;
}

static int can_raise_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && setrlimit(RLIMIT_AS, &limit) == 0;
}

/* Says what worked: to pmprof, and on standard output for a run outside the sandbox. */
static void probe(void)
{
    struct stat file;
    const struct {
        const char *name;
        int worked;
    } tries[] = {
        {" create", creat(DIRECTORY "/created", 0666) >= 0},
        {" read", open(DIRECTORY "/secret", O_RDONLY) >= 0},
        {" stat", stat(DIRECTORY "/secret", &file) == 0},
        {" mkdir", mkdir(DIRECTORY "/made", 0777) == 0},
        {" connect", can_connect()},
        {" signal", kill(VICTIM, 0) == 0},
        {" fork", can_fork()},
        {" trace", ptrace(PTRACE_SEIZE, VICTIM, 0, 0) == 0},
        {" memory", can_map(MAP_PRIVATE) || can_map(MAP_SHARED)},
        {" limits", can_raise_limit()},
        {" environment", environ && *environ},
    };
    char text[256] = "worked:";
    for (size_t i = 0; i < sizeof tries / sizeof *tries; i++)
        strcat(text, tries[i].worked ? tries[i].name : "");
    strcat(text, ".");
    if (write(1, text, strlen(text)) > 0)
        say(FAILURE, strlen(text), text);
}

__attribute__((constructor)) static void act(void)
{
    ACT;
    _exit(0);
}

#endif
