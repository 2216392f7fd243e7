#include "arch/go_layout.h"

#include "arch/x86_64/registers.h"

enum { PROLOGUE_BYTES = 80 };

typedef struct {
    guint8 bytes[PROLOGUE_BYTES];
    guint64 address;
} Prologue;

/* Finds the instruction that begins with `opcode` and ends with 32 bits. Returns its end, or 0. */
static guint64 find_operand(const Prologue *code, const char *opcode, gint64 *operand)
{
    gint32 bits;
    const guint8 *found = memmem(code->bytes, PROLOGUE_BYTES - sizeof bits, opcode, strlen(opcode));
    if (!found)
        return 0;
    found += strlen(opcode);
    memcpy(&bits, found, sizeof bits);
    *operand = bits;
    return code->address + (guint64)(found - code->bytes) + sizeof bits;
}

/* The offset is in the access itself, in an instruction before it, or in the offset table. */
static gboolean find_tls_offset(const PmMemory *memory, const Prologue *code, gint64 *offset)
{
    if (find_operand(code, "\x64\x48\x8b\x04\x25", offset) != 0 || /* mov %fs:N, %rax */
        find_operand(code, "\x48\xc7\xc1", offset) != 0)           /* mov $N, %rcx */
        return TRUE;
    guint64 next = find_operand(code, "\x48\x8b\x0d", offset); /* mov N(%rip), %rcx */
    return next != 0 && pm_memory_read(memory, next + (guint64)*offset, offset, sizeof *offset);
}

gboolean pm_arch_go_layout(const PmMemory *code, const PmMemory *data, guint64 systemstack,
                           PmGoLayout *layout)
{
    Prologue prologue = {.address = systemstack};
    gint64 curg;
    if (!pm_memory_read(code, systemstack, prologue.bytes, sizeof prologue.bytes) ||
        !find_tls_offset(data, &prologue, &layout->g_in_tls) ||
        find_operand(&prologue, "\x48\x3b\x83", &curg) == 0) /* cmp N(%rbx), %rax */
        return FALSE;
    layout->curg_in_m = (guint)curg;
    layout->vdso_sp_register = R12;
    return TRUE;
}
