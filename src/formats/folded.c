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

static char *fold(const PmEntry *entry, gboolean inverted, GPtrArray *names)
{
    pm_entry_path(entry, inverted, names);
    GString *line = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++) {
        if (i > 0)
            g_string_append_c(line, ';');
        append_name(line, names->pdata[i]);
    }
    return g_string_free(line, FALSE);
}

typedef struct {
    char *text; /* first, for pm_text_compare_indirect */
    double value;
} Line;

void pm_folded_write(GString *out, const PmProfile *profile, gboolean inverted)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        g_array_append_val(lines, ((Line){fold(entry, inverted, names), entry->value}));
    }
    g_array_sort(lines, pm_text_compare_indirect);

    Line *all = (Line *)lines->data;
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *text = all[i].text;
        if (i + 1 < lines->len && g_str_equal(text, all[i + 1].text)) {
            all[i + 1].value += all[i].value;
            continue;
        }
        double count = pm_profile_count_of(profile, all[i].value);
        /* Without the space, the line would be a comment. */
        g_string_append_printf(out, "%s%s %.0f\n", pm_folded_is_comment(text) ? " " : "", text,
                               fmax(count, 1));
    }
}
