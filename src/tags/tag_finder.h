/* Finds the variables that hold a process's experiments: pmprof.h's tag, and those named. */
#pragma once

#include "proc/variable_value.h"
#include "symbols/space.h"
#include "tags/tag_reader.h"

typedef struct PmTagFinder PmTagFinder;

/* `options` are valid arguments of --experiment-var, or NULL. The space must outlive the finder. */
PmTagFinder *pm_tag_finder_create(PmSpace *space, char **options);
void pm_tag_finder_destroy(PmTagFinder *finder);

/*
 * PmTagVariable, for the space as it is now; they belong to the finder. Each binary is searched
 * once. What is asked for and cannot be found is logged.
 */
const GArray *pm_tag_finder_update(PmTagFinder *finder);

/* Each PmMarks.requests_pointer (guint64) that the last update found. */
const GArray *pm_tag_finder_requests_pointers(const PmTagFinder *finder);

#define PM_VARIABLE_TYPES "int, uint, chars, pointer or string"

enum { PM_MAX_VARIABLE_OPTIONS = 32 };

/* Of --experiment-var SYMBOL[:TYPE], returns the symbol. With no type, `*kind` is unknown. */
char *pm_variable_option_parse(const char *text, PmValueKind *kind, GError **error);
