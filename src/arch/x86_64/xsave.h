/* The XSAVE area, which holds the vector registers. */
#pragma once

#include "arch/arch.h"

/*
 * ptrace gives the area at its largest. In a signal frame it must be labelled, and no larger than
 * the kernel's for this thread, which has AMX's tiles only once the thread has used them. Otherwise
 * the kernel silently drops all but the SSE registers. It writes 4 bytes past `full_size`.
 */
void pm_xsave_label_for_signal_frame(guint8 *area, gsize full_size);
