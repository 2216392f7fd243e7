#include "proc/maps.h"

#include "base/ranges.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

static gboolean take_number(char **at, int base, char separator, guint64 *number)
{
    char *end;
    *number = strtoull(*at, &end, base);
    if (end == *at || (*end != separator && *end != '\0'))
        return FALSE;
    *at = end + (*end != '\0');
    return TRUE;
}

static gboolean parse_line(char *at, PmMapping *mapping)
{
    if (!take_number(&at, 16, '-', &mapping->start) || !take_number(&at, 16, ' ', &mapping->end) ||
        strnlen(at, 5) < 5)
        return FALSE;
    mapping->readable = at[0] == 'r';
    mapping->writable = at[1] == 'w';
    mapping->executable = at[2] == 'x';
    mapping->shared = at[3] == 's';
    at += 5;
    guint64 major, minor;
    if (!take_number(&at, 16, ' ', &mapping->offset) || !take_number(&at, 16, ':', &major) ||
        !take_number(&at, 16, ' ', &minor) || !take_number(&at, 10, ' ', &mapping->inode))
        return FALSE;
    mapping->device = makedev(major, minor);
    at += strspn(at, " ");
    mapping->deleted = pm_path_strip_deleted(at);
    mapping->path = at;
    return mapping->start < mapping->end;
}

PmMaps *pm_maps_parse(const char *text)
{
    PmMaps *maps = g_new(PmMaps, 1);
    *maps = (PmMaps){g_array_new(FALSE, FALSE, sizeof(PmMapping)), g_strdup(text)};
    guint64 last_end = 0;
    for (char *cursor = maps->text, *line; (line = pm_text_next_line(&cursor));) {
        PmMapping mapping;
        /* The file is not one instant: a mapping that grew meanwhile overlaps its old self. */
        if (!parse_line(line, &mapping) || mapping.end <= last_end)
            continue;
        if (mapping.start < last_end) {
            mapping.offset += last_end - mapping.start;
            mapping.start = last_end;
        }
        last_end = mapping.end;
        g_array_append_val(maps->mappings, mapping);
    }
    return maps;
}

void pm_maps_destroy(PmMaps *maps)
{
    g_array_unref(maps->mappings);
    g_free(maps->text);
    g_free(maps);
}

const PmMapping *pm_maps_at_or_after(const PmMaps *maps, guint64 address)
{
    return pm_ranges_at_or_after(maps->mappings, address);
}

const PmMapping *pm_maps_find(const PmMaps *maps, guint64 address)
{
    return pm_ranges_find(maps->mappings, address);
}

gboolean pm_mapping_is_unlinked(const PmMapping *mapping)
{
    return mapping->deleted || g_str_has_prefix(mapping->path, "[anon_shmem:");
}

gboolean pm_mapping_has_named_file(const PmMapping *mapping)
{
    return mapping->inode != 0 && !pm_mapping_is_unlinked(mapping) &&
           !g_str_equal(mapping->path, "/dev/zero");
}

gboolean pm_path_strip_deleted(char *path)
{
    static const char suffix[] = " (deleted)";
    if (!g_str_has_suffix(path, suffix))
        return FALSE;
    path[strlen(path) - strlen(suffix)] = '\0';
    return TRUE;
}
