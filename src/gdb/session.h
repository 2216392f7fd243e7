/* One run of GDB in batch mode. Its script names descriptors only, never text from a target. */
#pragma once

#include "base/child.h"
#include "symbols/space.h"

typedef struct {
    char *program;       /* a path, or a name to look for in PATH */
    gboolean is_targets; /* it is in the target's root, and runs in the target's container */
    gint64 time_limit;
    guint64 memory_limit; /* the headroom can lower it */
    gint64 pause_limit;   /* for a live attach */
} PmGdbSettings;

/* Returns GDB's absolute path. Fails with PM_ERROR_NOT_FOUND. */
char *pm_gdb_locate(const PmGdbSettings *settings, GError **error);

typedef struct PmGdbSession PmGdbSession;

/* The script begins with scripts/gdb/setup.gdb. */
PmGdbSession *pm_gdb_session_create(const PmGdbSettings *settings, const PmProcess *target);
void pm_gdb_session_destroy(PmGdbSession *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmGdbSession, pm_gdb_session_destroy)

void pm_gdb_session_add(PmGdbSession *session, const char *format, ...) G_GNUC_PRINTF(2, 3);
void pm_gdb_session_add_backtrace(PmGdbSession *session);

/* Gives GDB a file, and returns the name by which the script can refer to it. */
char *pm_gdb_session_pass_file(PmGdbSession *session, const PmElfFile *file);

/* Likewise, for a file of pmprof's own making. Takes `fd`. */
char *pm_gdb_session_pass_descriptor(PmGdbSession *session, int fd);

/* GDB finds nothing in a file without sections, such as an image from memory. */
gboolean pm_gdb_can_load(const PmElfFile *file);

/* Loads a file's symbols and unwind tables, unless that was done already. */
void pm_gdb_session_load(PmGdbSession *session, const PmElfFile *file, guint64 bias);

/* Takes the descriptor of a core. */
void pm_gdb_session_load_core(PmGdbSession *session, int core);

/* Runs GDB with no privileges, and returns what it printed. It is killed if memory runs short. */
GString *pm_gdb_session_run(PmGdbSession *session, GError **error);

/* Runs GDB with the right to trace, and with `hooks`' watch. The caller judges the result. */
gboolean pm_gdb_session_run_live(PmGdbSession *session, const PmChildSpec *hooks,
                                 PmChildResult *result, GError **error);

/* Fails, saying what became of GDB, unless it ran the script to its end. */
gboolean pm_gdb_check_result(const PmGdbSettings *settings, const PmChildResult *result,
                             GError **error);
