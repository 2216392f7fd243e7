#include "arch/go_layout.h"

/* Go keeps g in x28 here, and in a thread-local only under cgo. Neither is read. */
gboolean pm_arch_go_layout(const PmMemory *code G_GNUC_UNUSED, const PmMemory *data G_GNUC_UNUSED,
                           guint64 systemstack G_GNUC_UNUSED, PmGoLayout *layout G_GNUC_UNUSED)
{
    return FALSE;
}
