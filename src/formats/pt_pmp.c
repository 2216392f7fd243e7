#include "formats/pt_pmp.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

typedef struct {
    char *text;
    double count;
} Line;

static void line_destroy(void *data)
{
    g_autofree Line *line = data;
    g_free(line->text);
}

/* pt-pmp reverses its sort as a whole, so equal counts go from z to a. */
static int compare_lines(const void *left, const void *right)
{
    const Line *a = left, *b = right;
    return PM_COMPARE(b->count, a->count) ?: strcmp(b->text, a->text);
}

static char *join_leaf_first(const GPtrArray *names)
{
    GString *text = g_string_new(NULL);
    for (guint i = names->len; i-- > 0;) {
        pm_text_append_inert(text, names->pdata[i]);
        g_string_append(text, i > 0 ? "," : "");
    }
    return g_string_free(text, FALSE);
}

void pm_pt_pmp_write(GString *out, const PmProfile *profile)
{
    g_autoptr(GHashTable) by_text =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, line_destroy);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        pm_entry_path(entry, FALSE, names);
        g_autofree char *text = join_leaf_first(names);
        Line *line = g_hash_table_lookup(by_text, text);
        if (!line) {
            line = g_memdup2(&(Line){g_steal_pointer(&text)}, sizeof *line);
            g_hash_table_insert(by_text, line->text, line);
        }
        line->count += pm_profile_count_of(profile, entry->value);
    }
    g_autoptr(GList) lines = g_hash_table_get_values(by_text);
    for (const GList *at = lines; at; at = at->next)
        ((Line *)at->data)->count = fmax(rint(((Line *)at->data)->count), 1);
    lines = g_list_sort(lines, compare_lines);
    for (const GList *at = lines; at; at = at->next) {
        const Line *line = at->data;
        g_string_append_printf(out, "%7.0f %s\n", line->count, line->text);
    }
}
