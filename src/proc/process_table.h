/* The processes that /proc shows. */
#pragma once

#include "proc/stat.h"

typedef struct {
    int pid;
    PmStat stat;
} PmTableEntry;

typedef struct {
    GPtrArray *entries; /* PmTableEntry, by PID; no kernel threads, and none that has exited */
    GHashTable *by_pid;
} PmTable;

PmTable *pm_table_read(void);
void pm_table_destroy(PmTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmTable, pm_table_destroy)

const PmTableEntry *pm_table_find(const PmTable *table, int pid);

/* Whether the process is `ancestor` or descends from it. */
gboolean pm_table_descends(const PmTable *table, const PmTableEntry *entry, int ancestor);

/* Whether the process's name, executable or first argument is `name`, directories aside. */
gboolean pm_table_entry_is_named(const PmTableEntry *entry, const char *name);

/* Whether the process is a pmprof that samples, or a GDB that one started. */
gboolean pm_table_is_profiler(const PmTable *table, const PmTableEntry *entry);
