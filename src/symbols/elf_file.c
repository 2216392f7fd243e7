#include "symbols/elf_file.h"

#include "base/file.h"

#include <elfutils/libdwelf.h>

enum { MAX_SEGMENTS = 4096, MIN_BUILD_ID = 2, MAX_BUILD_ID = 64 };

char *pm_build_id_format(const void *bytes, gssize size)
{
    if (size < MIN_BUILD_ID || size > MAX_BUILD_ID)
        return NULL;
    GString *text = g_string_new(NULL);
    for (gssize i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", ((const guint8 *)bytes)[i]);
    return g_string_free(text, FALSE);
}

PmElfFile *pm_elf_file_open(int fd)
{
    if (fd < 0)
        return NULL;
    g_autoptr(PmElfFile) file = g_new0(PmElfFile, 1);
    file->fd = fd;
    file->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    elf_version(EV_CURRENT);
    file->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (gelf_getclass(file->elf) != ELFCLASS64)
        return NULL;
    file->bytes = (const guint8 *)elf_rawfile(file->elf, &file->size);
    GElf_Phdr segment;
    for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++)
        g_array_append_val(file->segments, segment);
    const void *id = NULL;
    gssize id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = pm_build_id_format(id, id_size);
    return file->bytes ? g_steal_pointer(&file) : NULL;
}

void pm_elf_file_close(PmElfFile *file)
{
    elf_end(file->elf);
    pm_close(&file->fd);
    g_array_unref(file->segments);
    g_free(file->build_id);
    g_free(file);
}

Elf_Scn *pm_elf_file_section(const PmElfFile *file, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

guint64 pm_elf_file_section_start(const PmElfFile *file, guint64 address)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
            !(header.sh_flags & SHF_TLS) && address - header.sh_addr < header.sh_size)
            return header.sh_addr;
    return 0;
}

const GElf_Phdr *pm_elf_file_segment(const PmElfFile *file, guint type)
{
    for (guint i = 0; i < file->segments->len; i++)
        if (g_array_index(file->segments, GElf_Phdr, i).p_type == type)
            return &g_array_index(file->segments, GElf_Phdr, i);
    return NULL;
}

const guint8 *pm_elf_file_at(const PmElfFile *file, guint64 address, gsize *available)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        guint64 into = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && into < segment->p_filesz &&
            segment->p_offset < file->size && into < file->size - segment->p_offset) {
            *available = MIN(segment->p_filesz, file->size - segment->p_offset) - into;
            return file->bytes + segment->p_offset + into;
        }
    }
    *available = 0;
    return NULL;
}
