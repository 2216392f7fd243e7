#include "memory/regsets.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

static void regset_deinit(void *regset)
{
    g_bytes_unref(((PmRegset *)regset)->content);
}

GArray *pm_regsets_read(int tid, const PmRegisters *general)
{
    GArray *regsets = g_array_new(FALSE, FALSE, sizeof(PmRegset));
    g_array_set_clear_func(regsets, regset_deinit);
    _Alignas(PmKernelRegisters) guint8 bytes[PM_MAX_REGSET_BYTES];
    const guint *types = pm_arch.regsets;
    for (gsize i = 0; types[i] != 0 && (i == 0 || regsets->len > 0); i++) {
        struct iovec part = {bytes, sizeof bytes};
        if (ptrace(PTRACE_GETREGSET, tid, GUINT_TO_POINTER(types[i]), &part) != 0)
            continue;
        if (types[i] == NT_PRSTATUS)
            pm_arch_to_kernel(general, (PmKernelRegisters *)bytes);
        PmRegset regset = {types[i], pm_arch_regset_to_note(types[i], bytes, part.iov_len)};
        g_array_append_val(regsets, regset);
    }
    return regsets;
}
