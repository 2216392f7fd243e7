/* The processes that /proc shows. */
#pragma once

#include "proc/stat.h"

typedef struct {
    int pid;
    PmStat stat;
} PmProcessEntry;

typedef struct {
    GPtrArray *entries; /* PmProcessEntry, by PID; no kernel threads, and none that has exited */
    GHashTable *by_pid;
} PmProcessTable;

PmProcessTable *pm_process_table_read(void);
void pm_process_table_destroy(PmProcessTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmProcessTable, pm_process_table_destroy)

/* Whether the process is `ancestor` or descends from it. */
gboolean pm_process_table_descends(const PmProcessTable *table, const PmProcessEntry *entry,
                                   int ancestor);

/* Whether the process's name, executable or first argument is `name`, directories aside. */
gboolean pm_process_table_entry_is_named(const PmProcessEntry *entry, const char *name);

/* Whether the process is a pmprof that samples, or a GDB that one started. */
gboolean pm_process_table_is_profiler(const PmProcessTable *table, const PmProcessEntry *entry);
