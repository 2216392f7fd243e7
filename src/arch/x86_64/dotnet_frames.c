/*
 * The new frame saves the caller's frame pointer, beside the return address of the old frame's call
 * at its patchpoint. The old frame has the same frame pointer saved, beside the true one.
 */
#include "arch/dotnet_frames.h"

#include <string.h>

enum { WORD = 8, LONGEST_PATCHPOINT = 24, MAX_FRAME_BYTES = 1 << 16 };

/*
 * If a patchpoint ends at `address`, how far its counter lies below the frame pointer; else 0.
 *
 *     cmp dword [counter], 0;  jg address;  lea rdi, [rbp - N];  mov esi, offset;  call helper
 */
static guint64 counter_depth(const PmMemory *code, guint64 address)
{
    guint8 bytes[LONGEST_PATCHPOINT];
    if (!pm_memory_read(code, address - sizeof bytes, bytes, sizeof bytes))
        return 0;
    for (gsize i = 0; i + 10 <= sizeof bytes; i++) {
        const guint8 start[] = {0, 0x7f, (guint8)(sizeof bytes - i - 3), 0x48, 0x8d};
        const guint8 *operand = bytes + i + sizeof start;
        if (memcmp(bytes + i, start, sizeof start) != 0)
            continue;
        gint32 offset = 0;
        if (operand[0] == 0x7d)
            offset = operand[1] - 256;
        else if (operand[0] == 0xbd)
            memcpy(&offset, operand + 1, sizeof offset);
        return offset < 0 ? (guint64)(-(gint64)offset) : 0;
    }
    return 0;
}

gboolean pm_arch_leave_replaced_frame(const PmMemory *code, const PmMemory *stack,
                                      const PmRegisters *frame, PmRegisters *caller)
{
    guint64 sp = pm_register_or_0(frame, pm_arch.sp), fp = pm_register_or_0(frame, pm_arch.fp);
    guint64 depth = counter_depth(code, frame->pc), record[2];
    PmInstruction call;
    for (guint64 at = sp + (depth + WORD - 1) / WORD * WORD;
         depth != 0 && at - sp < MAX_FRAME_BYTES && (at < fp || fp < sp) &&
         pm_memory_read(stack, at, record, sizeof record);
         at += WORD) {
        if (record[0] == fp && pm_arch_decode_before(code, record[1], PM_OP_CALL, &call)) {
            caller->pc = record[1];
            pm_register_set(caller, pm_arch.sp, at + sizeof record);
            pm_register_set(caller, pm_arch.fp, fp);
            return TRUE;
        }
    }
    return FALSE;
}
