/* The frames of HotSpot's interpreter and stubs, as far as its tables do not describe them. */
#pragma once

#include "arch/arch.h"

/* Slots are words from the frame pointer. The caller's is in slot 0, and the return address in 1.
 */
typedef struct {
    int sender_sp_slot, method_slot, cache_slot, locals_slot, bcp_slot;
    int monitors_slot;   /* the lowest; it points at itself, or at the last monitor below it */
    int thread_slot;     /* of the call stub's frame: the JavaThread */
    int method_register; /* at a method's entry */
    int bcp_register, locals_register; /* while it is interpreted */
} PmHotspotAbi;

extern const PmHotspotAbi pm_hotspot_abi;

/* Leaves `caller` as it is if the pc or the sp is not known. */
static inline void pm_hotspot_set_caller(PmRegisters *caller, guint64 pc, guint64 sp, guint64 fp)
{
    if (pc == 0 || sp == 0)
        return;
    caller->pc = pc & pm_arch.code_address_mask;
    pm_register_set(caller, pm_arch.sp, sp);
    pm_register_set(caller, pm_arch.fp, fp);
}

/* One piece of the interpreter. */
typedef struct {
    guint64 start;
    const guint8 *bytes;
    gsize size;
    gboolean is_method_entry;
} PmHotspotCodelet;

typedef enum {
    PM_HOTSPOT_FRAME_BUILT,    /* the frame pointer leads to it */
    PM_HOTSPOT_FRAME_ENTERING, /* the method is in its register */
    PM_HOTSPOT_FRAME_ABSENT,   /* it is gone, or this entry builds none */
} PmHotspotFrameState;

/*
 * For a thread whose pc is in `codelet`. Unless the frame is built, it sets the caller's pc, sp and
 * frame pointer, or leaves `caller` as it is if the registers do not tell them.
 */
PmHotspotFrameState pm_arch_hotspot_frame_state(const PmHotspotCodelet *codelet,
                                                const PmMemory *stack, const PmRegisters *registers,
                                                PmRegisters *caller);

/*
 * For a thread in an adapter between the interpreter's calling convention and compiled code's. It
 * sets the caller as above.
 */
void pm_arch_hotspot_leave_adapter(const PmMemory *code, const PmMemory *stack,
                                   const PmRegisters *registers, PmRegisters *caller);

/* Where the call that returns to `pc` leads, if its code says so; else 0. */
guint64 pm_arch_hotspot_call_target(const PmMemory *code, guint64 pc);

/* If `code` is a continuation's return barrier, the offset of JavaThread::_cont_entry; else 0. */
guint pm_arch_hotspot_barrier_offset(const guint8 *code, gsize size);
