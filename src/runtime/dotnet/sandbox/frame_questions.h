/* Questions about managed code. */
#pragma once

#include "dac/question.h"

extern const PmDacQuestion pm_dac_frame_questions[];
