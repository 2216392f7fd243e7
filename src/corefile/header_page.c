#include "corefile/header_page.h"

#include "symbols/elf_file.h"

enum { PAGE = 4096 };

gboolean pm_header_page_find(const PmMemorySnapshot *snapshot, guint64 address, PmHeaderPage *page)
{
    *page = (PmHeaderPage){pm_memory_snapshot_at(snapshot, address, PAGE), PAGE};
    if (page->bytes && memcmp(page->bytes, ELFMAG, SELFMAG) == 0)
        return TRUE;
    *page = (PmHeaderPage){0};
    return FALSE;
}

static gboolean copy_out(const PmHeaderPage *page, guint64 offset, void *buffer, gsize size)
{
    if (offset > page->size || size > page->size - offset)
        return FALSE;
    memcpy(buffer, page->bytes + offset, size);
    return TRUE;
}

gboolean pm_header_page_segment(const PmHeaderPage *page, guint index, Elf64_Phdr *segment)
{
    Elf64_Ehdr header;
    return copy_out(page, 0, &header, sizeof header) && index < header.e_phnum &&
           copy_out(page, header.e_phoff + index * sizeof *segment, segment, sizeof *segment);
}

static char *search_notes(const PmHeaderPage *page, const Elf64_Phdr *segment)
{
    guint64 slack = segment->p_align == 8 ? 7 : 3;
    Elf64_Nhdr note;
    for (guint64 at = segment->p_offset;
         at - segment->p_offset < segment->p_filesz && copy_out(page, at, &note, sizeof note);) {
        guint64 value = (at + sizeof note + note.n_namesz + slack) & ~slack;
        if (value + note.n_descsz > page->size)
            break;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(page->bytes + at + sizeof note, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return pm_build_id_format(page->bytes + value, note.n_descsz);
        at = (value + note.n_descsz + slack) & ~slack;
    }
    return NULL;
}

char *pm_header_page_build_id(const PmHeaderPage *page)
{
    char *id = NULL;
    Elf64_Phdr segment;
    for (guint i = 0; !id && pm_header_page_segment(page, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            id = search_notes(page, &segment);
    return id;
}
