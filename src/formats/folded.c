#include "formats/folded.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

static void append_name(GString *line, const char *name)
{
    gsize start = line->len;
    pm_text_append_inert(line, name);
    char *text = g_strdelimit(line->str + start, ";", ':');
    /* Readers would take a final number for the first count of a differential profile. */
    char *space = strrchr(text, ' ');
    if (space && space[1 + strspn(space + 1, G_CSET_DIGITS ".")] == '\0')
        *space = '_';
}

gboolean pm_folded_is_comment(const char *line)
{
    return *line == '#' && (line[1] == ' ' || !strchr(line, ';'));
}

/* `names` are root first. */
typedef void Joiner(GString *line, const GPtrArray *names);

static void join_folded(GString *line, const GPtrArray *names)
{
    for (guint i = 0; i < names->len; i++)
        append_name(g_string_append(line, i > 0 ? ";" : ""), names->pdata[i]);
}

static void join_pt_pmp(GString *line, const GPtrArray *names)
{
    for (guint i = names->len; i-- > 0;) {
        pm_text_append_inert(line, names->pdata[i]);
        g_string_append(line, i > 0 ? "," : "");
    }
}

typedef struct {
    char *text; /* first, for pm_text_compare_indirect */
    double count;
} Line;

/* A Line for each text, in their order, with a whole count of at least 1. The caller frees the
 * texts. */
static GArray *lines_of(const PmProfile *profile, gboolean inverted, Joiner *join)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(Line));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        GString *text = g_string_new(NULL);
        pm_entry_path(entry, inverted, names);
        join(text, names);
        g_array_append_val(entries, ((Line){g_string_free(text, FALSE), entry->value}));
    }
    g_array_sort(entries, pm_text_compare_indirect);

    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));
    Line *all = (Line *)entries->data;
    for (guint i = 0; i < entries->len; i++) {
        if (i + 1 < entries->len && g_str_equal(all[i].text, all[i + 1].text)) {
            all[i + 1].count += all[i].count;
            g_free(all[i].text);
            continue;
        }
        all[i].count = fmax(rint(pm_profile_count_of(profile, all[i].count)), 1);
        g_array_append_val(lines, all[i]);
    }
    return lines;
}

void pm_folded_write(GString *out, const PmProfile *profile, gboolean inverted)
{
    g_autoptr(GArray) lines = lines_of(profile, inverted, join_folded);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *text = g_array_index(lines, Line, i).text;
        /* Without the space, the line would be a comment. */
        g_string_append_printf(out, "%s%s %.0f\n", pm_folded_is_comment(text) ? " " : "", text,
                               g_array_index(lines, Line, i).count);
    }
}

/* pt-pmp reverses its sort as a whole, so equal counts go from z to a. */
static int compare_as_pt_pmp(const void *left, const void *right)
{
    const Line *a = left, *b = right;
    return PM_COMPARE(b->count, a->count) ?: strcmp(b->text, a->text);
}

void pm_pt_pmp_write(GString *out, const PmProfile *profile)
{
    g_autoptr(GArray) lines = lines_of(profile, FALSE, join_pt_pmp);
    g_array_sort(lines, compare_as_pt_pmp);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *text = g_array_index(lines, Line, i).text;
        g_string_append_printf(out, "%7.0f %s\n", g_array_index(lines, Line, i).count, text);
    }
}
