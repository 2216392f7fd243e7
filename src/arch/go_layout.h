/* What differs between builds of Go's runtime. Its code tells, with or without symbols. */
#pragma once

#include "proc/memory.h"

typedef struct {
    gint64 g_in_tls;      /* from the thread pointer to the address of the running g; or 0 */
    int g_register;       /* else this has it, in Go's own code */
    guint curg_in_m;      /* the offset of m.curg */
    int vdso_sp_register; /* keeps the goroutine's stack pointer during a call of the vDSO */
} PmGoLayout;

/* `systemstack` is the address of runtime.systemstack. FALSE if its code is not understood. */
gboolean pm_arch_go_layout(const PmMemory *code, const PmMemory *data, guint64 systemstack,
                           PmGoLayout *layout);
