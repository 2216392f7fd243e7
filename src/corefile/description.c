#include "corefile/description.h"

#include <elf.h>
#include <sys/procfs.h>
#include <sys/user.h>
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

static void add_thread(GByteArray *notes, const PmReplicaThread *thread)
{
    struct elf_prstatus status = {.pr_pid = thread->tid, .pr_fpvalid = TRUE};
    PmKernelRegisters kernel;
    pm_arch_to_kernel(&thread->registers, &kernel);
#ifdef __x86_64__
    kernel.word[offsetof(struct user_regs_struct, fs_base) / sizeof(long)] = thread->thread_pointer;
    kernel.word[offsetof(struct user_regs_struct, orig_rax) / sizeof(long)] =
        thread->in_syscall ? 0 : G_MAXUINT64;
#endif
    memcpy(&status.pr_reg, &kernel, sizeof status.pr_reg);
    add_note(notes, "CORE", NT_PRSTATUS, &status, sizeof status);
    add_note(notes, "CORE", NT_FPREGSET, thread->vectors, sizeof(elf_fpregset_t));
    if (pm_arch.tls.regset != 0)
        add_note(notes, "LINUX", (guint)pm_arch.tls.regset, &thread->thread_pointer,
                 sizeof thread->thread_pointer);
}

static void add_files(GByteArray *notes, const PmMaps *maps)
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

GByteArray *pm_core_describe(const PmProcess *process, const PmMaps *maps, const GArray *threads)
{
    GByteArray *notes = g_byte_array_new();
    struct elf_prpsinfo identity = {
        .pr_pid = process->pid, .pr_uid = process->uid, .pr_gid = process->gid};
    g_strlcpy(identity.pr_fname, process->stat.name, sizeof identity.pr_fname);
    g_strlcpy(identity.pr_psargs, process->program, sizeof identity.pr_psargs);
    add_note(notes, "CORE", NT_PRPSINFO, &identity, sizeof identity);
    g_autoptr(GString) vector = pm_process_read_file(process, "auxv");
    if (vector)
        add_note(notes, "CORE", NT_AUXV, vector->str, vector->len);
    add_files(notes, maps);
    for (guint i = 0; i < threads->len; i++)
        add_thread(notes, &g_array_index(threads, PmReplicaThread, i));
    return notes;
}
