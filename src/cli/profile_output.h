/* A profile in any of the output formats: see render/format.h. */
#pragma once

#include "cli/output.h"
