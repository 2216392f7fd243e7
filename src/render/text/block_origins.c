#include "render/text/block_origins.h"

#include "base/units.h"
#include "heap/trace/block_origins.h"
#include "render/text/stack.h"

void pm_block_origins_write_text(GString *out, const GArray *groups, guint top)
{
    for (guint i = 0; i < MIN(groups->len, top); i++) {
        const PmOriginGroup *group = &g_array_index(groups, PmOriginGroup, i);
        if (group->count == 1)
            g_string_append_printf(out, "\n0x%lx was allocated at:\n", group->example);
        else
            g_string_append_printf(out,
                                   "\n%lu blocks of %s in all, such as 0x%lx, were allocated at:\n",
                                   group->count, pm_size_text(group->bytes).text, group->example);
        pm_stack_write_text(out, group->stack);
    }
    if (groups->len > top)
        g_string_append_printf(out, "\nand %u more stacks (--top)\n", groups->len - top);
}
