/* The table of functions, lines and frame sizes that every Go program has, stripped or not. */
#pragma once

#include "symbols/source.h"

typedef struct PmGoTable PmGoTable;

/* Reads the tables of Go 1.18 and later. NULL if there is none. The file must outlive it. */
PmGoTable *pm_go_table_open(const PmElfFile *file);

typedef struct {
    const char *name;
    guint64 start;
    int frame_bytes; /* below the return address; negative if unknown */
    const char *file;
    int line;
} PmGoFunction;

gboolean pm_go_table_lookup(const PmGoTable *table, guint64 address, PmGoFunction *function);

/* The name and start of a function by its place in the table; NULL past the last. */
const char *pm_go_table_function(const PmGoTable *table, guint64 index, guint64 *start);

/* What an unwinder must know of a function of Go's runtime. */
typedef enum {
    PM_GO_ORDINARY,
    PM_GO_ROOT,        /* a goroutine's or a thread's stack begins with it */
    PM_GO_INJECTED,    /* a signal handler fakes a call of it, from any instruction */
    PM_GO_SCHEDULER,   /* it takes the thread from one goroutine to the next */
    PM_GO_SWITCH_MARK, /* it stands in a goroutine's stack for a switch to the system stack */
    /* The rest move the stack pointer in ways that the table does not tell. */
    PM_GO_MCALL,
    PM_GO_MORESTACK,
    PM_GO_SYSTEMSTACK,
    PM_GO_CGOCALL,
    PM_GO_VDSO_CALL,
    PM_GO_FIRST_SWITCH = PM_GO_MCALL,
} PmGoRole;

PmGoRole pm_go_role(const char *name);
