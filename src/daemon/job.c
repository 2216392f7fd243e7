#include "daemon/job.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/worker.h"
#include "proc/memory_reservation.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void run(void *data)
{
    const PmJob *job = data;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* The daemon may have been killed before that. */
    if (getppid() != job->daemon)
        return;
    /* Other signals, such as a terminal's, are for the daemon to act on. */
    sigset_t blocked;
    sigfillset(&blocked);
    static const int fatal[] = {SIGTERM, SIGALRM};
    for (gsize i = 0; i < G_N_ELEMENTS(fatal); i++) {
        signal(fatal[i], SIG_DFL);
        sigdelset(&blocked, fatal[i]);
    }
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    pm_reservations_join();
    job->work(job->data, job->report);
}

gboolean pm_job_start(PmJob *job, void (*work)(void *data, PmJobReport *report), void *data)
{
    g_autoptr(GError) error = NULL;
    *job = (PmJob){.work = work, .data = data, .daemon = getpid()};
    job->report =
        mmap(NULL, sizeof(PmJobReport), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (job->report == MAP_FAILED)
        pm_fail_errno(&error, "cannot start a process");
    else if ((job->pid = pm_worker_start(run, job, &error)) < 0)
        pm_job_finish(job);
    if (error)
        pm_log_once("%s", error->message);
    return error == NULL;
}

void pm_job_cancel(const PmJob *job)
{
    if (job->pid > 0)
        kill(job->pid, SIGTERM);
}

void pm_job_abort(const PmJob *job)
{
    if (job->pid > 0)
        kill(job->pid, SIGALRM);
}

PmJobReport pm_job_finish(PmJob *job)
{
    pm_reservations_remove(job->pid);
    PmJobReport report = *job->report;
    munmap(job->report, sizeof report);
    *job = (PmJob){0};
    return report;
}

void pm_job_set_watchdog(gint64 limit)
{
    alarm((guint)MIN(limit / PM_SECOND + 1, G_MAXINT));
}
