#include "arch/hotspot_frames.h"

/* HotSpot is not read here. */
const PmHotspotAbi pm_hotspot_abi;

PmHotspotFrameState pm_arch_hotspot_frame_state(const PmHotspotCodelet *codelet G_GNUC_UNUSED,
                                                const PmMemory *stack G_GNUC_UNUSED,
                                                const PmRegisters *registers G_GNUC_UNUSED,
                                                PmRegisters *caller G_GNUC_UNUSED)
{
    return PM_HOTSPOT_FRAME_ABSENT;
}

void pm_arch_hotspot_leave_adapter(const PmMemory *code G_GNUC_UNUSED,
                                   const PmMemory *stack G_GNUC_UNUSED,
                                   const PmRegisters *registers G_GNUC_UNUSED,
                                   PmRegisters *caller G_GNUC_UNUSED)
{
}

guint64 pm_arch_hotspot_call_target(const PmMemory *code G_GNUC_UNUSED, guint64 pc G_GNUC_UNUSED)
{
    return 0;
}

guint pm_arch_hotspot_barrier_offset(const guint8 *code G_GNUC_UNUSED, gsize size G_GNUC_UNUSED)
{
    return 0;
}
