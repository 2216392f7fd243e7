#include "render/format.h"

#include "formats/folded.h"
#include "formats/pprof.h"
#include "formats/speedscope.h"
#include "profile/functions.h"
#include "protocol/answers.h"
#include "render/diff_json.h"
#include "render/text/diff.h"
#include "render/text/profile.h"
#include "render/web/page.h"
#include "render/web/picture_data.h"
#include "render/web/static_svg.h"

#include <string.h>

const char *const pm_format_names[PM_FORMAT_COUNT] = {
    NULL, "text", "json", "folded", "svg", "html", "pprof", "speedscope", "pt-pmp", "heaptrack"};

/* The first that matches counts, and a format's first is its usual one. */
static const struct {
    const char *text;
    PmFormat format;
} endings[] = {
    {".speedscope.json", PM_FORMAT_SPEEDSCOPE},
    {".speedscope", PM_FORMAT_SPEEDSCOPE},
    {".txt", PM_FORMAT_TEXT},
    {".text", PM_FORMAT_TEXT},
    {".json", PM_FORMAT_JSON},
    {".folded", PM_FORMAT_FOLDED},
    {".collapsed", PM_FORMAT_FOLDED},
    {".svg", PM_FORMAT_SVG},
    {".html", PM_FORMAT_HTML},
    {".htm", PM_FORMAT_HTML},
    {".pb.gz", PM_FORMAT_PPROF},
    {".pprof", PM_FORMAT_PPROF},
    {".pprof.gz", PM_FORMAT_PPROF},
    {".prof", PM_FORMAT_PPROF},
    {".pb", PM_FORMAT_PPROF},
    {".pt-pmp", PM_FORMAT_PT_PMP},
    {".pmp", PM_FORMAT_PT_PMP},
    {".heaptrack", PM_FORMAT_HEAPTRACK},
};

const char *pm_format_ending(PmFormat format)
{
    gsize i = 0;
    while (endings[i].format != format)
        i++;
    return endings[i].text;
}

PmFormat pm_format_of_name(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(lower, endings[i].text))
            return endings[i].format;
    return strchr(name, '.') ? PM_FORMAT_UNSET : PM_FORMAT_TEXT;
}

static void write_svg(GString *out, const PmPicture *picture)
{
    g_autoptr(GString) static_svg = g_string_new(NULL);
    guint height = pm_static_svg_write(static_svg, picture);
    g_autoptr(json_t) data = pm_picture_to_json(picture, FALSE);
    pm_page_write_svg(out, PM_STATIC_SVG_WIDTH, height, static_svg->str, data);
}

/* A page with the flame graph, the functions' table, and each function's callers and callees. */
static void write_html(GString *out, const PmPicture *picture)
{
    g_autoptr(json_t) data = pm_picture_to_json(picture, TRUE);
    pm_page_write_html(out, PM_WEB_PICTURE, picture->title, data);
}

static void write_picture(GString *out, PmFormat format, const PmPicture *picture, guint top)
{
    const PmProfile *profile = picture->profile;
    switch (format) {
    case PM_FORMAT_FOLDED:
        pm_folded_write(out, profile, picture->inverted);
        break;
    case PM_FORMAT_SVG:
        write_svg(out, picture);
        break;
    case PM_FORMAT_HTML:
        write_html(out, picture);
        break;
    case PM_FORMAT_PPROF:
        pm_pprof_write(out, profile, NULL);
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

void pm_format_write_profile(GString *out, PmFormat format, const PmPicture *picture, guint top)
{
    g_autoptr(PmPool) pool = pm_pool_create();
    g_autoptr(PmProfile) apart = pm_profile_with_builds_apart(picture->profile, pool);
    PmPicture shown = *picture;
    shown.profile = apart ?: picture->profile;
    if (format != PM_FORMAT_JSON) {
        write_picture(out, format, &shown, top);
        return;
    }
    pm_profile_write_json(out, picture->profile, pm_functions_encode(shown.profile), FALSE);
    g_string_append_c(out, '\n');
}

void pm_format_write_grouped(GString *out, PmFormat format, const PmPicture *picture,
                             PmGrouping grouping, guint top)
{
    if (format != PM_FORMAT_TEXT || (!grouping && !picture->inverted))
        pm_format_write_profile(out, format, picture, top);
    else if (!picture->inverted && pm_grouping_spans_processes(grouping))
        pm_profile_write_groups(out, picture->profile, grouping, top);
    else
        pm_profile_write_tree(out, picture->profile, picture->inverted);
}

void pm_format_write_diff(GString *out, PmFormat format, const PmPicture *picture, guint top)
{
    if (format == PM_FORMAT_JSON) {
        g_autoptr(json_t) document = pm_diff_to_json(picture->diff);
        pm_json_append_pretty(out, document);
    } else if (format == PM_FORMAT_TEXT) {
        pm_diff_write_text(out, picture->diff, top);
    } else {
        write_picture(out, format, picture, top);
    }
}
