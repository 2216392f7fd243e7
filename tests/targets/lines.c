/* Spends three quarters of its time on one line of a function, and has an idle pool of argv[1]
 * threads. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned state = 1;

__attribute__((noinline)) static void spin(int rounds)
{
    while (rounds-- > 0)
        state = state * 33 + 1;
}

__attribute__((noinline)) static void handle_request(void)
{
    spin(300000); /* the hot line */
    spin(100000); /* the other line */
    state++;
}

static void *await_work(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i > 0; i--)
        pthread_create(&thread, NULL, await_work, NULL);
    puts("ready");
    fflush(stdout);
    for (;;)
        handle_request();
}
