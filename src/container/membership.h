/*
 * Which container a process is in, from /proc alone. It reads nothing that a container could make
 * hang. A process is in one if its cgroup follows a runtime's naming, or if it has other PID and
 * mount namespaces than both pmprof and PID 1.
 */
#pragma once

#include <glib.h>

/* Remembers what it has learned, so it should not be kept for long. */
typedef struct PmMembership PmMembership;

PmMembership *pm_membership_create(void);
void pm_membership_destroy(PmMembership *membership);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmMembership, pm_membership_destroy)

/* The container's ID; NULL for a process of the host, or of pmprof's own container. */
const char *pm_membership_of(PmMembership *membership, int pid);

/* The ID of pmprof's own container, if its cgroup tells; else NULL. */
const char *pm_membership_own(const PmMembership *membership);

/* Whether pmprof runs in a PID namespace other than the host's. */
gboolean pm_in_container(void);
