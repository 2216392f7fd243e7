/* Reads the variables that say which experiments a thread is in, along with its stack. */
#pragma once

#include "capture/thread.h"
#include "capture/tls.h"
#include "proc/variable_value.h"

enum { PM_MAX_TAG_VARIABLES = 64 };

typedef struct {
    const char *name; /* for messages; it must outlive the reader */
    PmValueType type;
    PmPlace place;
} PmTagVariable;

typedef struct PmTagReader PmTagReader;

PmTagReader *pm_tag_reader_create(const PmProcess *process);
void pm_tag_reader_destroy(PmTagReader *reader);

/* Copies the variables (PmTagVariable). Returns whether they differ from the last ones. */
gboolean pm_tag_reader_set(PmTagReader *reader, const GArray *variables);
gboolean pm_tag_reader_is_empty(const PmTagReader *reader);

/* Reads the globals for the threads that will turn out not to have run. */
void pm_tag_reader_begin_pass(PmTagReader *reader, const PmMaps *maps);

/* Safe while the thread is stopped. */
void pm_tag_reader_stage(PmTagReader *reader, guint64 thread_pointer);

/* For a thread at rest, whose stack pointer has been read. */
void pm_tag_reader_stage_resting(PmTagReader *reader, PmThread *thread);

/* Gives the staged values to the thread. Junk is logged and left out. */
void pm_tag_reader_commit(const PmTagReader *reader, PmThread *thread);

/* For a thread that has not run: it keeps its thread-locals, and gets the pass's globals. */
void pm_tag_reader_renew(const PmTagReader *reader, PmThread *thread);
