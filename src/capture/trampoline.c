#include "capture/trampoline.h"

#include "proc/stat.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 32, MAX_AUXILIARY = 64, MAX_IMAGE_BYTES = 16 << 20 };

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
    guint8 bytes[PM_MAX_TRAMPOLINE_BYTES];
    return pm_memory_read(memory, address, bytes, pm_trampoline.size) &&
           memcmp(bytes, pm_trampoline.code, pm_trampoline.size) == 0;
}

/* It also completes what a tracer that was killed had begun to write. */
static gboolean write_into_padding(int tid, const PmMemory *memory, guint64 address,
                                   const void *code, gsize size)
{
    guint64 found[PM_MAX_TRAMPOLINE_BYTES / sizeof(guint64)], wanted[G_N_ELEMENTS(found)];
    memcpy(wanted, code, size);
    if (!pm_memory_read(memory, address, found, size))
        return FALSE;
    for (gsize i = 0; i < size / sizeof *found; i++)
        if (found[i] != 0 && found[i] != wanted[i])
            return FALSE;
    for (gsize i = 0; i < size / sizeof *found; i++)
        if (found[i] != wanted[i] &&
            ptrace(PTRACE_POKETEXT, tid, address + i * sizeof *found, wanted[i]) != 0)
            return FALSE;
    return TRUE;
}

/* Each of these writes after the code that ends at `end`, and returns the address, or 0. */
typedef guint64 Writer(int tid, const PmMemory *memory, guint64 end, PmTrampolineExit *exit);

static guint64 place_after(guint64 end)
{
    guint64 address = ((end + page_size() - 1) & -page_size()) - pm_trampoline.size;
    return end != 0 && address >= end ? address : 0;
}

static guint64 write_code(int tid, const PmMemory *memory, guint64 end,
                          PmTrampolineExit *exit G_GNUC_UNUSED)
{
    guint64 address = place_after(end);
    return address != 0 &&
                   write_into_padding(tid, memory, address, pm_trampoline.code, pm_trampoline.size)
               ? address
               : 0;
}

/* The search starts at a place that depends on the exit, so two tracers do not meet at one. */
static guint64 write_stub(int tid, const PmMemory *memory, guint64 end, PmTrampolineExit *exit)
{
    PmTrampolineStub stub;
    guint64 top = place_after(end), count = top != 0 ? (top - end) / sizeof stub : 0;
    for (guint64 i = 0; i < count; i++) {
        guint64 address = top - ((exit->pc / sizeof(guint32) + i) % count + 1) * sizeof stub;
        if (!pm_trampoline.make_stub(address, exit, &stub))
            break;
        if (write_into_padding(tid, memory, address, &stub, sizeof stub))
            return address;
    }
    return 0;
}

static guint64 find_image(const PmMemory *memory, guint64 address)
{
    char magic[SELFMAG];
    for (guint64 base = address & -page_size();
         address - base < MAX_IMAGE_BYTES && pm_memory_read(memory, base, magic, sizeof magic);
         base -= page_size())
        if (memcmp(magic, ELFMAG, SELFMAG) == 0)
            return base;
    return 0;
}

static guint64 write_anywhere(int tid, const PmMemory *memory,
                              const Elf64_auxv_t vector[MAX_AUXILIARY], Writer *write,
                              PmTrampolineExit *exit)
{
    static const guint64 images[] = {AT_SYSINFO_EHDR, AT_BASE, AT_PHDR};
    for (gsize i = 0; i < G_N_ELEMENTS(images); i++) {
        for (gsize j = 0; j < MAX_AUXILIARY; j++) {
            if (vector[j].a_type != images[i])
                continue;
            guint64 end = find_end_of_code(memory, vector[j].a_un.a_val & -page_size(),
                                           images[i] == AT_SYSINFO_EHDR);
            guint64 address = write(tid, memory, end, exit);
            if (address != 0)
                return address;
        }
    }
    return write(tid, memory, find_end_of_code(memory, find_image(memory, exit->pc), FALSE), exit);
}

guint64 pm_trampoline_install(int tid, const PmMemory *memory, PmTrampolineExit *exit)
{
    Elf64_auxv_t vector[MAX_AUXILIARY] = {0};
    pm_proc_read_text(tid, "auxv", (char *)vector, sizeof vector);
    if (pm_trampoline.make_stub && write_anywhere(tid, memory, vector, write_stub, exit) == 0)
        return 0;
    return write_anywhere(tid, memory, vector, write_code, exit);
}

gboolean pm_trampoline_read(const PmMemory *memory, const PmRegisters *registers,
                            PmTrampolineStep *step, PmTrampolineExit *exit)
{
    guint64 code = (registers->pc | (page_size() - 1)) + 1 - pm_trampoline.size;
    guint64 offset = registers->pc - code, sp = registers->value[pm_arch.sp];
    return offset >= pm_trampoline.syscall_at && offset <= pm_trampoline.after_syscall &&
           holds_code(memory, code) &&
           pm_memory_read(memory, sp - pm_trampoline.popped, step, sizeof *step) &&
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
