/* Whether a thread's seccomp filters let it make a call that its authors never planned for. */
#pragma once

#include <glib.h>
#include <linux/filter.h>

/*
 * Whether no native system call, with any arguments, can make the filter kill, trap or ask a
 * supervisor, and rt_sigreturn is always let through. What cannot be proven counts as harmful.
 */
gboolean pm_seccomp_is_harmless(const struct sock_filter *filter, gsize length);

typedef enum { PM_FILTERS_HARMLESS, PM_FILTERS_HARMFUL, PM_FILTERS_UNREADABLE } PmFilters;

/* For a stopped tracee that has filters. Reading them takes CAP_SYS_ADMIN. */
PmFilters pm_seccomp_judge(int tid);
