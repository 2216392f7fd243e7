#include "corefile/notes.h"

#include "arch/stopped_thread.h"
#include "base/error.h"
#include "capture/snapshot.h"

#include <signal.h>
#include <sys/procfs.h>

enum { WORD = 8, NOTE_ALIGNMENT = 4 };

typedef struct {
    PmCoreNotes *notes;
    GArray *threads;
} Reader;

/* The first thread is the one that got the signal. A debugger's SIGSTOP is no news. */
static gboolean read_status(const Reader *reader, const guint8 *bytes, gsize size)
{
    struct elf_prstatus status;
    if (size != sizeof status)
        return FALSE;
    memcpy(&status, bytes, size);
    PmKernelRegisters kernel = {0};
    memcpy(&kernel, &status.pr_reg, sizeof status.pr_reg);
    PmFrozenThread thread = {.tid = status.pr_pid,
                             .thread_pointer = pm_arch_thread_pointer(&kernel),
                             .in_syscall = pm_arch_syscall(&kernel, &(PmSyscall){0}, &(long){0})};
    pm_arch_from_kernel(&kernel, &thread.registers);
    if (reader->threads->len == 0 && status.pr_cursig > 0 && status.pr_cursig != SIGSTOP)
        reader->notes->signal = (PmSignal){.number = status.pr_cursig, .tid = thread.tid};
    g_array_append_val(reader->threads, thread);
    return TRUE;
}

static void read_fault(PmSignal *signal, const guint8 *bytes, gsize size)
{
    siginfo_t info = {0};
    memcpy(&info, bytes, MIN(size, sizeof info));
    /* The other codes tell of a sender, or of a fault whose address the processor keeps quiet. */
    signal->has_address = info.si_signo == signal->number && info.si_code > 0 &&
                          info.si_code != SI_KERNEL &&
                          (info.si_signo == SIGSEGV || info.si_signo == SIGBUS);
    signal->address = signal->has_address ? GPOINTER_TO_SIZE(info.si_addr) : 0;
}

static gboolean read_identity(PmCoreNotes *notes, const guint8 *bytes, gsize size)
{
    struct elf_prpsinfo info;
    if (size != sizeof info)
        return FALSE;
    memcpy(&info, bytes, size);
    notes->pid = info.pr_pid;
    notes->uid = info.pr_uid;
    notes->gid = info.pr_gid;
    memcpy(notes->name, info.pr_fname, sizeof info.pr_fname);
    return TRUE;
}

static void read_auxiliary_vector(PmCoreNotes *notes, const guint8 *bytes, gsize size)
{
    for (gsize at = 0; at + sizeof(Elf64_auxv_t) <= size; at += sizeof(Elf64_auxv_t)) {
        guint64 type = pm_word_at(bytes + at), value = pm_word_at(bytes + at + WORD);
        if (type == AT_ENTRY)
            notes->entry_point = value;
        else if (type == AT_SYSINFO_EHDR)
            notes->vdso = value;
        else if (type == AT_PAGESZ)
            notes->page_size = value;
        else if (type == AT_RANDOM)
            notes->in_stack = value;
    }
}

/* A count and the unit of offsets; then each start, end and offset; then each path. */
static gboolean read_files(GArray *files, const guint8 *bytes, gsize size)
{
    enum { HEAD = 2 * WORD, ROW = 3 * WORD };
    if (size < HEAD || pm_word_at(bytes) > (size - HEAD) / ROW)
        return FALSE;
    guint64 count = pm_word_at(bytes), unit = pm_word_at(bytes + WORD);
    const guint8 *row = bytes + HEAD, *path = row + count * ROW;
    for (; count > 0; count--, row += ROW) {
        const guint8 *end = memchr(path, '\0', (gsize)(bytes + size - path));
        PmFileNote file = {{pm_word_at(row), pm_word_at(row + WORD)},
                           pm_word_at(row + HEAD) * unit,
                           (const char *)path};
        if (!end || file.range.start >= file.range.end)
            return FALSE;
        g_array_append_val(files, file);
        path = end + 1;
    }
    return TRUE;
}

/* A thread's other notes follow its status. */
static void read_thread_note(const Reader *reader, guint type, const guint8 *bytes, gsize size)
{
    PmFrozenThread *thread =
        &g_array_index(reader->threads, PmFrozenThread, reader->threads->len - 1);
    if (type == NT_FPREGSET)
        memcpy(thread->vectors, bytes, MIN(size, sizeof thread->vectors));
    else if (type == NT_SIGINFO && reader->threads->len == 1)
        read_fault(&reader->notes->signal, bytes, size);
    else if (type != 0 && type == (guint)pm_arch.tls.regset && size >= WORD)
        thread->thread_pointer = pm_word_at(bytes);
}

static gboolean read_note(const Reader *reader, guint type, const guint8 *bytes, gsize size)
{
    if (type == NT_PRSTATUS)
        return read_status(reader, bytes, size);
    if (type == NT_PRPSINFO)
        return read_identity(reader->notes, bytes, size);
    if (type == NT_FILE)
        return read_files(reader->notes->files, bytes, size);
    if (type == NT_AUXV)
        read_auxiliary_vector(reader->notes, bytes, size);
    else if (reader->threads->len > 0)
        read_thread_note(reader, type, bytes, size);
    return TRUE;
}

static guint64 padded(guint64 size)
{
    return (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

static gboolean is_owner(const guint8 *name, gsize size, const char *owner)
{
    return size == strlen(owner) + 1 && memcmp(name, owner, size) == 0;
}

static gboolean read_segment(const Reader *reader, const guint8 *bytes, guint64 size)
{
    Elf64_Nhdr header;
    for (guint64 at = 0; at + sizeof header <= size && reader->threads->len <= PM_MAX_THREADS;) {
        memcpy(&header, bytes + at, sizeof header);
        const guint8 *name = bytes + at + sizeof header;
        at += sizeof header + padded(header.n_namesz);
        if (at + header.n_descsz > size)
            return FALSE;
        if ((is_owner(name, header.n_namesz, "CORE") || is_owner(name, header.n_namesz, "LINUX")) &&
            !read_note(reader, header.n_type, bytes + at, header.n_descsz))
            return FALSE;
        at += padded(header.n_descsz);
    }
    return TRUE;
}

gboolean pm_core_notes_read(const PmCoreSegments *core, PmCoreNotes *notes, GArray *threads,
                            GError **error)
{
    notes->files = g_array_new(FALSE, FALSE, sizeof(PmFileNote));
    guint64 total = 0;
    for (guint i = 0; i < core->notes->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(core->notes, Elf64_Phdr, i);
        total += segment->p_filesz;
        if (total > core->size || !read_segment(&(Reader){notes, threads},
                                                core->bytes + segment->p_offset, segment->p_filesz))
            return pm_fail(error, PM_ERROR_INVALID, "its notes are damaged");
    }
    if (threads->len > PM_MAX_THREADS)
        return pm_fail(error, PM_ERROR_LIMIT, "it has more than %d threads", PM_MAX_THREADS);
    if (threads->len == 0 || notes->entry_point == 0)
        return pm_fail(error, PM_ERROR_INVALID, "its notes describe no Linux process");
    pm_ranges_sort(notes->files);
    return TRUE;
}

void pm_core_notes_deinit(PmCoreNotes *notes)
{
    g_clear_pointer(&notes->files, g_array_unref);
}
