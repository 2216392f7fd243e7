#include "proc/smaps.h"

#include "base/error.h"
#include "base/text.h"

#include <elf.h>
#include <string.h>

enum { KIB = 1024 };

static gboolean is_elf_header(const PmProcess *process, const PmMapping *mapping)
{
    char magic[SELFMAG];
    return mapping->offset == 0 &&
           pm_memory_read(&process->memory, mapping->start, magic, sizeof magic) &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static gboolean is_dumped(const PmProcess *process, const PmMappingUsage *usage, const char *flags)
{
    const PmMapping *mapping = usage->mapping;
    if (strstr(flags, " io") || strstr(flags, " dd"))
        return FALSE;
    if (usage->is_hugetlb)
        return !strstr(flags, " sh");
    if (!pm_mapping_has_named_file(mapping))
        return TRUE;
    return !strstr(flags, " sh") &&
           (usage->anonymous + usage->swapped > 0 || is_elf_header(process, mapping));
}

static guint64 bytes_in(const char *line)
{
    return KIB * g_ascii_strtoull(strchr(line, ':') + 1, NULL, 10);
}

static void add_figure(PmMappingUsage *usage, const char *line)
{
    if (g_str_has_prefix(line, "Anonymous:"))
        usage->anonymous = bytes_in(line);
    if (g_str_has_prefix(line, "Swap:"))
        usage->swapped = bytes_in(line);
    if (g_str_has_prefix(line, "Rss:") || g_str_has_prefix(line, "Private_Hugetlb:") ||
        g_str_has_prefix(line, "Shared_Hugetlb:"))
        usage->resident += bytes_in(line);
    if (g_str_has_prefix(line, "Shared_") && strchr(line, ':'))
        usage->shared += bytes_in(line);
}

gboolean pm_smaps_read(const PmProcess *process, PmSmaps *smaps, GError **error)
{
    g_autoptr(GString) text = pm_process_read_file(process, "smaps");
    if (!text)
        return pm_fail_errno(error, "cannot read the memory map of process %d", process->pid);
    *smaps = (PmSmaps){pm_maps_parse(text->str), g_array_new(FALSE, FALSE, sizeof(PmMappingUsage))};
    PmMappingUsage usage = {0};
    guint64 last_end = 0; /* a mapping that grows during the read is listed twice */
    for (char *cursor = text->str, *line; (line = pm_text_next_line(&cursor));) {
        if (!g_ascii_isupper(*line)) {
            usage = (PmMappingUsage){pm_maps_find(smaps->maps, g_ascii_strtoull(line, NULL, 16))};
        } else if (g_str_has_prefix(line, "VmFlags:") && usage.mapping &&
                   usage.mapping->start >= last_end) {
            last_end = usage.mapping->end;
            usage.is_hugetlb = strstr(line, " ht") != NULL;
            usage.is_dumped = is_dumped(process, &usage, line);
            g_array_append_val(smaps->usages, usage);
        } else {
            add_figure(&usage, line);
        }
    }
    return TRUE;
}

void pm_smaps_deinit(PmSmaps *smaps)
{
    g_clear_pointer(&smaps->maps, pm_maps_destroy);
    g_clear_pointer(&smaps->usages, g_array_unref);
}

guint64 pm_smaps_left_out(const PmSmaps *smaps)
{
    guint64 bytes = 0;
    for (guint i = 0; i < smaps->usages->len; i++) {
        const PmMappingUsage *usage = &g_array_index(smaps->usages, PmMappingUsage, i);
        bytes += !usage->is_dumped && usage->mapping->writable ? usage->resident : 0;
    }
    return bytes;
}
