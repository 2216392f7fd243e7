/*
 * Copies the pages of a process into its core. Memory is several times faster than a file, so they
 * go to a buffer during the stop, and to the file afterwards. What the buffer has no room for goes
 * straight to the file.
 */
#pragma once

#include "corefile/page_selection.h"

typedef struct PmPageWriter PmPageWriter;

/*
 * The buffer is for about `bytes`, as far as memory is free, and takes its page faults now. The
 * process and `core`, a descriptor, must outlive the result.
 */
PmPageWriter *pm_page_writer_open(const PmProcess *process, int core, guint64 bytes,
                                  GError **error);
void pm_page_writer_close(PmPageWriter *copier);

/* How long the copy of `runs` (PmCoreRun) will take. It fills the buffer to find that out. */
gint64 pm_page_writer_estimate(PmPageWriter *copier, const GArray *runs);

/* The part for the stop. The core must be empty. It fails with PM_ERROR_LIMIT at the deadline. */
gboolean pm_page_writer_copy(PmPageWriter *copier, const GArray *runs, gint64 deadline,
                             GError **error);

/* Writes out the buffer, given the same runs. Zeros become holes. */
gboolean pm_page_writer_flush(const PmPageWriter *copier, const GArray *runs, GError **error);
