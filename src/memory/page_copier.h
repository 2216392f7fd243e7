/* A copy of a live process's data that can be brought up to date, the second time quickly. */
#pragma once

#include "memory/memory_snapshot.h"
#include "proc/process.h"

typedef struct PmMirror PmMirror;

/* It keeps the replica's maps, areas and used parts. Both arguments must outlive it. */
PmMirror *pm_mirror_open(const PmProcess *process, PmReplica *replica, GError **error);
void pm_mirror_close(PmMirror *mirror);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmMirror, pm_mirror_close)

/* Finds the pages that the process has touched. It fails with PM_ERROR_LIMIT at the deadline. */
gboolean pm_mirror_survey(PmMirror *mirror, gint64 deadline, GError **error);

/* Of the pages that the last survey found. */
guint64 pm_mirror_bytes(const PmMirror *mirror);

/* How long copying them will take at the least, judged from a few. */
gint64 pm_mirror_guess_time(PmMirror *mirror);

/* Copies them. `step` names the progress, or is NULL to show none, as a terminal can block. */
gboolean pm_mirror_copy(PmMirror *mirror, const char *step, gint64 deadline, GError **error);

/* Clears what is left of pages that an earlier copy had and the last one has not. */
void pm_mirror_tidy(const PmMirror *mirror);
