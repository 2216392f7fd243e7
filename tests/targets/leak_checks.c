/* Asks LeakSanitizer again and again, while a busy thread holds a block. Build with
 * -fsanitize=leak. */
#include "target.h"

#include <sanitizer/lsan_interface.h>

static volatile sig_atomic_t ending;

static void end(int number)
{
    ending = number;
}

static void *hold_block(void *started)
{
    void *volatile block = malloc(1);
    pthread_barrier_wait(started);
    while (block)
        continue;
    return NULL;
}

int main(void)
{
    signal(SIGTERM, end);
    pthread_barrier_t started;
    pthread_barrier_init(&started, NULL, 2);
    start_thread(hold_block, &started);
    pthread_barrier_wait(&started);
    announce("ready");
    long checks = 0, reports = 0;
    for (; !ending; checks++)
        reports += __lsan_do_recoverable_leak_check() != 0;
    printf("{\"checks\": %ld, \"reports\": %ld}\n", checks, reports);
    fflush(stdout);
    _exit(0);
}
