#pragma once

#include "profile/profile.h"

/* Identical stacks grouped, the most common first; then the heap figures and the pause. */
void pm_capture_write_text(GString *out, const PmCapture *capture, PmType type);
