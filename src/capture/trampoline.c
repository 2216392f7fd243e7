#include "capture/trampoline.h"

#include "base/file.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 32, MAX_AUXILIARY = 64 };

static guint64 page_size(void)
{
    return (guint64)getpagesize();
}

/* Where the code of the ELF image at `base` ends; or 0. The vDSO is mapped whole. */
static guint64 find_end_of_code(const PmMemory *memory, guint64 base, gboolean is_vdso)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!pm_memory_read(memory, base, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
        !pm_memory_read(memory, base + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return 0;
    guint64 bias = 0, end = 0;
    for (guint i = 0; i < header.e_phnum; i++) {
        const Elf64_Phdr *segment = &segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_offset == 0)
            bias = base - segment->p_vaddr;
        if (segment->p_flags & PF_X)
            end = bias + segment->p_vaddr + segment->p_memsz;
        else if (end != 0 && (bias + segment->p_vaddr) / page_size() == end / page_size())
            end = 0; /* that page is mapped for the next segment */
    }
    guint64 image_end = base + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    return is_vdso && end != 0 ? MAX(end, image_end) : end;
}

static gboolean holds_code(const PmMemory *memory, guint64 address)
{
    guint8 bytes[PM_TRAMPOLINE_BYTES];
    return pm_memory_read(memory, address, bytes, sizeof bytes) &&
           memcmp(bytes, pm_trampoline.code, sizeof bytes) == 0;
}

/* It also completes what a tracer that was killed had begun to write. */
static gboolean write_into_padding(int tid, const PmMemory *memory, guint64 address)
{
    guint64 found[PM_TRAMPOLINE_BYTES / sizeof(guint64)], wanted[G_N_ELEMENTS(found)];
    memcpy(wanted, pm_trampoline.code, sizeof wanted);
    if (!pm_memory_read(memory, address, found, sizeof found))
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(found); i++)
        if (found[i] != 0 && found[i] != wanted[i])
            return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(found); i++)
        if (found[i] != wanted[i] &&
            ptrace(PTRACE_POKETEXT, tid, address + i * sizeof *found, wanted[i]) != 0)
            return FALSE;
    return TRUE;
}

guint64 pm_trampoline_install(int tid, const PmMemory *memory)
{
    static const guint64 images[] = {AT_SYSINFO_EHDR, AT_BASE, AT_PHDR};
    char path[32];
    g_snprintf(path, sizeof path, "/proc/%d/auxv", tid);
    Elf64_auxv_t vector[MAX_AUXILIARY] = {0};
    if (pm_trampoline.after_syscall == 0 ||
        !pm_read_text_at(AT_FDCWD, path, (char *)vector, sizeof vector))
        return 0;
    for (gsize i = 0; i < G_N_ELEMENTS(images); i++) {
        for (gsize j = 0; j < G_N_ELEMENTS(vector); j++) {
            if (vector[j].a_type != images[i])
                continue;
            guint64 end = find_end_of_code(memory, vector[j].a_un.a_val & -page_size(),
                                           images[i] == AT_SYSINFO_EHDR);
            guint64 address = ((end + page_size() - 1) & -page_size()) - PM_TRAMPOLINE_BYTES;
            if (end != 0 && address >= end && write_into_padding(tid, memory, address))
                return address;
        }
    }
    return 0;
}

gboolean pm_trampoline_read(const PmMemory *memory, const PmRegisters *registers,
                            PmTrampolineStep *step, PmTrampolineExit *exit)
{
    guint64 code = (registers->pc | (page_size() - 1)) + 1 - PM_TRAMPOLINE_BYTES;
    guint64 offset = registers->pc - code;
    const gsize spent = offsetof(PmTrampolineStep, sum_at);
    return offset != 0 &&
           (offset == pm_trampoline.syscall_at || offset == pm_trampoline.after_syscall) &&
           holds_code(memory, code) &&
           pm_memory_read(memory, registers->value[pm_arch.sp] - spent, step, sizeof *step) &&
           pm_memory_read(memory, step->exit_at, exit, sizeof *exit);
}

void pm_trampoline_hide(const PmMemory *memory, PmRegisters *registers)
{
    PmTrampolineStep step;
    PmTrampolineExit exit;
    if (!pm_trampoline_read(memory, registers, &step, &exit))
        return;
    registers->pc = exit.pc;
    pm_register_set(registers, pm_arch.sp, exit.sp);
    for (int i = 0; i < PM_SYSCALL_ARGUMENTS; i++)
        pm_register_set(registers, pm_arch.syscall_arguments[i], exit.call.argument[i]);
}
