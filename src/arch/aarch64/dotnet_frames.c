#include "arch/dotnet_frames.h"

/* The new frame's record is a copy of the old one's, so the chain leads to the caller. */
gboolean pm_arch_leave_replaced_frame(const PmMemory *code G_GNUC_UNUSED,
                                      const PmMemory *stack G_GNUC_UNUSED,
                                      const PmRegisters *frame G_GNUC_UNUSED,
                                      PmRegisters *caller G_GNUC_UNUSED)
{
    return FALSE;
}
