/* Puts what a reader accepted to use, so that a wrong result shows as well as a crash. */
#pragma once

#include "fuzz.h"
#include "profile/memory_history.h"
#include "profile/profile.h"

/* `size` is the input's, for fuzz_takes. The profile must have a sample. */
void fuzz_use_profile(const PmProfile *profile, PmPool *pool, size_t size);
void fuzz_use_history(const PmHistory *history, size_t size);

/* Reads the input as the commands read a file, and uses the result. */
void fuzz_import(const uint8_t *data, size_t size);
