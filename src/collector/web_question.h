/* The arguments of the routes under /v1/view. They mean what the commands' options do. */
#pragma once

#include "collector/route.h"
#include "render/format.h"

typedef struct {
    PmQuery query;
    PmFormat format; /* PM_FORMAT_UNSET asks for what the page draws */
    PmNormalization normalization;
    gboolean inverted;
    guint top; /* 0 if it was not given */
} PmQuestion;

/* `formats` are those that the route can write. */
gboolean pm_question_parse(const PmRequest *request, guint formats, PmQuestion *question,
                           GError **error);
