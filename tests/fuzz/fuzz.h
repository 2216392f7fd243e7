/* What every harness includes. README.md says how to add one. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The harness. It returns 0, and aborts on a wrong result. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A copy of the input that may be changed, and has a NUL after it. */
GString *fuzz_string(const uint8_t *data, size_t size);

/* The path of a file in memory that holds these bytes until the next call. */
const char *fuzz_file(const void *data, size_t size);

/*
 * Whether to take step number `step` of `steps` that are too slow to take for every input. The
 * fuzzer takes one of them, by the input's size; a replay takes all.
 */
gboolean fuzz_takes(size_t size, guint step, guint steps);

/* libFuzzer's own. It is NULL in a replay. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* A harness may define this, to change inputs in its own way. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* One such way, for JSON: mostly changes a value, and leaves the syntax whole. */
size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t max_size, unsigned seed);
