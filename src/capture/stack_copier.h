/* Decides how much of a stack is live, and copies it into a buffer that is ready beforehand. */
#pragma once

#include "capture/thread.h"
#include "proc/maps.h"
#include "proc/process.h"

/* The most that is copied of one stack. */
enum { PM_MAX_STACK_BYTES = 16 << 20 };

enum { PM_COPIED_REGIONS = PM_REGION_OTHER + 1 };

/* Set the first three fields. */
typedef struct {
    const PmProcess *process;
    const PmMaps *maps;
    PmThread *thread;
    PmRegion staged[PM_COPIED_REGIONS];
} PmStackCopier;

/* Takes the buffer's page faults now, so that they do not fall into a stop. */
void pm_stack_copier_warm_up(void);

/* About how much a copy from `sp` will take. */
gsize pm_stack_copier_size(const PmStackCopier *copier, guint64 sp, guint64 thread_pointer);

/* Safe while the thread is stopped. `thread_pointer` is 0 if it is not known. */
void pm_stack_copier_stage(PmStackCopier *copier, guint64 sp, guint64 thread_pointer);

/* Gives the staged bytes to the thread. */
void pm_stack_copier_commit(const PmStackCopier *copier);

/* Makes later copies of the thread hold `address`. FALSE if that is no stack, or too far. */
gboolean pm_stack_copier_extend(const PmMaps *maps, PmThread *thread, guint64 address);
