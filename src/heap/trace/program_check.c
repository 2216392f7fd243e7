#include "heap/trace/program_check.h"

#include "base/file.h"
#include "proc/root.h"
#include "symbols/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ONLY_LIBC ", so only what it takes from the C library's malloc or from mmap is seen"

/* In two parts, or pmprof would find the text in itself. */
static gboolean has_text(const PmElfFile *file, const char *start, const char *rest)
{
    GElf_Shdr header;
    g_autofree char *text = g_strconcat(start, rest, NULL);
    return pm_elf_file_section(file, ".rodata", &header) && header.sh_offset <= file->size &&
           memmem(file->bytes + header.sh_offset,
                  MIN(header.sh_size, file->size - header.sh_offset), text, strlen(text));
}

static gboolean exports_malloc(const PmElfFile *file)
{
    GElf_Shdr header;
    Elf_Data *symbols = elf_getdata(pm_elf_file_section(file, ".dynsym", &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF &&
            g_strcmp0(elf_strptr(file->elf, header.sh_link, symbol.st_name), "malloc") == 0)
            return TRUE;
    return FALSE;
}

static gboolean gains_privileges(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getgid()) ||
            (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0));
}

static const char *linked_allocator(const PmElfFile *file, gboolean has_jemalloc)
{
    GElf_Shdr header;
    if (has_jemalloc)
        return "has jemalloc linked in" ONLY_LIBC;
    if (has_text(file, "mimalloc", ": error: "))
        return "has mimalloc linked in" ONLY_LIBC;
    if (pm_elf_file_section(file, ".go.buildinfo", &header))
        return "has Go's own heap" ONLY_LIBC;
    return exports_malloc(file) ? "has its own malloc linked in" ONLY_LIBC : NULL;
}

PmProgramCheck pm_program_check(const char *path)
{
    pm_autofd int handle = open(path, O_PATH | O_CLOEXEC);
    g_autoptr(PmElfFile) file = pm_elf_file_open(pm_reopen_regular(handle));
    if (!file)
        return (PmProgramCheck){0};
    if (gains_privileges(file->fd))
        return (PmProgramCheck){"is setuid, or gains privileges otherwise, so it cannot be traced"};
    gboolean has_jemalloc = has_text(file, "<jemalloc>", ": ");
    return (PmProgramCheck){pm_elf_file_segment(file, PT_INTERP)
                                ? linked_allocator(file, has_jemalloc)
                                : "is statically linked, so it cannot be traced",
                            has_jemalloc && has_text(file, "heap_v2", "/")};
}
