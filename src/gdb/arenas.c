#include "gdb/arenas.h"

#include "base/error.h"
#include "formats/gdb_output.h"
#include "gdb/core.h"

static const char arenas_script[] = {
#include "scripts/gdb/arenas.gdb.inc"
};

/* An arena other than the main one lies at the start of an aligned heap. */
enum { HEAP_ALIGNMENT = 64 << 20, ARENA_BYTES = 4096, MAX_DATA = 16 << 20 };

static void add_copy(PmCore *core, GPtrArray *copies, const PmMemory *memory, guint64 start,
                     gsize size)
{
    PmRegion region = {.start = start, .bytes = g_malloc(size)};
    region.size = memory->read(memory, start, region.bytes, size);
    g_ptr_array_add(copies, region.bytes);
    pm_core_add_region(core, &region);
}

static int write_core(PmSpace *space, const PmModule *libc, GError **error)
{
    const PmProcess *process = pm_space_process(space);
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(PmCore) core = pm_core_create();
    pm_core_add_thread(core, process->pid, &(PmRegisters){0});
    const GArray *mappings = pm_space_maps(space)->mappings;
    for (guint i = 0; i < mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(mappings, PmMapping, i);
        guint64 aligned = (mapping->start + HEAP_ALIGNMENT - 1) & -(guint64)HEAP_ALIGNMENT;
        if (mapping->writable && mapping->inode == libc->mapping.inode)
            add_copy(core, copies, &process->memory, mapping->start,
                     MIN(mapping->end - mapping->start, MAX_DATA));
        else if (mapping->writable && mapping->inode == 0 && aligned < mapping->end)
            add_copy(core, copies, &process->memory, aligned, ARENA_BYTES);
    }
    return pm_core_write(core, error);
}

gboolean pm_gdb_read_arenas(const PmGdbSettings *settings, PmSpace *space, const PmModule *libc,
                            PmHeap *heap, GError **error)
{
    const PmElfFile *symbols = pm_binary_debug_file(libc->binary);
    GElf_Shdr header;
    if (!symbols)
        symbols = pm_binary_file(libc->binary);
    if (!pm_elf_file_section(symbols, ".debug_info", &header))
        return pm_fail(error, PM_ERROR_NOT_FOUND,
                       "libc has no debug symbols; install them (libc6-dbg on Debian)");
    int core = write_core(space, libc, error);
    if (core < 0)
        return FALSE;
    g_autoptr(PmGdbSession) session = pm_gdb_session_create(settings, pm_space_process(space));
    pm_gdb_session_load(session, symbols, libc->bias);
    pm_gdb_session_load_core(session, core);
    pm_gdb_session_add(session, "%s", arenas_script);
    g_autoptr(GString) output = pm_gdb_session_run(session, error);
    PmGdbArenas totals;
    if (!output)
        return FALSE;
    if (!pm_gdb_output_arenas(output->str, &totals))
        return pm_fail(error, PM_ERROR_FAILED, "the ring of arenas does not close");
    heap->figure[PM_HEAP_ARENAS] = (gint64)totals.arenas;
    heap->figure[PM_HEAP_SYSTEM] = (gint64)(totals.arena_bytes + totals.mmapped_bytes);
    heap->figure[PM_HEAP_MMAPPED] = (gint64)totals.mmapped_bytes;
    return TRUE;
}
