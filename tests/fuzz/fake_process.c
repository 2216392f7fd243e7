#include "fake_process.h"

#include "base/file.h"
#include "symbols/elf_file.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_MAPPINGS = 16 };

static int duplicate(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static int open_proc(const PmOfflineProcess *offline, const char *name G_GNUC_UNUSED)
{
    const GString *text = ((const FakeProcess *)offline)->maps;
    int fd = pm_memory_file(text->str, text->len, NULL);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static int open_path(const PmOfflineProcess *offline, const char *path)
{
    /* Debug links are followed only if the search by build ID fails. */
    return strstr(path, ".build-id") ? -1 : duplicate(((const FakeProcess *)offline)->file);
}

static int open_mapped(const PmOfflineProcess *offline, const PmMapping *mapping)
{
    const FakeProcess *fake = (const FakeProcess *)offline;
    return fake->can_open_mapped && mapping->inode != 0 ? duplicate(fake->file) : -1;
}

static int open_perf_map(const PmOfflineProcess *offline)
{
    return duplicate(((const FakeProcess *)offline)->perf_map);
}

static void area_free(void *area)
{
    g_free(((PmArea *)area)->bytes);
}

FakeProcess *fake_process_create(void)
{
    FakeProcess *fake = g_new(FakeProcess, 1);
    PmMemorySnapshot *snapshot = pm_memory_snapshot_create(NULL);
    g_array_set_clear_func(snapshot->areas, area_free);
    *fake = (FakeProcess){
        .offline = {&snapshot->memory, open_proc, open_path, open_mapped, open_perf_map},
        .process = pm_process_from_offline(&fake->offline),
        .snapshot = snapshot,
        .maps = g_string_new(NULL),
        .file = -1,
        .can_open_mapped = TRUE,
        .perf_map = pm_memory_file("", 0, NULL),
    };
    fake->process->program = g_strdup("/fake");
    return fake;
}

void fake_process_destroy(FakeProcess *fake)
{
    pm_process_close(fake->process);
    pm_memory_snapshot_destroy(fake->snapshot);
    g_string_free(fake->maps, TRUE);
    pm_close(&fake->file);
    pm_close(&fake->perf_map);
    g_free(fake);
}

void fake_process_map(FakeProcess *fake, guint64 start, const void *bytes, gsize size,
                      const char *permissions, guint64 offset, const char *path)
{
    GArray *areas = fake->snapshot->areas;
    if (start + size <= start || areas->len == MAX_MAPPINGS || pm_ranges_at_or_after(areas, start))
        return;
    g_array_append_val(areas, ((PmArea){{start, start + size}, g_memdup2(bytes, size)}));
    g_string_append_printf(fake->maps, "%lx-%lx %s %lx 00:00 %d %s\n", start, start + size,
                           permissions, offset, *path == '/', path);
}

void fake_process_load(FakeProcess *fake, const void *bytes, gsize size, guint64 bias)
{
    fake->file = pm_memory_file(bytes, size, NULL);
    g_autoptr(PmElfFile) file = pm_elf_file_open(duplicate(fake->file));
    for (guint i = 0; file && i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_type == PT_LOAD && segment->p_offset < size)
            fake_process_map(fake, bias + segment->p_vaddr, file->bytes + segment->p_offset,
                             MIN(segment->p_filesz, size - segment->p_offset),
                             segment->p_flags & PF_X ? "r-xp" : "rw-p", segment->p_offset,
                             fake->process->program);
    }
}
