/* A copy of a live process's data that can be brought up to date, the second time quickly. */
#pragma once

#include "memory/memory_snapshot.h"
#include "proc/process.h"

typedef struct PmPageCopier PmPageCopier;

/* It keeps the memory snapshot's maps, areas and used parts. Both arguments must outlive it. */
PmPageCopier *pm_page_copier_open(const PmProcess *process, PmMemorySnapshot *snapshot,
                                  GError **error);
void pm_page_copier_close(PmPageCopier *copier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmPageCopier, pm_page_copier_close)

/* Whether later scans take shared memory too. At first they do not. */
void pm_page_copier_include_shared(PmPageCopier *copier, gboolean is_included);

/* Finds the pages that the process has touched. It fails with PM_ERROR_LIMIT at the deadline. */
gboolean pm_page_copier_scan(PmPageCopier *copier, gint64 deadline, GError **error);

/* Of the pages that the last scan found. */
guint64 pm_page_copier_bytes(const PmPageCopier *copier);

/* How long copying them will take at the least, judged from a few. */
gint64 pm_page_copier_guess_time(PmPageCopier *copier);

/* Copies them. `step` names the progress, or is NULL to show none, as a terminal can block. */
gboolean pm_page_copier_copy(PmPageCopier *copier, const char *step, gint64 deadline,
                             GError **error);

/* Clears what is left of pages that an earlier copy had and the last one has not. */
void pm_page_copier_tidy(const PmPageCopier *copier);
