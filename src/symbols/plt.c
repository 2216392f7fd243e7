#include "symbols/plt.h"

#include "arch/arch.h"
#include "base/ranges.h"
#include "proc/memory_reservation.h"
#include "symbols/relocations.h"

#include <string.h>

/* Entries have 8 or 16 bytes, and 24 on AArch64 with branch protection. */
enum { ALIGNMENT = 8, MAX_ENTRY = 24, MAX_INSTRUCTIONS = 3 };

typedef struct {
    PmRange range;
    const char *symbol;
    guint64 resolver;
    gboolean is_for_plt;
} Slot;

struct PmPlt {
    PmMemory code;
    const PmElfFile *file;
    GArray *sections; /* PmRange */
    GArray *slots;    /* Slot; built when it is first needed */
};

static gsize read_code(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    gsize available;
    const guint8 *bytes = pm_elf_file_at(((const PmPlt *)memory)->file, address, &available);
    if (bytes && size > 0)
        memcpy(buffer, bytes, MIN(size, available));
    return MIN(size, available);
}

PmPlt *pm_plt_open(const PmElfFile *file)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    PmPlt *plt = g_new(PmPlt, 1);
    *plt = (PmPlt){{read_code}, file, g_array_new(FALSE, FALSE, sizeof(PmRange))};
    GElf_Shdr header;
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (pm_elf_file_section(file, names[i], &header))
            g_array_append_val(plt->sections,
                               ((PmRange){header.sh_addr, header.sh_addr + header.sh_size}));
    pm_ranges_sort(plt->sections);
    return plt;
}

void pm_plt_close(PmPlt *plt)
{
    g_array_unref(plt->sections);
    g_clear_pointer(&plt->slots, g_array_unref);
    g_free(plt);
}

static gboolean is_indirect(const PmRelocation *relocation)
{
    return relocation->type ==
           (pm_arch.elf_machine == EM_AARCH64 ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE);
}

static gboolean add_slot(const PmRelocation *relocation, void *slots)
{
    Slot slot = {{relocation->slot, relocation->slot + 1}, relocation->name};
    slot.resolver = is_indirect(relocation) ? relocation->addend : 0;
    slot.is_for_plt = relocation->is_for_plt;
    if (!slot.is_for_plt && slot.resolver == 0 && relocation->type != pm_arch.address_relocation)
        return TRUE;
    g_array_append_val((GArray *)slots, slot);
    /* Growing and sorting each take a second table. */
    return pm_reserve(PM_MEMORY_ESSENTIAL, 3 * sizeof slot);
}

static const Slot *find_slot(PmPlt *plt, guint64 address)
{
    if (!plt->slots) {
        plt->slots = g_array_new(FALSE, FALSE, sizeof(Slot));
        pm_relocations_visit(plt->file, plt->file->dynamic_bias, add_slot, plt->slots);
        pm_ranges_sort(plt->slots);
    }
    return pm_ranges_find(plt->slots, address);
}

/* mold's entries load their index before they jump. */
static guint64 slot_of_entry(const PmPlt *plt, guint64 start)
{
    guint64 slot = pm_arch_stub_slot(&plt->code, start), at = start;
    PmInstruction step = {PM_OP_OTHER};
    for (int i = 0; slot == 0 && i < MAX_INSTRUCTIONS && step.operation == PM_OP_OTHER &&
                    pm_arch_decode(&plt->code, at, &step);
         i++, at += step.size)
        slot = step.operation == PM_OP_JUMP ? step.slot : 0;
    return slot;
}

/* Whether an entry that begins at `start` comes to `address` before it has jumped away. */
static gboolean reaches(const PmPlt *plt, guint64 start, guint64 address)
{
    PmInstruction step = {PM_OP_OTHER};
    while (start <= address && step.operation == PM_OP_OTHER &&
           pm_arch_decode(&plt->code, start, &step))
        start += step.size;
    return start > address;
}

/* The earliest start that fits is taken, since the rest of an entry can pass for a whole one. */
static const Slot *find_entry(PmPlt *plt, guint64 address, guint64 lowest, guint64 *start)
{
    guint64 last = address - address % ALIGNMENT;
    for (*start = MAX(last - MIN(last, MAX_ENTRY - ALIGNMENT), lowest); *start <= last;
         *start += ALIGNMENT) {
        guint64 place = reaches(plt, *start, address) ? slot_of_entry(plt, *start) : 0;
        const Slot *slot = place != 0 ? find_slot(plt, place) : NULL;
        if (slot)
            return slot;
    }
    return NULL;
}

gboolean pm_plt_find(PmPlt *plt, guint64 address, guint64 extent, PmPltEntry *entry)
{
    const PmRange *section = pm_ranges_find(plt->sections, address);
    if (!section && plt->sections->len > 0)
        return FALSE;
    guint64 start;
    const Slot *slot = find_entry(plt, address, section ? section->start : extent, &start);
    *entry = slot ? (PmPltEntry){start, slot->symbol, slot->resolver} : (PmPltEntry){0};
    /* With -fno-plt, any function can end in a jump through the slot of an address. */
    return section || (slot && (slot->is_for_plt || extent == 0 ||
                                pm_arch_stub_slot(&plt->code, extent) != 0));
}
