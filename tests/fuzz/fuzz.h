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
