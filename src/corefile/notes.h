/* What a core file's notes say of the process, its threads and its mapped files. */
#pragma once

#include "corefile/segments.h"
#include "memory/memory_snapshot.h"
#include "profile/capture.h"

typedef struct {
    PmRange range;
    guint64 offset;
    const char *path; /* in the core's bytes */
} PmFileNote;

/* What the notes lack is 0. */
typedef struct {
    int pid;
    uid_t uid;
    gid_t gid;
    char name[sizeof((PmStat){0}.name)];
    guint64 entry_point, vdso, page_size;
    guint64 in_stack; /* AT_RANDOM, which is near the top of the first thread's stack */
    PmSignal signal;
    GArray *files; /* PmFileNote, sorted */
} PmCoreNotes;

/* `notes` must be zeroed. The threads (PmFrozenThread) are appended, without names. */
gboolean pm_core_notes_read(const PmCoreSegments *core, PmCoreNotes *notes, GArray *threads,
                            GError **error);
void pm_core_notes_deinit(PmCoreNotes *notes);
