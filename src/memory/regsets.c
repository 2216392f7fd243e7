#include "memory/regsets.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { MAX_REGSET = 16 << 10 };

#ifdef __x86_64__
#include <cpuid.h>

static const guint types[] = {NT_PRSTATUS, NT_PRFPREG, NT_X86_XSTATE};

enum { XSAVE_LEAF = 0xd, XCR0_AT = 464, XSTATE_BV_AT = 512, XSAVE_BASE = 576, X87_AND_SSE = 3 };

typedef struct {
    guint number, intel_offset;
    guint size, offset; /* on this processor */
} Component;

/* AVX, and the three parts of AVX-512. CPUID is slow in a virtual machine, so it is asked once. */
static const Component *list_components(void)
{
    static Component components[] = {{2, 576}, {5, 1088}, {6, 1152}, {7, 1664}, {0}};
    static gboolean is_known;
    guint unused;
    for (Component *part = components; !is_known && part->number != 0; part++)
        __get_cpuid_count(XSAVE_LEAF, part->number, &part->size, &part->offset, &unused, &unused);
    is_known = TRUE;
    return components;
}

/*
 * The layout of XSAVE is the processor's own. GDB before 14 knows only Intel's, and later ones
 * guess it from the size, so the vector registers are moved to where Intel has them.
 */
static GBytes *to_note(guint type, const guint8 *bytes, gsize size)
{
    if (type != NT_X86_XSTATE || size < XSAVE_BASE)
        return g_bytes_new(bytes, size);
    guint8 moved[MAX_REGSET] = {0};
    guint64 enabled, in_use, kept = X87_AND_SSE;
    memcpy(&enabled, bytes + XCR0_AT, sizeof enabled);
    memcpy(&in_use, bytes + XSTATE_BV_AT, sizeof in_use);
    memcpy(moved, bytes, XSAVE_BASE);
    gsize end = XSAVE_BASE;
    for (const Component *part = list_components(); part->number != 0; part++) {
        if (!(enabled >> part->number & 1) || part->offset + part->size > size)
            continue;
        memcpy(moved + part->intel_offset, bytes + part->offset, part->size);
        kept |= 1U << part->number;
        end = part->intel_offset + part->size;
    }
    in_use &= kept;
    memcpy(moved + XCR0_AT, &kept, sizeof kept);
    memcpy(moved + XSTATE_BV_AT, &in_use, sizeof in_use);
    return g_bytes_new(moved, end);
}
#else
static const guint types[] = {NT_PRSTATUS, NT_PRFPREG, NT_ARM_TLS, NT_ARM_SVE, NT_ARM_PAC_MASK};

static GBytes *to_note(guint type G_GNUC_UNUSED, const guint8 *bytes, gsize size)
{
    return g_bytes_new(bytes, size);
}
#endif

static void regset_deinit(void *regset)
{
    g_bytes_unref(((PmRegset *)regset)->content);
}

GArray *pm_regsets_read(int tid, const PmRegisters *general)
{
    GArray *regsets = g_array_new(FALSE, FALSE, sizeof(PmRegset));
    g_array_set_clear_func(regsets, regset_deinit);
    _Alignas(PmKernelRegisters) guint8 bytes[MAX_REGSET];
    for (gsize i = 0; i < G_N_ELEMENTS(types) && (i == 0 || regsets->len > 0); i++) {
        struct iovec part = {bytes, sizeof bytes};
        if (ptrace(PTRACE_GETREGSET, tid, GUINT_TO_POINTER(types[i]), &part) != 0)
            continue;
        if (types[i] == NT_PRSTATUS)
            pm_arch_to_kernel(general, (PmKernelRegisters *)bytes);
        PmRegset regset = {types[i], to_note(types[i], bytes, part.iov_len)};
        g_array_append_val(regsets, regset);
    }
    return regsets;
}
