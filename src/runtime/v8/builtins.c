#include "runtime/v8/builtins.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, LEAST_SIZE = 512 << 10, MAX_PADDING = 64 * PAGE, COMPARED_BYTES = 256 };

/* The start of .eh_frame_hdr, as linkers write it. Pairs of offsets follow, sorted by the first. */
typedef struct {
    guint8 version, frame_encoding, count_encoding, table_encoding;
    guint32 frame, count;
} Index;

/* From the start of one function with an unwind table to the next. It needs no symbols. */
static PmRange find_widest_gap(const PmElfFile *file)
{
    PmRange widest = {0};
    const GElf_Phdr *segment = pm_elf_file_segment(file, PT_GNU_EH_FRAME);
    gsize size = 0;
    const guint8 *bytes = segment ? pm_elf_file_at(file, segment->p_vaddr, &size) : NULL;
    Index index;
    gint32 pair[2];
    if (!bytes || size < sizeof index)
        return widest;
    memcpy(&index, bytes, sizeof index);
    if (index.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        index.count > (size - sizeof index) / sizeof pair)
        return widest;
    guint64 previous = 0;
    for (gsize i = 0; i < index.count; i++) {
        memcpy(pair, bytes + sizeof index + i * sizeof pair, sizeof pair);
        guint64 start = segment->p_vaddr + (guint64)pair[0];
        /* node's own code for large pages comes last, far beyond the rest. */
        gsize available = 0;
        if (i > 0 && start > previous && start - previous > widest.end - widest.start &&
            pm_elf_file_at(file, previous, &available) && available > start - previous &&
            pm_elf_file_section_start(file, previous) == pm_elf_file_section_start(file, start))
            widest = (PmRange){previous, start};
        previous = start;
    }
    return widest;
}

static gboolean has_table(PmBinary *binary, guint64 address)
{
    Dwarf_Frame *row = pm_binary_unwind_row(binary, address);
    gboolean has_row = row != NULL;
    free(row);
    return has_row;
}

gboolean pm_v8_builtins_find(PmV8Builtins *builtins, PmSpace *space, const PmModule *module)
{
    PmRange gap = find_widest_gap(pm_binary_file(module->binary));
    guint64 start = gap.start - gap.start % PAGE + PAGE;
    while (start - gap.start < MAX_PADDING && has_table(module->binary, start))
        start += PAGE;
    *builtins = (PmV8Builtins){space, {module->bias + start, module->bias + gap.end}};
    return gap.end > start && gap.end - start >= LEAST_SIZE;
}

/* Where V8 cannot map the file again, as when that was replaced, it copies the block. */
static guint64 find_original(const PmV8Builtins *builtins, guint64 copy)
{
    guint8 wanted[COMPARED_BYTES], found[COMPARED_BYTES];
    if (!pm_memory_read(&pm_space_process(builtins->space)->memory, copy, wanted, sizeof wanted))
        return 0;
    for (guint64 skip = 0; skip < MAX_PADDING; skip += PAGE)
        if (pm_memory_read(pm_space_code(builtins->space), builtins->range.start + skip, found,
                           sizeof found) &&
            memcmp(wanted, found, sizeof found) == 0)
            return builtins->range.start + skip;
    return 0;
}

static gboolean holds(const PmV8Builtins *builtins, guint64 address)
{
    return address >= builtins->range.start && address < builtins->range.end;
}

guint64 pm_v8_builtins_locate(PmV8Builtins *builtins, guint64 address)
{
    if (holds(builtins, address))
        return address;
    const PmModule *module = pm_space_module(builtins->space, address);
    if (!module || module->mapping.writable ||
        module->mapping.end - module->mapping.start < LEAST_SIZE)
        return 0;
    guint64 located = 0;
    if (module->binary) {
        const PmModule *own = pm_space_module(builtins->space, builtins->range.start);
        if (own && own->binary &&
            (own->binary == module->binary || own->mapping.inode == module->mapping.inode))
            located = address - module->bias + own->bias;
    } else {
        if (builtins->copy != module->mapping.start)
            builtins->original = find_original(builtins, module->mapping.start);
        builtins->copy = module->mapping.start;
        located = builtins->original != 0 ? address - builtins->copy + builtins->original : 0;
    }
    return holds(builtins, located) ? located : 0;
}
