#include "symbols/dwarf_package.h"

#include "base/file.h"
#include "base/log.h"
#include "proc/memory_reservation.h"
#include "symbols/elf_builder.h"

#include <string.h>

/* The identifiers of the index's columns. Version 2 has no range lists, and macros in their place.
 */
enum { COLUMN_INFO = 1, COLUMN_ABBREV = 3, COLUMN_STRING_OFFSETS = 6, COLUMN_RANGE_LISTS = 8 };
enum { MAX_COLUMNS = 16, MAX_UNIT = 1 << 30, STANDARD_VERSION = 5, STANDARD_OFFSETS_HEADER = 8 };
enum { COPIES = 3 }; /* the file, and its array as that grows */

typedef struct {
    guint16 version, padding;
    guint32 columns, units, slots;
} Header;

/* After the header: an ID and a row for each slot, the columns' names, offsets, and sizes. */
typedef struct {
    Header header;
    const guint8 *names, *offsets, *sizes; /* the last two are the unit's rows */
} Entry;

static gboolean reserve(guint64 bytes)
{
    if (pm_reserve(PM_MEMORY_OPTIONAL, bytes))
        return TRUE;
    pm_log_once(PM_NO_HEADROOM " to read a .dwp file, so inlined calls are missing");
    return FALSE;
}

static PmSection whole_section(const PmElfFile *package, const char *name)
{
    GElf_Shdr header;
    GElf_Chdr packed;
    Elf_Scn *section = pm_elf_file_section(package, name, &header);
    if (section && gelf_getchdr(section, &packed) &&
        (!reserve(packed.ch_size) || elf_compress(section, 0, 0) < 0))
        section = NULL;
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (PmSection){name, data->d_buf, data->d_size} : (PmSection){name};
}

static guint32 word_at(const guint8 *table, gsize index)
{
    guint32 word;
    memcpy(&word, table + index * sizeof word, sizeof word);
    return word;
}

static gboolean find_entry(PmSection index, guint64 id, Entry *entry)
{
    Header header;
    if (index.size < sizeof header)
        return FALSE;
    memcpy(&header, index.bytes, sizeof header);
    gsize row_size = header.columns * sizeof(guint32);
    gsize rows_at = sizeof header + header.slots * sizeof id;
    gsize names_at = rows_at + header.slots * sizeof(guint32);
    if (header.columns > MAX_COLUMNS ||
        names_at + (1 + 2 * (gsize)header.units) * row_size > index.size)
        return FALSE;
    for (gsize slot = 0; slot < header.slots; slot++) {
        if (memcmp(index.bytes + sizeof header + slot * sizeof id, &id, sizeof id) != 0)
            continue;
        guint32 row = word_at(index.bytes + rows_at, slot);
        if (row == 0 || row > header.units)
            return FALSE;
        const guint8 *names = index.bytes + names_at, *offsets = names + row * row_size;
        *entry = (Entry){header, names, offsets, offsets + header.units * row_size};
        return TRUE;
    }
    return FALSE;
}

static PmSection contribution(const PmElfFile *package, const Entry *entry, guint32 column,
                              const char *name)
{
    PmSection whole = whole_section(package, name);
    for (gsize i = 0; whole.bytes && i < entry->header.columns; i++) {
        gsize offset = word_at(entry->offsets, i), size = word_at(entry->sizes, i);
        if (word_at(entry->names, i) == column && offset + size <= whole.size)
            return (PmSection){name, whole.bytes + offset, size};
    }
    return (PmSection){name};
}

/* All units share the strings, so only this one's are copied. Rewrites `offsets` for the copy. */
static GByteArray *gather_strings(PmSection all, guint8 *offsets, gsize count)
{
    g_autoptr(GByteArray) own = g_byte_array_new();
    for (gsize i = 0; i < count; i++) {
        guint32 from = word_at(offsets, i), to = own->len;
        const guint8 *end = from < all.size ? memchr(all.bytes + from, 0, all.size - from) : NULL;
        gsize size = end ? (gsize)(end - all.bytes) + 1 - from : 0;
        if (!end || to + size > MIN(all.size, MAX_UNIT) || !reserve(COPIES * size))
            return NULL;
        g_byte_array_append(own, all.bytes + from, (guint)size);
        memcpy(offsets + i * sizeof to, &to, sizeof to);
    }
    return g_steal_pointer(&own);
}

PmElfFile *pm_dwarf_package_extract(const PmElfFile *package, guint64 id)
{
    Entry entry;
    if (!find_entry(whole_section(package, ".debug_cu_index"), id, &entry))
        return NULL;
    gboolean is_standard = entry.header.version == STANDARD_VERSION;
    PmSection offsets =
        contribution(package, &entry, COLUMN_STRING_OFFSETS, ".debug_str_offsets.dwo");
    PmSection info = contribution(package, &entry, COLUMN_INFO, ".debug_info.dwo");
    PmSection abbrev = contribution(package, &entry, COLUMN_ABBREV, ".debug_abbrev.dwo");
    PmSection ranges = contribution(package, &entry, COLUMN_RANGE_LISTS, ".debug_rnglists.dwo");
    guint64 size = offsets.size + info.size + abbrev.size + ranges.size;
    gsize skipped = MIN(offsets.size, is_standard ? STANDARD_OFFSETS_HEADER : 0);
    if (offsets.size == 0 || size > MAX_UNIT || !reserve(offsets.size))
        return NULL;
    g_autofree guint8 *rewritten = g_memdup2(offsets.bytes, offsets.size);
    PmSection all = whole_section(package, ".debug_str.dwo");
    g_autoptr(GByteArray) strings =
        gather_strings(all, rewritten + skipped, (offsets.size - skipped) / sizeof(guint32));
    if (!strings || !reserve(COPIES * (size + strings->len)))
        return NULL;
    const PmSection sections[] = {
        info,
        abbrev,
        ranges,
        {offsets.name, rewritten, offsets.size},
        {all.name, strings->data, strings->len},
    };
    g_autoptr(GByteArray) image = pm_elf_build(sections, G_N_ELEMENTS(sections));
    return pm_elf_file_open(pm_memory_file(image->data, image->len, NULL));
}
