/* What a download says of the question that it answers, in its name and its content. */
#pragma once

#include "profile/selector.h"
#include "render/format.h"

typedef struct {
    const char *source[PM_SIDES]; /* as the user gave them; the second is NULL but in a diff */
    PmTimeRange range;            /* it has an end */
} PmCaption;

/* Such as "From 2026-03-01T14:00:00Z to 2026-03-02T14:00:00Z". */
char *pm_caption_period(const PmCaption *caption);

/* It starts with `kind`, has no ending, and is safe in a header, a shell and any file system. */
char *pm_caption_file_stem(const PmCaption *caption, const char *kind);

/*
 * Adds it to a finished file of text, JSON or pprof. Pictures and speedscope take it with their
 * title, and the other formats have no place for it.
 */
void pm_caption_insert(const PmCaption *caption, PmFormat format, GString *file);
