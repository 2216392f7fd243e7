#pragma once

#include "profile/capture.h"

/* Appends a row of the table `captures`, and puts the stacks that it uses in `stacks`, by ID. */
void pm_ch_put_capture(GString *out, const PmCapture *capture, GHashTable *stacks);
