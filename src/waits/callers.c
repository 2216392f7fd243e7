#include "waits/callers.h"

enum { MOST_FRAMES = 8 };

/* The first row that the innermost function matches counts. */
static const struct {
    const char *pattern;
    PmWaitKind kind;
} waits[] = {
    /* glibc and musl */
    {"*__lll_*lock_wait*", PM_WAIT_MUTEX},
    {"*pthread_mutex_*lock*", PM_WAIT_MUTEX},
    {"*pthread_rwlock_*", PM_WAIT_RWLOCK},
    {"*pthread_cond_*", PM_WAIT_CONDITION},
    {"*pthread_*join*", PM_WAIT_JOIN},
    {"*pthread_barrier_*", PM_WAIT_FUTEX},
    {"*sem_*wait*", PM_WAIT_FUTEX},
    /* Rust */
    {"*::Mutex*::lock_contended", PM_WAIT_MUTEX},
    {"*::RawMutex*::lock_slow", PM_WAIT_MUTEX},
    {"*::RwLock*::*_contended", PM_WAIT_RWLOCK},
    {"*::RawRwLock*::*_slow", PM_WAIT_RWLOCK},
    {"*::Condvar*::wait*", PM_WAIT_CONDITION},
    /* Go's runtime. A goroutine that waits for a sync.Mutex has no thread. */
    {"runtime.lock2", PM_WAIT_MUTEX},
    /* Abseil and InnoDB */
    {"absl::*CondVar::Wait*", PM_WAIT_CONDITION},
    {"absl::*Mutex::Await*", PM_WAIT_CONDITION},
    {"absl::*Mutex::LockSlow", PM_WAIT_MUTEX},
    {"srw_mutex_impl<*>::wait*", PM_WAIT_MUTEX},
    {"ssux_lock_impl<*>::*wait", PM_WAIT_RWLOCK},
};

static PmWaitKind kind_of(const char *function)
{
    for (gsize i = 0; i < G_N_ELEMENTS(waits); i++)
        if (g_pattern_match_simple(waits[i].pattern, function))
            return waits[i].kind;
    return PM_WAIT_NONE;
}

static PmFutexCaller caller_of(const char *function)
{
    static const char *const in_libc[] = {
        "*__lll_*",         "*__futex_*", "*pthread_*", "*__timedwait*",
        "*syscall_cancel*", "__cp_*",     NULL};
    for (const char *const *pattern = in_libc; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, function))
            return PM_CALLER_LIBC;
    return g_str_equal(function, "syscall") || g_str_has_prefix(function, "runtime.")
               ? PM_CALLER_OTHER
               : PM_CALLER_UNKNOWN;
}

PmCallers pm_callers_of(const PmStack *stack)
{
    PmCallers callers = {PM_WAIT_NONE};
    guint calls = 0;
    for (guint i = 0; i < stack->depth && calls < MOST_FRAMES; i++) {
        const PmFrame *frame = stack->frames[i];
        if (frame->flags & PM_FRAME_KERNEL)
            continue;
        if (callers.kind == PM_WAIT_NONE)
            callers.kind = kind_of(frame->function);
        if (!(frame->flags & PM_FRAME_INLINED) && calls++ == 0)
            callers.caller = caller_of(frame->function);
    }
    return callers;
}
