#include "cli/profile_output.h"

#include "codec/answers.h"
#include "codec/folded.h"
#include "codec/pprof.h"
#include "codec/pt_pmp.h"
#include "codec/speedscope.h"
#include "render/profile_text.h"

void pm_output_append_profile(GString *out, PmFormat format, const PmPicture *picture, guint top)
{
    const PmProfile *profile = picture->profile;
    switch (format) {
    case PM_FORMAT_JSON: {
        g_autoptr(json_t) document = pm_profile_encode(profile);
        json_object_set_new(document, "functions", pm_functions_encode(profile));
        pm_json_append_line(out, document);
        g_string_append_c(out, '\n');
        break;
    }
    case PM_FORMAT_FOLDED:
        pm_folded_write(out, profile, picture->inverted);
        break;
    case PM_FORMAT_SVG:
        pm_picture_write_svg(out, picture);
        break;
    case PM_FORMAT_HTML:
        pm_picture_write_html(out, picture);
        break;
    case PM_FORMAT_PPROF:
        pm_pprof_write(out, profile);
        break;
    case PM_FORMAT_SPEEDSCOPE:
        pm_speedscope_write(out, profile, picture->title);
        break;
    case PM_FORMAT_PT_PMP:
        pm_pt_pmp_write(out, profile);
        break;
    default:
        pm_profile_write_text(out, profile, top);
    }
}
