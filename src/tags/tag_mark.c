#include "tags/tag_mark.h"

#include "proc/variable_value.h"

#include <elf.h>
#include <string.h>

#define REQUESTS_MARK "\177pmprof req v1\0"

enum { MAX_SEGMENTS = 32, MAX_IMAGE = 4 << 20 };

typedef struct {
    Elf64_Ehdr file;
    Elf64_Phdr segments[MAX_SEGMENTS];
} Headers;

/* Returns the number of segments. */
static guint read_headers(const PmMemory *memory, const PmMaps *maps, const PmMapping *code,
                          Headers *headers)
{
    const PmMapping *first = code, *all = (const PmMapping *)maps->mappings->data;
    while (first > all && (first->inode != code->inode || first->offset != 0) &&
           code - first < MAX_SEGMENTS)
        first--;
    if (first->inode != code->inode ||
        !pm_memory_read(memory, first->start, headers, sizeof *headers) ||
        memcmp(headers->file.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    if (headers->file.e_phoff != sizeof headers->file &&
        !pm_memory_read(memory, first->start + headers->file.e_phoff, headers->segments,
                        sizeof headers->segments))
        return 0;
    return MIN(headers->file.e_phnum, MAX_SEGMENTS);
}

gboolean pm_tag_mark_find(const PmMemory *memory, const PmMaps *maps, const PmMapping *code,
                          PmMarks *marks)
{
    *marks = (PmMarks){0};
    Headers headers;
    const Elf64_Phdr *block = NULL, *text = NULL;
    for (guint i = read_headers(memory, maps, code, &headers); i-- > 0;) {
        const Elf64_Phdr *segment = &headers.segments[i];
        if (segment->p_type == PT_TLS)
            block = segment;
        else if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
                 code->offset < segment->p_offset + segment->p_filesz)
            text = segment;
    }
    if (!block || !text || block->p_filesz < PM_TAG_SIZE)
        return TRUE;
    guint64 address =
        code->start - code->offset - (text->p_vaddr - text->p_offset) + block->p_vaddr;
    const PmMapping *data = pm_maps_find(maps, address);
    if (!data || !data->readable ||
        (data->inode != 0 && address - data->start + data->offset != block->p_offset))
        return FALSE;
    gsize size = MIN(block->p_filesz, MAX_IMAGE);
    g_autofree char *image = g_malloc(size);
    size = memory->read(memory, address, image, size);
    const char *tag = memmem(image, size, PM_TAG_MARK, sizeof PM_TAG_MARK);
    const char *counter = memmem(image, size, REQUESTS_MARK, sizeof REQUESTS_MARK);
    *marks = (PmMarks){tag != NULL, tag ? (guint64)(tag - image) : 0,
                       counter ? address + (guint64)(counter - image) + sizeof REQUESTS_MARK : 0};
    return TRUE;
}
