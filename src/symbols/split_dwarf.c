/*
 * libdw joins a skeleton to its unit only by opening the path that the skeleton names: outside the
 * target's root, and whatever kind of file that is. So it is never asked about a real skeleton. It
 * gets a proxy, which names the descriptor of a file that was found by pmprof's own rules.
 */
#include "symbols/split_dwarf.h"

#include "base/log.h"
#include "proc/memory_reservation.h"
#include "symbols/dwarf_memory.h"
#include "symbols/dwarf_package.h"
#include "symbols/dwarf_scopes.h"
#include "symbols/elf_builder.h"

#include <dwarf.h>
#include <string.h>

typedef struct {
    GByteArray *image;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_Die entries;
} Proxy;

struct PmSplitDwarf {
    const PmElfFile *file;
    PmElfFile *package;
    GHashTable *proxies; /* by the skeleton's unit; NULL if nothing was found */
};

/* A skeleton of DWARF 4, which serves a unit of either version. */
typedef struct __attribute__((packed)) {
    guint32 length;
    guint16 version;
    guint32 abbreviations;
    guint8 address_size, code;
    guint64 id, low_pc;
    char path[32];
} Skeleton;

#define TWO_BYTE_LEB128(number) ((number) % 128 | 128), ((number) / 128)

static void proxy_destroy(void *data)
{
    Proxy *proxy = data;
    if (!proxy)
        return;
    dwarf_end(proxy->dwarf);
    elf_end(proxy->elf);
    g_byte_array_unref(proxy->image);
    g_free(proxy);
}

PmSplitDwarf *pm_split_dwarf_create(const PmElfFile *file)
{
    PmSplitDwarf *split = g_new(PmSplitDwarf, 1);
    *split = (PmSplitDwarf){file, NULL, g_hash_table_new_full(NULL, NULL, NULL, proxy_destroy)};
    return split;
}

void pm_split_dwarf_destroy(PmSplitDwarf *split)
{
    g_hash_table_unref(split->proxies);
    g_clear_pointer(&split->package, pm_elf_file_close);
    g_free(split);
}

typedef struct {
    PmSplitDwarf *split;
    Dwarf_Die *unit;
    guint64 id;
    Proxy *found;
} Hunt;

static Dwarf_Word base_of(Dwarf_Die *unit, guint name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word base = 0;
    dwarf_formudata(dwarf_attr(unit, name, &attribute), &base);
    return base;
}

/* Makes a section of the proxy the binary's own, from `base` on, without a copy. */
static void share_section(Proxy *proxy, gsize index, const Elf_Data *whole, Dwarf_Word base)
{
    Elf_Scn *section = elf_getscn(proxy->elf, index);
    /* Which of the two libdw reads depends on its version. */
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    for (gsize i = 0; i < G_N_ELEMENTS(views); i++)
        if (views[i] && whole && base < whole->d_size) {
            views[i]->d_buf = (guint8 *)whole->d_buf + base;
            views[i]->d_size = whole->d_size - base;
        }
}

static Proxy *proxy_create(const Hunt *hunt, int fd)
{
    static const guint8 abbreviations[] = {1,
                                           DW_TAG_compile_unit,
                                           DW_CHILDREN_no,
                                           TWO_BYTE_LEB128(DW_AT_GNU_dwo_id),
                                           DW_FORM_data8,
                                           DW_AT_low_pc,
                                           DW_FORM_addr,
                                           TWO_BYTE_LEB128(DW_AT_GNU_dwo_name),
                                           DW_FORM_string,
                                           0,
                                           0,
                                           0};
    Dwarf_Die *unit = hunt->unit;
    Dwarf_Addr low_pc = 0;
    dwarf_lowpc(unit, &low_pc);
    Skeleton skeleton = {
        sizeof skeleton - sizeof skeleton.length, 4, 0, sizeof low_pc, 1, hunt->id, low_pc};
    g_snprintf(skeleton.path, sizeof skeleton.path, "/proc/self/fd/%d", fd);
    const guint8 placeholder = 0;
    const PmSection sections[] = {
        {".debug_addr", &placeholder, 1},
        {".debug_ranges", &placeholder, 1},
        {".debug_info", (const guint8 *)&skeleton, sizeof skeleton},
        {".debug_abbrev", abbreviations, sizeof abbreviations},
    };
    Proxy *proxy = g_new0(Proxy, 1);
    proxy->image = pm_elf_build(sections, G_N_ELEMENTS(sections));
    proxy->elf = elf_memory((char *)proxy->image->data, proxy->image->len);
    const PmElfFile *file = hunt->split->file;
    share_section(proxy, 1, pm_dwarf_section(file, ".debug_addr"),
                  base_of(unit, DW_AT_addr_base) ?: base_of(unit, DW_AT_GNU_addr_base));
    share_section(proxy, 2, pm_dwarf_section(file, ".debug_ranges"),
                  base_of(unit, DW_AT_GNU_ranges_base));
    proxy->dwarf = dwarf_begin_elf(proxy->elf, DWARF_C_READ, NULL);
    return proxy;
}

/* libdw would follow a link to a further file by itself, under any name that it knows for one. */
static gboolean has_link(const PmElfFile *file)
{
    size_t names = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(file->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) &&
            strstr(elf_strptr(file->elf, names, header.sh_name) ?: "", "debugaltlink"))
            return TRUE;
    return FALSE;
}

static gboolean try_object(const PmElfFile *file, void *data)
{
    Hunt *hunt = data;
    if (has_link(file))
        return FALSE;
    /* The tables of functions and scopes are smaller than the entries that they are made from. */
    if (!pm_reserve(PM_MEMORY_OPTIONAL, file->size + 2 * pm_dwarf_memory_to_open(file))) {
        pm_log_once(PM_NO_HEADROOM " to read a .dwo file, so inlined calls are missing");
        return FALSE;
    }
    Proxy *proxy = proxy_create(hunt, file->fd);
    Dwarf_CU *skeleton;
    /* This is where libdw opens the file, and compares the IDs. */
    if (dwarf_get_units(proxy->dwarf, NULL, &skeleton, NULL, NULL, NULL, &proxy->entries) == 0 &&
        proxy->entries.addr)
        hunt->found = proxy;
    else
        proxy_destroy(proxy);
    return hunt->found != NULL;
}

static gboolean try_package(const PmElfFile *package, void *data)
{
    g_autoptr(PmElfFile) file = pm_dwarf_package_extract(package, ((const Hunt *)data)->id);
    return file && try_object(file, data);
}

static void find_entries(Hunt *hunt, const PmDebugSearch *search, const char *name)
{
    PmSplitDwarf *split = hunt->split;
    g_autofree char *package = g_strconcat(search->path, ".dwp", NULL);
    if (split->package)
        try_package(split->package, hunt);
    else
        split->package = pm_debug_file_find_split(search, package, try_package, hunt);
    if (hunt->found)
        return;
    const char *directory =
        g_path_is_absolute(name) ? NULL : pm_dwarf_text(hunt->unit, DW_AT_comp_dir);
    g_autofree char *path = g_build_filename(directory ?: "", name, NULL);
    PmElfFile *object = pm_debug_file_find_split(search, path, try_object, hunt);
    g_clear_pointer(&object, pm_elf_file_close);
}

Dwarf_Die pm_split_dwarf_entries(PmSplitDwarf *split, const PmDebugSearch *search, Dwarf_Die *unit)
{
    Hunt hunt = {split, unit};
    if (!g_hash_table_lookup_extended(split->proxies, unit->cu, NULL, (void **)&hunt.found)) {
        const char *name =
            pm_dwarf_text(unit, DW_AT_dwo_name) ?: pm_dwarf_text(unit, DW_AT_GNU_dwo_name);
        if (!name)
            return *unit;
        dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &hunt.id, NULL, NULL);
        /* libdw takes a unit of DWARF 4 for a skeleton only if it has no children. */
        hunt.id = hunt.id ?: base_of(unit, DW_AT_GNU_dwo_id);
        find_entries(&hunt, search, name);
        g_hash_table_insert(split->proxies, unit->cu, hunt.found);
    }
    return hunt.found ? hunt.found->entries : *unit;
}
