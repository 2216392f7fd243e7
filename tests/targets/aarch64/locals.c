/* A thread prints its ID, its stack pointer and where its thread-local is, and sleeps. */
#include "../target.h"

#include <sys/syscall.h>

static __thread char local[8] __attribute__((aligned(64))) = "value";

static void *report(void *unused)
{
    printf("%ld %p %p\n", syscall(SYS_gettid), __builtin_frame_address(0), (void *)local);
    announce("ready");
    pause();
    return unused;
}

int main(void)
{
    return pthread_join(start_thread(report, NULL), NULL);
}
