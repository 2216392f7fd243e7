/*
 * A function returns through the link register here, and signal frames hold records that vary
 * with the processor. No detour has been proven safe on one, so no code is ever found for it, and
 * nothing can get further than that.
 */
#include "base/error.h"
#include "capture/detour.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

gboolean pm_detour_find_code(const PmMemory *code, guint64 start, guint64 end, PmDetourCode *found,
                             GError **error)
{
    return pm_fail(error, PM_ERROR_UNAVAILABLE, "pmprof makes calls on x86-64 only");
}

gboolean pm_detour_check_code(const PmMemory *memory, const PmDetourCode *code)
{
    g_assert_not_reached();
}

gboolean pm_detour_prepare(PmDetour *detour, int tid, gsize data_size)
{
    g_assert_not_reached();
}

void pm_detour_plan(PmDetour *detour, const PmCall *call)
{
    g_assert_not_reached();
}

void pm_detour_enter(const PmDetour *detour, guint64 frame, gboolean is_at_entry,
                     PmKernelRegisters *registers)
{
    g_assert_not_reached();
}

int pm_detour_result(const PmDetour *detour, const PmKernelRegisters *registers)
{
    g_assert_not_reached();
}
