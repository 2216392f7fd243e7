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

/* What `source` selects within the question's time. NULL selects all. */
PmSelector *pm_question_selector(const PmQuestion *question, const char *source, GError **error);

/* NULL if it is absent. */
static inline const char *pm_web_argument(const PmRequest *request, const char *name)
{
    return g_hash_table_lookup(request->arguments, name);
}
