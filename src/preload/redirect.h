/*
 * Catches calls that exporting a function would miss, or should not be caught that way.
 *
 * A library that is opened with RTLD_DEEPBIND finds the C library's `free` before a preloaded one.
 * And programs test for `mallocx` to learn whether they run on jemalloc, so it must not be defined
 * where it was not. For both, the allocator's own symbol is made to point to the wrapper.
 */
#pragma once

#include "preload/objects.h"

/* If `allocator` defines `name`, later lookups find `wrapper`. `original` may be NULL. */
void pm_redirect(const PmObject *allocator, const char *name, void *wrapper, void **original);

/* Follows the calls of pm_redirect: updates the references that other objects have bound already.
 */
void pm_redirect_bound_references(const PmObject *allocator);
