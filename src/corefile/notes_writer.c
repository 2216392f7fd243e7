#include "corefile/notes_writer.h"

#include "arch/core_header.h"
#include "base/error.h"
#include "base/file.h"
#include "capture/stop.h"
#include "corefile/layout.h"

#include <elf.h>
#include <sys/procfs.h>
#include <unistd.h>

enum { NOTE_ALIGNMENT = 4 };

static void append_padded(GByteArray *notes, const void *bytes, gsize size)
{
    static const guint8 zeros[NOTE_ALIGNMENT];
    g_byte_array_append(notes, bytes, (guint)size);
    g_byte_array_append(notes, zeros, (guint)(-size % NOTE_ALIGNMENT));
}

static void add_note(GByteArray *notes, const char *owner, guint type, const void *bytes,
                     gsize size)
{
    Elf64_Nhdr header = {(guint)strlen(owner) + 1, (guint)size, type};
    append_padded(notes, &header, sizeof header);
    append_padded(notes, owner, header.n_namesz);
    append_padded(notes, bytes, size);
}

/* The notes cannot say that a general register is unknown, so such a one is 0. */
static void add_unstopped_thread(GByteArray *notes, const PmFrozenThread *thread)
{
    struct elf_prstatus status = {.pr_pid = thread->tid};
    PmKernelRegisters kernel = {0};
    pm_arch_to_kernel(&thread->registers, &kernel);
    pm_arch_set_thread_state(&kernel, thread->thread_pointer, thread->in_syscall);
    memcpy(&status.pr_reg, &kernel, sizeof status.pr_reg);
    add_note(notes, "CORE", NT_PRSTATUS, &status, sizeof status);
    if (pm_arch.tls.regset != 0)
        add_note(notes, "LINUX", (guint)pm_arch.tls.regset, &thread->thread_pointer,
                 sizeof thread->thread_pointer);
}

static void add_regset(GByteArray *notes, int tid, guint type, GBytes *content)
{
    gsize size;
    const void *bytes = g_bytes_get_data(content, &size);
    if (type != NT_PRSTATUS) {
        add_note(notes, type == NT_FPREGSET ? "CORE" : "LINUX", type, bytes, size);
        return;
    }
    struct elf_prstatus status = {.pr_pid = tid, .pr_fpvalid = TRUE};
    memcpy(&status.pr_reg, bytes, MIN(size, sizeof status.pr_reg));
    add_note(notes, "CORE", NT_PRSTATUS, &status, sizeof status);
}

GByteArray *pm_core_read_regsets(const PmFrozenThread *thread)
{
    GByteArray *notes = g_byte_array_new();
    _Alignas(PmKernelRegisters) guint8 bytes[PM_MAX_REGSET_BYTES];
    const guint *types = pm_arch.regsets;
    for (gsize i = 0; types[i] != 0 && (i == 0 || notes->len > 0); i++) {
        gsize size = pm_stop_read_regset(thread->tid, types[i], bytes, sizeof bytes);
        if (size == 0)
            continue;
        if (types[i] == NT_PRSTATUS)
            pm_arch_to_kernel(&thread->registers, (PmKernelRegisters *)bytes);
        g_autoptr(GBytes) content = pm_arch_regset_to_note(types[i], bytes, size);
        add_regset(notes, thread->tid, types[i], content);
    }
    return notes;
}

void pm_core_describe_thread(GByteArray *notes, const PmFrozenThread *thread,
                             const GByteArray *regsets)
{
    if (regsets->len == 0)
        add_unstopped_thread(notes, thread);
    else
        g_byte_array_append(notes, regsets->data, regsets->len);
}

void pm_core_describe_files(GByteArray *notes, const PmMaps *maps)
{
    guint64 head[] = {0, (guint64)sysconf(_SC_PAGESIZE)};
    g_autoptr(GString) rows = g_string_new(NULL);
    g_autoptr(GString) paths = g_string_new(NULL);
    for (guint i = 0; i < maps->mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(maps->mappings, PmMapping, i);
        if (mapping->inode == 0)
            continue;
        guint64 row[] = {mapping->start, mapping->end, mapping->offset / head[1]};
        g_string_append_len(rows, (const char *)row, sizeof row);
        g_string_append_printf(paths, "%s%s", mapping->path, mapping->deleted ? " (deleted)" : "");
        g_string_append_c(paths, '\0');
        head[0]++;
    }
    g_string_prepend_len(rows, (const char *)head, sizeof head);
    g_string_append_len(rows, paths->str, (gssize)paths->len);
    add_note(notes, "CORE", NT_FILE, rows->str, rows->len);
}

static void copy_command_line(const PmProcess *process, char *to, gsize size)
{
    g_autoptr(GString) line = pm_process_read_file(process, "cmdline");
    for (gsize i = 0; line && i + 1 < line->len; i++)
        if (line->str[i] == '\0')
            line->str[i] = ' ';
    g_strlcpy(to, line && line->len > 0 ? line->str : process->program, size);
}

GByteArray *pm_core_describe_process(const PmProcess *process)
{
    GByteArray *notes = g_byte_array_new();
    struct elf_prpsinfo identity = {
        .pr_pid = process->pid, .pr_uid = process->uid, .pr_gid = process->gid};
    g_strlcpy(identity.pr_fname, process->stat.name, sizeof identity.pr_fname);
    copy_command_line(process, identity.pr_psargs, sizeof identity.pr_psargs);
    add_note(notes, "CORE", NT_PRPSINFO, &identity, sizeof identity);
    g_autoptr(GString) vector = pm_process_read_file(process, "auxv");
    if (vector)
        add_note(notes, "CORE", NT_AUXV, vector->str, vector->len);
    return notes;
}

static Elf64_Phdr describe_load(const PmCoreLoad *load)
{
    const PmMapping *mapping = load->mapping;
    return (Elf64_Phdr){
        .p_type = PT_LOAD,
        .p_flags = (mapping->readable ? PF_R : 0) | (mapping->writable ? PF_W : 0) |
                   (mapping->executable ? PF_X : 0),
        .p_offset = load->offset,
        .p_vaddr = load->range.start,
        .p_filesz = load->file_size,
        .p_memsz = load->range.end - load->range.start,
        .p_align = (guint64)sysconf(_SC_PAGESIZE),
    };
}

gboolean pm_core_write_description(int fd, const GArray *loads, guint64 end,
                                   const GByteArray *notes, GError **error)
{
    PmCoreHeader header = pm_core_header(loads->len + 1);
    g_autofree Elf64_Phdr *table = g_new(Elf64_Phdr, loads->len + 1);
    table[0] = (Elf64_Phdr){
        .p_type = PT_NOTE, .p_offset = end, .p_filesz = notes->len, .p_align = NOTE_ALIGNMENT};
    for (guint i = 0; i < loads->len; i++)
        table[i + 1] = describe_load(&g_array_index(loads, PmCoreLoad, i));
    return (pm_write_at(fd, 0, &header, sizeof header) &&
            pm_write_at(fd, sizeof header, table, (loads->len + 1) * sizeof *table) &&
            pm_write_at(fd, end, notes->data, notes->len)) ||
           pm_fail_errno(error, "cannot write the core");
}
