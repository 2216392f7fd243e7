/* Turns rows back into captures, for the length of one transaction. */
#pragma once

#include "profile/profile.h"
#include "store/sqlite/store.h"

#include <sqlite3.h>

typedef struct PmLoader PmLoader;

/* It loads the samples that are in all of a set of `experiments`, and the stacks of one `type`. */
PmLoader *pm_loader_create(PmStore *store, PmPool *pool, const char *experiments, PmType type);
void pm_loader_destroy(PmLoader *loader);

/* As PmQuery's `ignores_lines`. Call it before anything is loaded. */
void pm_loader_ignore_lines(PmLoader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmLoader, pm_loader_destroy)

/* By row ID. The process holds until pm_loader_forget_processes, or as long as a capture has it. */
const char *pm_loader_wanted_set(PmLoader *loader, gint64 set); /* else NULL */
const PmOrigin *pm_loader_process(PmLoader *loader, gint64 process);
void pm_loader_forget_processes(PmLoader *loader);

/* What a query must select for pm_loader_capture, from `captures c` and PM_JOIN_HEAPS. */
#define PM_CAPTURE_COLUMNS                                                                         \
    "c.id, c.process, c.time_us, c.engine, c.pause_us, c.period_us, c.weight, c.instants,"         \
    " c.has_waits, h.allocator,"                                                                   \
    " h.rss_bytes, h.anonymous_bytes, h.swap_bytes, h.arenas, h.system_bytes, h.mmapped_bytes,"    \
    " h.in_use_bytes, h.free_bytes, m.managed_bytes, m.gen0_bytes, m.gen1_bytes, m.gen2_bytes,"    \
    " m.large_object_bytes, m.pinned_object_bytes"
#define PM_JOIN_HEAPS                                                                              \
    " LEFT JOIN heaps h ON h.capture = c.id LEFT JOIN managed_heaps m ON m.capture = c.id"

/*
 * The capture of the query's present row, with its threads unless the type is PM_TYPE_HEAP. Never
 * NULL: a row that is missing or cannot be read is reported as damage (see db.h).
 */
PmCapture *pm_loader_capture(PmLoader *loader, sqlite3_stmt *query);

/* Gives that capture its dump, if it has one. */
void pm_loader_add_dump(PmLoader *loader, sqlite3_stmt *query, PmCapture *capture);

/* Likewise its samples of locks. */
void pm_loader_add_waits(PmLoader *loader, sqlite3_stmt *query, PmCapture *capture);
