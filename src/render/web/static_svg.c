#include "render/web/static_svg.h"

#include "base/text.h"
#include "base/units.h"
#include "render/text/verdict.h"

#include <math.h>

enum { MARGIN = 16, ROW = 20, LINE = 19, PADDING = 4, LEAST_LETTERS = 3, TONES = 8 };
enum { MOST_FRAMES = 4000, MOST_ROWS = 150 };
enum { TITLE_LETTERS = 100, LINE_LETTERS = 145, BOLD_LETTERS = 130, TOOLTIP_LETTERS = 500 };
#define LETTER_WIDTH 7.25 /* of a monospace font at 12 pixels */
#define LEAST_WIDTH 0.3
#define LARGE_RATIO 1.5 /* as in share/web/painter.js */

typedef struct {
    const PmNode *node;
    double x, width;
} Frame;

typedef struct {
    GString *out;
    const PmPicture *picture;
    GHashTable *changes; /* NULL unless it is a diff */
    guint y;             /* where what has been drawn ends */
} Canvas;

static void append_text(GString *out, const char *text, glong most_letters)
{
    g_autofree char *inert = pm_text_inert(text);
    gboolean fits = g_utf8_strlen(inert, -1) <= most_letters;
    if (!fits)
        *g_utf8_offset_to_pointer(inert, most_letters - 1) = '\0';
    g_autofree char *escaped = g_markup_escape_text(inert, -1);
    g_string_append_printf(out, "%s%s", escaped, fits ? "" : "…");
}

static void write_line(Canvas *canvas, const char *class, const char *text)
{
    canvas->y += LINE;
    g_string_append_printf(canvas->out, "<text class=\"%s\" x=\"%d\" y=\"%u\">", class, MARGIN,
                           canvas->y);
    append_text(canvas->out, text, LINE_LETTERS);
    g_string_append(canvas->out, "</text>\n");
}

/* A long name must not push a sentence's figures off the picture, so it takes more lines. */
static void write_wrapped(Canvas *canvas, const char *class, const char *text, glong letters)
{
    const char *rest = text;
    while (g_utf8_strlen(rest, -1) > letters) {
        const char *end = g_utf8_offset_to_pointer(rest, letters);
        const char *space = g_strrstr_len(rest, end - rest, " ");
        g_autofree char *start = g_strndup(rest, (space ? space : end) - rest);
        write_line(canvas, class, start);
        rest = space ? space + 1 : end;
    }
    write_line(canvas, class, rest);
}

/* Of a sentence that starts with a very long name, the middle is left out. */
static void write_sentence(Canvas *canvas, const char *class, const char *text)
{
    const glong kept = 3 * LINE_LETTERS / 2;
    g_autofree char *inert = pm_text_inert(text);
    glong length = g_utf8_strlen(inert, -1);
    g_autofree char *start = g_utf8_substring(inert, 0, MIN(length, kept));
    g_autofree char *shown =
        length > 2 * kept
            ? g_strconcat(start, "…", g_utf8_offset_to_pointer(inert, length - kept), NULL)
            : g_strdup(inert);
    write_wrapped(canvas, class, shown, LINE_LETTERS);
}

static void write_verdict(Canvas *canvas, const PmDiff *diff)
{
    g_autofree char *verdict = pm_diff_verdict(diff);
    g_auto(GStrv) lines = g_strsplit(verdict, "\n", -1);
    guint opening = pm_diff_verdict_opening(diff);
    g_string_append(canvas->out, "<g font-weight=\"bold\">\n");
    for (guint i = 0; i < opening; i++)
        write_wrapped(canvas, "pm-ink", lines[i], BOLD_LETTERS);
    g_string_append(canvas->out, "</g>\n");
    for (guint i = opening; lines[i]; i++)
        write_sentence(canvas, "pm-ink", lines[i]);
}

static void write_comparison(Canvas *canvas, const PmDiff *diff)
{
    canvas->y += LINE / 2;
    write_verdict(canvas, diff);
    canvas->y += LINE / 2;
    for (int side = 0; side < PM_SIDES; side++) {
        g_autofree char *samples = pm_profile_describe(diff->profile[side]);
        g_autofree char *line =
            g_strdup_printf("%c = %s: %s", 'A' + side, diff->source[side], samples);
        write_sentence(canvas, "pm-faint", line);
    }
    for (guint i = 0; i < diff->warnings->len; i++)
        write_sentence(canvas, "pm-alert", diff->warnings->pdata[i]);
}

static void write_header(Canvas *canvas)
{
    const PmPicture *picture = canvas->picture;
    const PmDiff *diff = picture->diff;
    g_string_append_printf(canvas->out,
                           "<text class=\"pm-ink\" x=\"%d\" y=\"32\" font-size=\"18\" "
                           "font-weight=\"bold\">",
                           MARGIN);
    append_text(canvas->out, picture->title, TITLE_LETTERS);
    g_string_append(canvas->out, "</text>\n");
    canvas->y = 35;
    if (picture->period)
        write_line(canvas, "pm-faint", picture->period);
    g_autofree char *basis =
        diff ? g_strdup(pm_diff_legend(diff)) : pm_profile_describe(picture->profile);
    g_autofree char *kind = g_strdup_printf("%s%s · %s", pm_picture_kind(picture),
                                            picture->inverted ? ", inverted" : "", basis);
    write_sentence(canvas, "pm-faint", kind);
    if (diff)
        write_comparison(canvas, diff);
}

static void write_legend(Canvas *canvas)
{
    static const char *const keys[][2] = {
        {"pm-grew-much", "grew 1.5× or more"},     {"pm-grew", "grew"},
        {"pm-plain", "noise, or untested"},        {"pm-shrank", "shrank"},
        {"pm-shrank-much", "shrank 1.5× or more"}, {NULL, "Width is the mean of A and B."}};
    canvas->y += LINE + MARGIN / 2;
    glong x = MARGIN;
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i][0])
            g_string_append_printf(canvas->out,
                                   "<rect class=\"%s\" x=\"%ld\" y=\"%u\" width=\"12\" "
                                   "height=\"12\" rx=\"2\"/>",
                                   keys[i][0], x, canvas->y - 11);
        g_string_append_printf(canvas->out,
                               "<text class=\"pm-faint\" x=\"%ld\" y=\"%u\">%s</text>\n", x + 17,
                               canvas->y, keys[i][1]);
        x += 40 + 7 * g_utf8_strlen(keys[i][1], -1);
    }
}

static double value_of(const PmPicture *picture, const PmNode *node, int side)
{
    return node->value[side] * pm_picture_scale(picture, side);
}

static double weight_of(const PmPicture *picture, const PmNode *node)
{
    return value_of(picture, node, PM_SIDE_A) + value_of(picture, node, PM_SIDE_B);
}

static int compare_frames(const void *left, const void *right)
{
    const Frame *a = left, *b = right;
    return a->width != b->width ? PM_COMPARE(b->width, a->width)
                                : PM_COMPARE(a->node->depth, b->node->depth);
}

/* The widest frames. A parent sorts before its children, so none is left without its own. */
static GArray *lay_out(const PmPicture *picture, const PmNode *root)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(Frame));
    const double whole = PM_STATIC_SVG_WIDTH - 2 * MARGIN, all = weight_of(picture, root);
    g_array_append_val(frames, ((Frame){root, MARGIN, whole}));
    for (guint i = 0; i < frames->len; i++) {
        Frame parent = g_array_index(frames, Frame, i);
        const PmNode *child = parent.node->depth + 1 < MOST_ROWS ? parent.node->first_child : NULL;
        for (double x = parent.x; child; child = child->next_sibling) {
            Frame frame = {child, x, whole * (weight_of(picture, child) / all)};
            if (frame.width >= LEAST_WIDTH)
                g_array_append_val(frames, frame);
            x += frame.width;
        }
    }
    g_array_sort(frames, compare_frames);
    return g_array_set_size(frames, MIN(frames->len, MOST_FRAMES));
}

/* The same as the scripts choose: a function has one tone wherever it appears. */
static void append_class(const Canvas *canvas, const PmNode *node, const PmChange *change)
{
    if (change && change->significant) {
        double a = change->value[PM_SIDE_A], b = change->value[PM_SIDE_B];
        g_string_append_printf(canvas->out, "pm-%s%s", b > a ? "grew" : "shrank",
                               fmax(a, b) >= LARGE_RATIO * fmin(a, b) ? "-much" : "");
    } else if (canvas->changes || !node->name || node->name[0] == '[') {
        g_string_append(canvas->out, "pm-plain");
    } else {
        g_autofree char *name = pm_text_inert(node->name);
        guint hash = 0;
        for (const char *at = name; *at; at = g_utf8_next_char(at))
            hash = (hash * 31 + g_utf8_get_char(at)) % 65521;
        g_string_append_printf(canvas->out, "pm-tone-%u", hash % TONES);
    }
}

static void append_bytes(const Canvas *canvas, const PmNode *node, const PmChange *change)
{
    double a = value_of(canvas->picture, node, PM_SIDE_A);
    double b = value_of(canvas->picture, node, PM_SIDE_B);
    if (!canvas->changes) {
        g_string_append_printf(canvas->out, " (%s, %.2f%%)", pm_bytes_text(a).text,
                               100 * a / canvas->picture->profile->value);
        return;
    }
    g_string_append_printf(canvas->out, " (A %s, B %s, %s", pm_bytes_text(a).text,
                           pm_bytes_text(b).text, pm_bytes_change_text(b - a, "+").text);
    double margin = change && change->is_tested ? pm_change_margin(change) : NAN;
    if (isfinite(margin))
        g_string_append_printf(canvas->out, ", 95%% interval %s to %s, %s)",
                               pm_bytes_change_text(b - a - margin, "+").text,
                               pm_bytes_change_text(b - a + margin, "+").text,
                               change->significant ? "significant" : "noise");
    else
        g_string_append(canvas->out, ", not tested)");
}

static void append_figures(const Canvas *canvas, const PmNode *node, const PmChange *change)
{
    if (pm_picture_values(canvas->picture) == PM_VALUES_BYTES) {
        append_bytes(canvas, node, change);
        return;
    }
    const PmDiff *diff = canvas->picture->diff;
    double a = value_of(canvas->picture, node, PM_SIDE_A);
    double b = value_of(canvas->picture, node, PM_SIDE_B);
    if (!diff) {
        gint64 samples = node->samples[PM_SIDE_A];
        g_string_append_printf(canvas->out, " (%ld sample%s, %.2f%%)", samples, pm_plural(samples),
                               100 * a);
        return;
    }
    PmDiffUnit unit = pm_diff_unit(pm_diff_values(diff), &diff->total);
    a *= unit.scale;
    b *= unit.scale;
    g_string_append_printf(canvas->out, " (A %.2f%s, B %.2f%s, %+.2f%s", a, unit.value, b,
                           unit.value, b - a, unit.step);
    double margin = change && change->is_tested ? unit.scale * pm_change_margin(change) : NAN;
    if (isfinite(margin))
        g_string_append_printf(canvas->out, ", 95%% interval %+.2f to %+.2f, %s)", b - a - margin,
                               b - a + margin, change->significant ? "significant" : "noise");
    else
        g_string_append(canvas->out, ", not tested)");
}

static void draw_frame(const Canvas *canvas, const Frame *frame, guint y)
{
    GString *out = canvas->out;
    const PmNode *node = frame->node, *tested = node;
    while (pm_node_repeats_parent(tested))
        tested = tested->parent;
    const PmChange *change = canvas->changes ? g_hash_table_lookup(canvas->changes, tested) : NULL;
    const char *name = node->name ? node->name : "all";
    g_string_append(out, "<g><title>");
    append_text(out, name, TOOLTIP_LETTERS);
    append_figures(canvas, node, change);
    g_string_append(out, "</title><rect class=\"");
    append_class(canvas, node, change);
    g_string_append_printf(out, "\" x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\"/>",
                           frame->x, y, frame->width - fmin(1, frame->width / 4), ROW - 1);
    glong room = (glong)((frame->width - 2 * PADDING) / LETTER_WIDTH);
    if (room >= LEAST_LETTERS) {
        g_string_append_printf(out, "<text x=\"%.1f\" y=\"%u\">", frame->x + PADDING, y + ROW - 6);
        append_text(out, name, room);
        g_string_append(out, "</text>");
    }
    g_string_append(out, "</g>\n");
}

static void draw_tree(Canvas *canvas, const PmTree *tree)
{
    g_autoptr(GArray) frames = lay_out(canvas->picture, tree->nodes->pdata[0]);
    guint rows = 0;
    for (guint i = 0; i < frames->len; i++)
        rows = MAX(rows, g_array_index(frames, Frame, i).node->depth + 1);
    if (rows == MOST_ROWS || frames->len == MOST_FRAMES)
        write_line(canvas, "pm-faint",
                   "The deepest or thinnest frames are left out. Open this file in a browser to "
                   "see them.");
    canvas->y += MARGIN;
    g_string_append(canvas->out,
                    "<g class=\"pm-label\" font-family=\"monospace\" font-size=\"12\">\n");
    for (guint i = 0; i < frames->len; i++) {
        const Frame *frame = &g_array_index(frames, Frame, i);
        guint row = canvas->picture->inverted ? frame->node->depth : rows - 1 - frame->node->depth;
        draw_frame(canvas, frame, canvas->y + row * ROW);
    }
    g_string_append(canvas->out, "</g>\n");
    canvas->y += rows * ROW;
}

guint pm_static_svg_write(GString *out, const PmPicture *picture)
{
    g_autoptr(PmTree) tree = pm_tree_build(pm_picture_side(picture, PM_SIDE_A),
                                           pm_picture_side(picture, PM_SIDE_B), picture->inverted);
    g_autoptr(GHashTable) changes = picture->diff ? pm_diff_paths(picture->diff, tree) : NULL;
    Canvas canvas = {out, picture, changes};
    write_header(&canvas);
    if (weight_of(picture, tree->nodes->pdata[0]) > 0)
        draw_tree(&canvas, tree);
    else
        write_line(&canvas, "pm-ink", "There are no samples, so there is nothing to draw.");
    if (changes)
        write_legend(&canvas);
    return canvas.y + MARGIN;
}
