/* The service that scripts/quickstart profiles. Variant B checks a signature on each request. */
#include "../../include/pmprof.h" /* once installed, it is <pmprof.h> */

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

static _Thread_local volatile unsigned state = 1;

OWN_FRAME static void parse_request(void)
{
    for (int i = 0; i < 200000; i++)
        state = state * 33 + 1;
}

OWN_FRAME static void verify_signature(void)
{
    for (int i = 0; i < 600000; i++)
        state = state * 31 + 7;
}

OWN_FRAME static void render_response(void)
{
    for (int i = 0; i < 300000; i++)
        state = state * 17 + 3;
}

OWN_FRAME static void handle_request(int is_variant_b)
{
    parse_request();
    if (is_variant_b)
        verify_signature();
    render_response();
    pmprof_count_request();
}

static void *flush_logs(void *unused)
{
    prctl(PR_SET_NAME, "log-flusher");
    for (;;)
        sleep(1);
    return unused;
}

int main(int argc, char **argv)
{
    int is_variant_b = argc > 1 && strcmp(argv[1], "B") == 0;
    /* Yama's ptrace_scope 1 lets only ancestors trace a process, unless it agrees like this. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_t flusher;
    pthread_create(&flusher, NULL, flush_logs, NULL);
    puts("ready");
    fflush(stdout);
    for (;;)
        handle_request(is_variant_b);
}
