#include "render/profile_text.h"

#include "base/text.h"
#include "profile/functions.h"

#include <string.h>

enum { MAX_ROWS = 40 };

static int compare_shares(const void *left, const void *right)
{
    const PmFunctionShare *a = left, *b = right;
    int order = PM_COMPARE(b->self, a->self);
    if (order == 0)
        order = PM_COMPARE(b->total, a->total);
    return order != 0 ? order : strcmp(a->name, b->name);
}

void pm_profile_write_text(GString *out, const PmProfile *profile)
{
    g_autofree char *basis = pm_profile_describe(profile);
    g_string_append_printf(out, "%s\n", basis);
    g_autoptr(GHashTable) functions = pm_profile_functions(profile);
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(functions), compare_shares);
    if (sorted)
        g_string_append_printf(out, "\n%7s %7s  %s\n", "self", "total", "function");
    guint rows = 0;
    for (const GList *at = sorted; at && rows < MAX_ROWS; at = at->next, rows++) {
        const PmFunctionShare *function = at->data;
        g_string_append_printf(out, "%6.1f%% %6.1f%%  ", 100 * function->self,
                               100 * function->total);
        pm_text_append_inert(out, function->name);
        g_string_append_c(out, '\n');
    }
    if (g_hash_table_size(functions) > rows)
        g_string_append_printf(out, "and %u more; --format folded or svg shows all\n",
                               g_hash_table_size(functions) - rows);
}
