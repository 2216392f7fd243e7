#include "arch/go_layout.h"

#include "arch/aarch64/registers.h"

gboolean pm_arch_go_layout(const PmMemory *code, const PmMemory *data G_GNUC_UNUSED,
                           guint64 systemstack, PmGoLayout *layout)
{
    enum { PROLOGUE_INSTRUCTIONS = 24 };
    for (guint64 i = 0; i < PROLOGUE_INSTRUCTIONS; i++) {
        guint32 word = instruction_at(code, systemstack + i * INSTRUCTION);
        if ((word & 0xffc003ff) == 0xf9400086) { /* LDR x6, [x4, offset] */
            *layout = (PmGoLayout){
                .g_register = GO_G, .curg_in_m = 8 * bits(word, 10, 12), .vdso_sp_register = FP};
            return TRUE;
        }
    }
    return FALSE;
}
