/* Captures made up for tests. */
#pragma once

#include "profile/capture.h"

/* `functions` are parted by '|', leaf first. */
const PmStack *stack_of(PmPool *pool, const char *functions, gboolean complete);

/* Seeded, with awkward text. The list holds PmCapture. */
GPtrArray *random_captures(PmPool *pool, guint32 seed, guint count);
