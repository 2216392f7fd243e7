/* Running a program from a target's file system, with no more privilege than the target has. */
#pragma once

#include "base/privilege.h"
#include "proc/process.h"

typedef struct PmNamespaces PmNamespaces;

/* With `keeps_ptrace`, the program also gets CAP_SYS_PTRACE, in the target's user namespace. */
PmNamespaces *pm_namespaces_open(const PmProcess *process, gboolean keeps_ptrace, GError **error);
void pm_namespaces_close(PmNamespaces *namespaces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmNamespaces, pm_namespaces_close)

/*
 * For a child that is about to exec: enters all of the target's namespaces and its root, as its
 * user. It returns in a new process, for which the caller stays behind to wait. FALSE sets errno.
 */
gboolean pm_namespaces_enter(void *namespaces);

/* Finds `program` in the target's root, by its path or in the target's PATH; or NULL. */
char *pm_namespaces_find_program(const PmProcess *process, const char *program);
