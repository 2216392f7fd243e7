/* Reads a saved profile or backtrace, in whichever of the known formats it is. */
#pragma once

#include "base/json.h"
#include "profile/selector.h"

/* The most bytes of a file, packed or unpacked. */
enum { PM_MAX_IMPORT = 1 << 30 };

/*
 * The profile has at least one sample, or has left some out. Its type is the query's if the file
 * gives threads' states, else what the file holds. A file with only counts has no captures and no
 * sample clusters. A grouping or a time range that the file cannot serve is an error.
 * `content` may be changed, but never grows. Errors do not name the file.
 * A result of `pmprof-heap types` is an error, or with `types` gives NULL and sets `*types`.
 */
PmProfile *pm_import(GString *content, const PmQuery *query, PmPool *pool, json_t **types,
                     GError **error);
