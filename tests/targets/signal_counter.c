/* Preloaded into a real server, it writes a line for each SIGRTMIN that arrives. */
#include <signal.h>
#include <unistd.h>

static void note(int number)
{
    if (write(STDOUT_FILENO, "signal\n", 7) < 0)
        _exit(number);
}

__attribute__((constructor)) static void install(void)
{
    signal(SIGRTMIN, note);
}
