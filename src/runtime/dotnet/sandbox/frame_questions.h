/* Questions about managed code. */
#pragma once

#include "runtime/dotnet/sandbox/question.h"

extern const PmDacQuestion pm_dotnet_dac_frame_questions[];
