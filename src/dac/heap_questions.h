/* Questions about the managed heap. */
#pragma once

#include "dac/question.h"

extern const PmDacQuestion pm_dac_heap_questions[];
