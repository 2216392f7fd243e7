#include "daemon/target_choice.h"

#include "daemon/cpu_use.h"

/* Moves `kept` of `from` to `chosen`. */
static void draw(GArray *from, guint kept, GRand *random, GArray *chosen)
{
    double weight = (double)from->len / MAX(kept, 1);
    for (; kept > 0; kept--) {
        guint index = (guint)g_rand_int_range(random, 0, (int)from->len);
        g_array_index(from, PmChoice, index).weight = weight;
        g_array_append_val(chosen, g_array_index(from, PmChoice, index));
        g_array_remove_index_fast(from, index);
    }
}

void pm_choose_targets(GArray *choices, guint most, gboolean spares_idle, GRand *random)
{
    g_autoptr(GArray) busy = g_array_new(FALSE, FALSE, sizeof(PmChoice));
    g_autoptr(GArray) idle = g_array_new(FALSE, FALSE, sizeof(PmChoice));
    for (guint i = 0; i < choices->len; i++) {
        const PmChoice *each = &g_array_index(choices, PmChoice, i);
        g_array_append_vals(each->cores >= PM_BUSY_CORES && most > 1 ? busy : idle, each, 1);
    }
    guint of_busy = MIN(busy->len, most - (idle->len > 0));
    guint of_idle = MIN(idle->len, spares_idle && of_busy > 0 ? 1 : most - of_busy);
    g_array_set_size(choices, 0);
    draw(busy, of_busy, random, choices);
    draw(idle, of_idle, random, choices);
}
