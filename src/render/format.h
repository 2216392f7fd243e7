/* The output formats, and a profile or a diff in any of them. */
#pragma once

#include "render/web/picture.h"

typedef enum {
    PM_FORMAT_UNSET,
    PM_FORMAT_TEXT,
    PM_FORMAT_JSON,
    PM_FORMAT_FOLDED,
    PM_FORMAT_SVG,
    PM_FORMAT_HTML,
    PM_FORMAT_PPROF,
    PM_FORMAT_SPEEDSCOPE,
    PM_FORMAT_PT_PMP,
    PM_FORMAT_HEAPTRACK,
    PM_FORMAT_COUNT,
} PmFormat;

#define PM_FORMAT_BIT(format) (1U << (format))
#define PM_PROFILE_FORMATS (PM_FORMAT_BIT(PM_FORMAT_PT_PMP + 1) - PM_FORMAT_BIT(PM_FORMAT_TEXT))
#define PM_DRAWN_FORMATS (PM_FORMAT_BIT(PM_FORMAT_SVG) | PM_FORMAT_BIT(PM_FORMAT_HTML))
#define PM_PLAIN_FORMATS (PM_FORMAT_BIT(PM_FORMAT_TEXT) | PM_FORMAT_BIT(PM_FORMAT_JSON))
#define PM_DIFF_FORMATS (PM_PLAIN_FORMATS | PM_DRAWN_FORMATS)
#define PM_HISTORY_FORMATS (PM_PLAIN_FORMATS | PM_FORMAT_BIT(PM_FORMAT_HTML))
#define PM_INVERTED_FORMATS                                                                        \
    (PM_FORMAT_BIT(PM_FORMAT_TEXT) | PM_FORMAT_BIT(PM_FORMAT_FOLDED) | PM_DRAWN_FORMATS)

/* NULL for PM_FORMAT_UNSET. */
extern const char *const pm_format_names[PM_FORMAT_COUNT];

/* The ending of a file's name that implies the format, with its dot. */
const char *pm_format_ending(PmFormat format);

/* Text for a name with no ending, and PM_FORMAT_UNSET for an ending that is not known. */
PmFormat pm_format_of_name(const char *path);

enum { PM_USUAL_DIFF_TOP = 20 };

/* `top` is how many functions the text shows. */
void pm_format_write_profile(GString *out, PmFormat format, const PmPicture *picture, guint top);
void pm_format_write_diff(GString *out, PmFormat format, const PmPicture *picture, guint top);

/* As pm_format_write_profile, but text that is grouped or inverted is a list of groups or a tree.
 */
void pm_format_write_grouped(GString *out, PmFormat format, const PmPicture *picture,
                             PmGrouping grouping, guint top);
