/*
 * A function returns through the link register here, and signal frames hold records that vary
 * with the processor. No sigreturn chain has been proven safe on one, so no code is ever found for
 * it, and nothing can get further than that.
 */
#include "arch/sigreturn_frame.h"
#include "base/error.h"

gboolean pm_sigreturn_find_code(const PmMemory *code G_GNUC_UNUSED, guint64 start G_GNUC_UNUSED,
                                guint64 end G_GNUC_UNUSED, PmSigreturnCode *found G_GNUC_UNUSED,
                                GError **error)
{
    return pm_fail(error, PM_ERROR_UNAVAILABLE, "pmprof makes calls on x86-64 only");
}

gboolean pm_sigreturn_check_code(const PmMemory *memory G_GNUC_UNUSED,
                                 const PmSigreturnCode *code G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

gboolean pm_sigreturn_prepare(PmSigreturnFrames *chain G_GNUC_UNUSED, int tid G_GNUC_UNUSED,
                              gsize data_size G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void pm_sigreturn_plan(PmSigreturnFrames *chain G_GNUC_UNUSED, const PmCall *call G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void pm_sigreturn_enter(const PmSigreturnFrames *chain G_GNUC_UNUSED, guint64 frame G_GNUC_UNUSED,
                        gboolean is_at_entry G_GNUC_UNUSED,
                        PmKernelRegisters *registers G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

int pm_sigreturn_result(const PmSigreturnFrames *chain G_GNUC_UNUSED,
                        const PmKernelRegisters *registers G_GNUC_UNUSED)
{
    g_assert_not_reached();
}
