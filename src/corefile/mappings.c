/*
 * The kernel writes a segment for every mapping, even if it leaves out the contents. GDB writes
 * none for unchanged parts of files, so those have only the binary's own headers to tell whether
 * they are code.
 */
#include "corefile/mappings.h"

#include "corefile/header_page.h"
#include "runtime/runtime.h"

typedef struct {
    guint inode;
    PmHeaderPage header;
} File;

typedef struct {
    const PmCoreNotes *notes;
    const PmMemorySnapshot *snapshot;
    GHashTable *files; /* File, by path */
    GString *text;
} Writer;

static const File *find_file(const Writer *writer, const PmFileNote *note)
{
    File *file = g_hash_table_lookup(writer->files, note->path);
    if (!file) {
        file = g_new0(File, 1);
        file->inode = g_hash_table_size(writer->files) + 1;
        g_hash_table_insert(writer->files, (void *)note->path, file);
    }
    if (note->offset == 0 && !file->header.bytes)
        pm_header_page_find(writer->snapshot, note->range.start, &file->header);
    return file;
}

static guint guess_flags(const Writer *writer, const PmFileNote *note)
{
    const PmHeaderPage *header = &find_file(writer, note)->header;
    guint64 page = writer->notes->page_size;
    guint64 end = note->offset + (note->range.end - note->range.start);
    Elf64_Phdr segment;
    for (guint i = 0; pm_header_page_segment(header, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            note->offset + page > segment.p_offset &&
            end < segment.p_offset + segment.p_filesz + page)
            return PF_R | PF_X;
    return pm_runtime_is_code_file(note->path) ? PF_R | PF_X : PF_R;
}

static gboolean holds(PmRange range, guint64 address)
{
    return address != 0 && range.start <= address && address < range.end;
}

static void write_line(const Writer *writer, PmRange range, guint flags, const PmFileNote *file)
{
    g_string_append_printf(writer->text, "%lx-%lx %c%c%cp %lx 0:0 %u ", range.start, range.end,
                           flags & PF_R ? 'r' : '-', flags & PF_W ? 'w' : '-',
                           flags & PF_X ? 'x' : '-',
                           file ? file->offset + (range.start - file->range.start) : 0,
                           file ? find_file(writer, file)->inode : 0);
    const char *path = file                                    ? file->path
                       : holds(range, writer->notes->in_stack) ? "[stack]"
                       : holds(range, writer->notes->vdso)     ? "[vdso]"
                                                               : "";
    for (const char *end = path + strnlen(path, PATH_MAX); path < end; path++)
        g_string_append_len(writer->text, *path == '\n' ? "\\012" : path, *path == '\n' ? 4 : 1);
    g_string_append_c(writer->text, '\n');
}

/* Writes the parts of files that lie in a gap between segments. */
static void write_gap(const Writer *writer, PmRange gap)
{
    const PmFileNote *file;
    while (gap.start < gap.end && (file = pm_ranges_at_or_after(writer->notes->files, gap.start)) &&
           file->range.start < gap.end && file->range.end > gap.start) {
        PmRange part = {MAX(file->range.start, gap.start), MIN(file->range.end, gap.end)};
        write_line(writer, part, guess_flags(writer, file), file);
        gap.start = part.end;
    }
}

GString *pm_core_mappings_text(const PmCoreSegments *core, const PmCoreNotes *notes,
                               const PmMemorySnapshot *snapshot)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    Writer writer = {notes, snapshot, files, g_string_new(NULL)};
    guint64 end = 0;
    for (guint i = 0; i < core->loads->len; i++) {
        const Elf64_Phdr *load = &g_array_index(core->loads, Elf64_Phdr, i);
        write_gap(&writer, (PmRange){end, load->p_vaddr});
        end = load->p_vaddr + load->p_memsz;
        write_line(&writer, (PmRange){load->p_vaddr, end}, load->p_flags,
                   pm_ranges_find(notes->files, load->p_vaddr));
    }
    write_gap(&writer, (PmRange){end, G_MAXUINT64});
    return writer.text;
}
