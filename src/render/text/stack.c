#include "render/text/stack.h"

#include "base/text.h"

static void write_frame(GString *out, guint depth, const PmFrame *frame)
{
    g_string_append_printf(out, "  #%-3u ", depth);
    pm_text_append_inert(out, frame->function);
    if (frame->file || frame->module) {
        g_string_append(out, frame->file ? " at " : " in ");
        pm_text_append_inert(out, frame->file ? frame->file : frame->module);
    }
    if (frame->file && frame->line > 0)
        g_string_append_printf(out, ":%d", frame->line);
    g_string_append_printf(out, "%s%s%s\n", frame->flags & PM_FRAME_INLINED ? " (inlined)" : "",
                           frame->flags & PM_FRAME_INFERRED ? " (inferred)" : "",
                           frame->flags & PM_FRAME_KERNEL ? " (kernel)" : "");
}

void pm_stack_write_text(GString *out, const PmStack *stack)
{
    for (guint depth = 0; depth < stack->depth; depth++)
        write_frame(out, depth, stack->frames[depth]);
    if (!stack->complete)
        g_string_append(out, stack->depth > 0 ? "  (incomplete: the rest could not be unwound)\n"
                                              : "  (incomplete: the stack could not be read)\n");
}

gboolean pm_stacks_read_alike(const PmStack *a, const PmStack *b)
{
    if (a->depth != b->depth || a->complete != b->complete)
        return FALSE;
    for (guint depth = 0; a != b && depth < a->depth; depth++) {
        const PmFrame *x = a->frames[depth], *y = b->frames[depth];
        if (x->function != y->function || x->file != y->file || x->line != y->line ||
            x->module != y->module || x->flags != y->flags)
            return FALSE;
    }
    return TRUE;
}
