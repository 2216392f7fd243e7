#include "arch/x86_64/xsave.h"

#include <cpuid.h>
#include <signal.h>

/* ptrace puts XCR0 where a signal frame has its label. */
enum { XCR0_AT = 464, XSTATE_BV_AT = 512, LEGACY_AND_HEADER = 576 };

typedef struct {
    guint size, offset;
} Component;

/* Where this processor keeps one. CPUID is slow in a virtual machine, so it is asked once. */
static Component component(guint number)
{
    enum { XSAVE_LEAF = 0xd };
    static Component known[64];
    Component *part = &known[number];
    guint unused;
    if (part->size == 0)
        __get_cpuid_count(XSAVE_LEAF, number, &part->size, &part->offset, &unused, &unused);
    return *part;
}

static guint64 word_at(const guint8 *area, gsize offset)
{
    guint64 word;
    memcpy(&word, area + offset, sizeof word);
    return word;
}

void pm_xsave_label_for_signal_frame(guint8 *area, gsize full_size)
{
    const guint64 tiles = 1 << 18;
    const guint32 last_magic = FP_XSTATE_MAGIC2;
    guint64 features = word_at(area, XCR0_AT) & (word_at(area, XSTATE_BV_AT) | ~tiles);
    guint32 size = LEGACY_AND_HEADER;
    for (guint bit = 2; bit < 64; bit++)
        if (features >> bit & 1)
            size = MAX(size, component(bit).offset + component(bit).size);
    size = MIN(size, (guint32)full_size);
    struct _fpx_sw_bytes label = {FP_XSTATE_MAGIC1, size + sizeof last_magic, features, size};
    memcpy(area + XCR0_AT, &label, sizeof label);
    /* Kernels differ in whether they look after the label's size or after their own. */
    memcpy(area + size, &last_magic, sizeof last_magic);
    memcpy(area + full_size, &last_magic, sizeof last_magic);
}

/*
 * The layout of XSAVE is the processor's own. GDB before 14 knows only Intel's, and later ones
 * guess it from the size, so the vector registers are moved to where Intel has them.
 */
GBytes *pm_arch_regset_to_note(guint type, const guint8 *bytes, gsize size)
{
    enum { X87_AND_SSE = 3 };
    /* AVX, and the three parts of AVX-512. */
    static const guint intel_offset[] = {[2] = 576, [5] = 1088, [6] = 1152, [7] = 1664};
    if (type != NT_X86_XSTATE || size < LEGACY_AND_HEADER)
        return g_bytes_new(bytes, size);
    guint8 moved[PM_MAX_REGSET_BYTES] = {0};
    memcpy(moved, bytes, LEGACY_AND_HEADER);
    guint64 kept = X87_AND_SSE;
    gsize end = LEGACY_AND_HEADER;
    for (guint bit = 0; bit < G_N_ELEMENTS(intel_offset); bit++) {
        if (intel_offset[bit] == 0 || !(word_at(bytes, XCR0_AT) >> bit & 1))
            continue;
        Component part = component(bit);
        if (part.offset + part.size > size)
            continue;
        memcpy(moved + intel_offset[bit], bytes + part.offset, part.size);
        kept |= 1U << bit;
        end = intel_offset[bit] + part.size;
    }
    guint64 in_use = word_at(bytes, XSTATE_BV_AT) & kept;
    memcpy(moved + XCR0_AT, &kept, sizeof kept);
    memcpy(moved + XSTATE_BV_AT, &in_use, sizeof in_use);
    return g_bytes_new(moved, end);
}
