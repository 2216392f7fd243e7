#include "render/flame_graph.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/tree.h"

enum { WIDTH = 1200, MARGIN = 10, HEADER = 52, ROW = 17, PADDING = 3, LEAST_LETTERS = 3 };
#define LETTER_WIDTH 7.25 /* of a monospace font at 12 pixels */
#define LEAST_WIDTH 0.1

typedef struct {
    GString *out;
    double scale; /* pixels for a second */
    double seconds;
    guint bottom;
} Canvas;

static void append_escaped(GString *out, const char *text)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    g_string_append(out, escaped);
}

/* Warm and light, and the same for a function wherever it appears. What is not code is grey. */
static void append_colour(GString *out, const PmNode *node)
{
    if (!node->name || node->name[0] == '[') {
        g_string_append(out, "#d4d4d4");
        return;
    }
    guint hash = g_str_hash(node->name) * 2654435761U;
    g_string_append_printf(out, "#%02x%02x%02x", 235 + (hash >> 8) % 21, 135 + (hash >> 14) % 85,
                           70 + (hash >> 24) % 40);
}

static void append_label(GString *out, const char *name, double x, guint y, double width)
{
    glong room = (glong)((width - 2 * PADDING) / LETTER_WIDTH);
    if (room < LEAST_LETTERS)
        return;
    gboolean fits = g_utf8_strlen(name, -1) <= room;
    g_autofree char *shown = fits ? g_strdup(name) : g_utf8_substring(name, 0, room - 1);
    g_string_append_printf(out, "<text x=\"%.1f\" y=\"%u\">", x + PADDING, y + ROW - 5);
    append_escaped(out, shown);
    g_string_append(out, fits ? "</text>" : "…</text>");
}

static void draw_frame(const Canvas *canvas, const PmNode *node, double x)
{
    GString *out = canvas->out;
    double width = node->seconds * canvas->scale;
    guint y = canvas->bottom - (node->depth + 1) * ROW;
    g_autofree char *name = pm_text_inert(node->name ? node->name : "all");
    g_string_append(out, "<g><title>");
    append_escaped(out, name);
    g_string_append_printf(
        out,
        " (%ld sample%s, %.2f%%)</title>"
        "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"",
        node->samples, pm_plural(node->samples), 100 * node->seconds / canvas->seconds, x, y, width,
        ROW - 1);
    append_colour(out, node);
    g_string_append(out, "\"/>");
    append_label(out, name, x, y, width);
    g_string_append(out, "</g>\n");
}

static gboolean is_visible(const Canvas *canvas, const PmNode *node)
{
    return node->seconds * canvas->scale >= LEAST_WIDTH;
}

/* Depth first, without recursion: a stack can be thousands of frames deep. */
static void draw_tree(const Canvas *canvas, const PmNode *root, guint rows)
{
    g_autofree double *left = g_new(double, rows + 1);
    left[0] = MARGIN;
    for (const PmNode *node = root; node;) {
        double x = left[node->depth];
        left[node->depth] += node->seconds * canvas->scale;
        if (is_visible(canvas, node)) {
            draw_frame(canvas, node, x);
            if (node->first_child) {
                node = node->first_child;
                left[node->depth] = x;
                continue;
            }
        }
        while (node && !node->next_sibling)
            node = node->parent;
        node = node ? node->next_sibling : NULL;
    }
}

static void write_header(GString *out, const PmProfile *profile, guint height)
{
    g_string_append_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d "
        "%u\" "
        "font-family=\"monospace\" font-size=\"12\">\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
        "<text x=\"%d\" y=\"22\" font-size=\"16\" font-weight=\"bold\">%s flame graph</text>\n"
        "<text x=\"%d\" y=\"40\" fill=\"#555\">",
        WIDTH, height, WIDTH, height, MARGIN, profile->type == PM_TYPE_CPU ? "CPU" : "Wall-clock",
        MARGIN);
    g_autofree char *basis = pm_profile_describe(profile);
    append_escaped(out, basis);
    g_string_append(out,
                    profile->samples > 0 ? "</text>\n" : ". There is nothing to draw.</text>\n");
}

void pm_flame_graph_write(GString *out, const PmProfile *profile)
{
    g_autoptr(GPtrArray) nodes = pm_tree_build(profile);
    Canvas canvas = {out, 0, profile->seconds, 0};
    if (profile->samples > 0)
        canvas.scale = (WIDTH - 2 * MARGIN) / profile->seconds;
    guint rows = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const PmNode *node = nodes->pdata[i];
        if (is_visible(&canvas, node))
            rows = MAX(rows, node->depth + 1);
    }
    canvas.bottom = HEADER + rows * ROW;
    write_header(out, profile, canvas.bottom + MARGIN);
    draw_tree(&canvas, nodes->pdata[0], rows);
    g_string_append(out, "</svg>\n");
}
