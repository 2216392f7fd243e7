/* Reads the variables that say which experiments a thread is in, along with its stack. */
#pragma once

#include "capture/stager.h"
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

/*
 * Gives each thread its experiments. Junk is logged and left out. A thread that has not run keeps
 * its thread-locals, and gets the globals as they were at the start of the pass.
 */
PmStager *pm_tag_reader_stager(PmTagReader *reader);
