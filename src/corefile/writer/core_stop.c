#include "corefile/writer/core_stop.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "memory/freeze.h"
#include "runtime/runtime.h"

#define RETRY_GAP (20 * PM_MILLISECOND)
#define PATIENCE (10 * PM_SECOND)

enum { MAX_STOPS = 50, MAX_FAILURES = 5 };

typedef struct {
    const PmCoreStop *stop;
    PmFreezeTiming timing;
    gint64 give_up_at;
    int stops;
    gboolean met_collection, has_copied; /* in the last stop */
} Attempts;

static gboolean is_collecting(const Attempts *attempts, GError **error)
{
    const PmFreezeTiming *timing = &attempts->timing;
    return timing->check_moment && !timing->check_moment(timing->data, error);
}

/* A process that is stuck in a collection is worth a core too. */
static void await_collection(Attempts *attempts)
{
    while (is_collecting(attempts, NULL) && pm_now() < attempts->give_up_at)
        pm_sleep(PM_MILLISECOND / 10);
    if (attempts->timing.check_moment &&
        (attempts->stops >= MAX_STOPS || pm_now() >= attempts->give_up_at)) {
        pm_log("process %d keeps collecting garbage, so its core may have stacks but no "
               "managed heap that can be read",
               attempts->stop->target->process->pid);
        attempts->timing.check_moment = NULL;
    }
}

static gboolean copy_now(gint64 deadline, void *data, GError **error)
{
    Attempts *attempts = data;
    attempts->met_collection = is_collecting(attempts, error);
    if (attempts->met_collection)
        return FALSE;
    attempts->has_copied = attempts->stop->copy(deadline, attempts->stop->data, error);
    return attempts->has_copied;
}

static gboolean try_once(Attempts *attempts, GArray *threads, gint64 *longest, GError **error)
{
    const PmCoreStop *stop = attempts->stop;
    attempts->stops++;
    attempts->met_collection = attempts->has_copied = FALSE;
    if (!stop->reset(stop->data, error))
        return FALSE;
    await_collection(attempts);
    PmFreezeRequest freeze = {
        stop->target->process, stop->limit, &attempts->timing, copy_now, attempts, *longest};
    gint64 pause;
    gboolean done = pm_freeze(&freeze, threads, &pause, error);
    *longest = MAX(*longest, pause);
    return done;
}

/* A thread that cannot be stopped harmlessly may wake in every try. The rest is still of use. */
static gboolean keep_last_copy(const Attempts *attempts, GError *problem, GError **error)
{
    if (attempts->has_copied && pm_error_is(problem, PM_ERROR_UNAVAILABLE)) {
        pm_log("%s. Its stack in the core, and what it changed meanwhile, may be inconsistent",
               problem->message);
        return TRUE;
    }
    g_propagate_error(error, g_error_copy(problem));
    return FALSE;
}

gboolean pm_core_stop(const PmCoreStop *stop, GArray *threads, gint64 *pause, GError **error)
{
    const PmRuntime *runtime = pm_runtime_of(stop->target->space);
    Attempts attempts = {stop, .give_up_at = pm_now() + PATIENCE};
    if (runtime->type->core_timing)
        attempts.timing = runtime->type->core_timing(runtime->state);
    *pause = 0;
    for (int failures = 0;;) {
        g_autoptr(GError) problem = NULL;
        if (try_once(&attempts, threads, pause, &problem))
            return TRUE;
        failures += !attempts.met_collection;
        if (!pm_error_is(problem, PM_ERROR_UNAVAILABLE) || failures == MAX_FAILURES)
            return keep_last_copy(&attempts, problem, error);
        if (!attempts.met_collection)
            pm_sleep(RETRY_GAP);
    }
}
