/*
 * A bank with two faults, for docs/locks.md. "bank ROWS" serves tellers, while a report over that
 * many rows holds their lock. "bank deadlock" takes two locks in both orders.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

enum { TELLERS = 6, ROW_US = 10, DEPOSIT_US = 200, CUSTOMER_US = 4000, REPORT_GAP_US = 8000 };

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static long rows;

OWN_FRAME static void deposit(void)
{
    pthread_mutex_lock(&accounts);
    usleep(DEPOSIT_US);
    pthread_mutex_unlock(&accounts);
}

OWN_FRAME static void write_report(void)
{
    pthread_mutex_lock(&accounts);
    usleep((useconds_t)(rows * ROW_US));
    pthread_mutex_lock(&journal);
    pthread_mutex_unlock(&journal);
    pthread_mutex_unlock(&accounts);
}

OWN_FRAME static void audit(void)
{
    pthread_mutex_lock(&journal);
    pthread_mutex_lock(&accounts);
    pthread_mutex_unlock(&accounts);
    pthread_mutex_unlock(&journal);
}

static void *serve(void *role)
{
    prctl(PR_SET_NAME, role);
    for (;;) {
        if (strcmp(role, "teller") == 0)
            deposit();
        else if (strcmp(role, "reporter") == 0)
            write_report();
        else
            audit();
        usleep(strcmp(role, "reporter") == 0 ? REPORT_GAP_US : CUSTOMER_US);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int has_auditor = argc > 1 && strcmp(argv[1], "deadlock") == 0;
    rows = argc > 1 && !has_auditor ? strtol(argv[1], NULL, 10) : 1000;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_t thread;
    for (int i = 0; i < TELLERS; i++)
        pthread_create(&thread, NULL, serve, "teller");
    pthread_create(&thread, NULL, serve, "reporter");
    if (has_auditor)
        pthread_create(&thread, NULL, serve, "auditor");
    pause();
}
