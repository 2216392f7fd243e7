/* A function's lines with their shares, beside the source where that is at hand. */
#pragma once

#include "profile/lines.h"
#include "render/text/source_files.h"

/* Those of PmFunctionLines, as LinesData in share/web/types.d.ts. `files` may be NULL. */
json_t *pm_lines_to_json(const PmFunctionLines *function, PmSourceFiles *files);

/* `function` is a whole name. */
void pm_lines_write_text(GString *out, const PmProfile *profile, const char *function,
                         PmSourceFiles *files);
void pm_lines_write_json(GString *out, const PmProfile *profile, const char *function,
                         PmSourceFiles *files);
