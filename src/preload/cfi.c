#include "preload/cfi.h"

#include "arch/call_frame.h"
#include "preload/objects.h"

#include <dwarf.h>
#include <string.h>
#include <sys/auxv.h>

enum { MOST_REMEMBERED = 4, MOST_WORDS = 1 << 12, MOST_OFFSET = 1 << 27 };

typedef struct {
    enum { UNCHANGED, UNDEFINED, SAVED, LOST } state;
    PmCfiBase base;
    int32_t offset;
} Place;

typedef struct {
    PmCfiBase cfa_base;
    bool cfa_is_saved;
    int64_t cfa_offset;
    Place ra, fp;
} Row;

typedef struct {
    const uint8_t *at, *end;
    uint64_t code_factor, ra_register;
    int64_t data_factor;
    uint8_t encoding;
    bool has_augmentation, is_signal;
    uintptr_t location;
    Row row, initial, remembered[MOST_REMEMBERED];
    unsigned depth;
} Machine;

static uint64_t fixed(Machine *machine, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, machine->at, size);
    machine->at += size;
    return value;
}

static uint64_t leb(Machine *machine, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte = 0x80;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = *machine->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t encoded(Machine *machine, uint8_t encoding)
{
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    size_t size = sizes[encoding % 8];
    return size > 0 ? fixed(machine, size) : leb(machine, false);
}

static PmCfiBase base_of(uint64_t number)
{
    return number == PM_DWARF_SP   ? PM_FROM_SP
           : number == PM_DWARF_FP ? PM_FROM_FP
                                   : PM_FROM_NOWHERE;
}

static void set_place(Machine *machine, uint64_t number, Place place)
{
    if (number == machine->ra_register)
        machine->row.ra = place;
    else if (number == PM_DWARF_FP)
        machine->row.fp = place;
}

static void save_at(Machine *machine, uint64_t number, bool is_signed)
{
    int64_t offset = (int64_t)leb(machine, is_signed) * machine->data_factor;
    set_place(machine, number, (Place){SAVED, PM_FROM_CFA, (int32_t)offset});
}

static void restore(Machine *machine, uint64_t number)
{
    set_place(machine, number, number == PM_DWARF_FP ? machine->initial.fp : machine->initial.ra);
}

/* Signal frames and realigned stacks need only a register plus an offset, and then `last`. */
static Place read_expression(Machine *machine, const char *last)
{
    uint64_t size = leb(machine, false);
    const uint8_t *end = machine->at + size;
    Place place = {LOST, base_of(size > 0 ? *machine->at++ - (uint64_t)DW_OP_breg0 : 0)};
    if (place.base != PM_FROM_NOWHERE) {
        place.offset = (int32_t)leb(machine, true);
        if (machine->at + strlen(last) == end && memcmp(machine->at, last, strlen(last)) == 0)
            place.state = SAVED;
    }
    machine->at = end;
    return place;
}

static bool define_cfa(Machine *machine, uint8_t operation)
{
    Row *row = &machine->row;
    Place place;
    switch (operation) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        row->cfa_base = base_of(leb(machine, false));
        row->cfa_is_saved = false;
        break;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        break;
    case DW_CFA_def_cfa_expression:
        place = read_expression(machine, (const char[]){DW_OP_deref, 0});
        *row = (Row){place.state == SAVED ? place.base : PM_FROM_NOWHERE, true, place.offset,
                     row->ra, row->fp};
        return true;
    default:
        return false;
    }
    if (operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf)
        row->cfa_offset = (int64_t)leb(machine, true) * machine->data_factor;
    else if (operation != DW_CFA_def_cfa_register)
        row->cfa_offset = (int64_t)leb(machine, false);
    return true;
}

static bool define_register(Machine *machine, uint8_t operation)
{
    uint64_t number = leb(machine, false);
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        save_at(machine, number, operation == DW_CFA_offset_extended_sf);
        return true;
    case DW_CFA_restore_extended:
        restore(machine, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set_place(machine, number, (Place){operation == DW_CFA_undefined ? UNDEFINED : UNCHANGED});
        return true;
    case DW_CFA_expression:
        set_place(machine, number, read_expression(machine, ""));
        return true;
    case DW_CFA_val_expression:
        read_expression(machine, "");
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        leb(machine, false);
        break;
    default:
        return false;
    }
    set_place(machine, number, (Place){LOST});
    return true;
}

static bool execute(Machine *machine)
{
    uint8_t operation = *machine->at++, operand = operation & 0x3f;
    switch (operation > operand ? operation - operand : operation) {
    case DW_CFA_advance_loc:
        machine->location += operand * machine->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            fixed(machine, 1U << (operation - DW_CFA_advance_loc1)) * machine->code_factor;
        return true;
    case DW_CFA_offset:
        save_at(machine, operand, false);
        return true;
    case DW_CFA_restore:
        restore(machine, operand);
        return true;
    case DW_CFA_remember_state:
        if (machine->depth == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->depth++] = machine->row;
        return true;
    case DW_CFA_restore_state:
        if (machine->depth == 0)
            return false;
        machine->row = machine->remembered[--machine->depth];
        return true;
    case DW_CFA_GNU_args_size:
        leb(machine, false);
        return true;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* on AArch64, the return address is signed */
        return true;
    default:
        return define_cfa(machine, operation) || define_register(machine, operation);
    }
}

static bool run_until(Machine *machine, uintptr_t address)
{
    while (machine->at < machine->end && machine->location <= address)
        if (!execute(machine))
            return false;
    return true;
}

static void open_record(Machine *machine, const uint8_t *record)
{
    machine->at = record;
    uint64_t size = fixed(machine, 4);
    machine->end = machine->at + size;
}

static bool run_cie(Machine *machine, const uint8_t *cie)
{
    open_record(machine, cie);
    uint8_t version = machine->at[4];
    const char *letters = (const char *)machine->at + 5;
    machine->at = (const uint8_t *)letters + strlen(letters) + 1;
    machine->code_factor = leb(machine, false);
    machine->data_factor = (int64_t)leb(machine, true);
    machine->ra_register = version == 1 ? fixed(machine, 1) : leb(machine, false);
    machine->has_augmentation = *letters == 'z';
    uint64_t size = machine->has_augmentation ? leb(machine, false) : 0;
    const uint8_t *instructions = machine->at + size;
    for (const char *letter = letters; *letter; letter++) {
        machine->is_signal |= *letter == 'S';
        if (*letter == 'R')
            machine->encoding = (uint8_t)fixed(machine, 1);
        else if (*letter == 'L')
            machine->at++;
        else if (*letter == 'P')
            encoded(machine, (uint8_t)fixed(machine, 1));
    }
    machine->at = instructions;
    return (machine->has_augmentation || !*letters) && run_until(machine, UINTPTR_MAX);
}

/* The last entry of .eh_frame_hdr that begins at or before `address`. */
static const uint8_t *find_fde(const PmObject *object, uintptr_t address, uintptr_t *start)
{
    const Elf64_Phdr *segment = pm_object_segment(object, PT_GNU_EH_FRAME, 0);
    const uint8_t *header = segment ? (const uint8_t *)(object->bias + segment->p_vaddr) : NULL;
    if (!header || segment->p_memsz < 12 || header[0] != 1 || header[1] % 8 != DW_EH_PE_udata4 ||
        header[2] != DW_EH_PE_udata4 || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return NULL;
    const struct {
        int32_t start, fde;
    } *table = (const void *)(header + 12);
    uint32_t low = 0, high = *(const uint32_t *)(header + 8);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if ((uintptr_t)(header + table[middle].start) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    *start = low > 0 ? (uintptr_t)(header + table[low - 1].start) : 0;
    return low > 0 ? header + table[low - 1].fde : NULL;
}

static bool fits(const Place *place)
{
    return place->state == SAVED && place->offset % 8 == 0 && place->offset / 8 < MOST_WORDS &&
           place->offset / 8 > -MOST_WORDS;
}

static PmCfiRule reduce(const Machine *machine)
{
    const Row *row = &machine->row;
    PmCfiRule rule = {.bits = 0};
    if (row->ra.state == UNDEFINED)
        rule.kind = PM_CFI_ROOT;
    if (!fits(&row->ra) || row->cfa_base == PM_FROM_NOWHERE || row->cfa_offset >= MOST_OFFSET ||
        row->cfa_offset <= -MOST_OFFSET)
        return rule;
    rule.kind = machine->is_signal ? PM_CFI_SIGNAL : PM_CFI_CALL;
    rule.cfa_offset = row->cfa_offset;
    rule.cfa_is_from_fp = row->cfa_base == PM_FROM_FP;
    rule.cfa_is_saved = row->cfa_is_saved;
    rule.ra_base = row->ra.base;
    rule.ra_words = row->ra.offset / 8;
    rule.fp_base = fits(&row->fp) ? row->fp.base : PM_FROM_NOWHERE;
    rule.fp_words = row->fp.offset / 8;
    rule.fp_is_lost = !fits(&row->fp) && row->fp.state != UNCHANGED;
    return rule;
}

static bool is_sigreturn(const PmObject *object, uintptr_t address)
{
    const uint64_t code = PM_SIGRETURN_CODE;
    return code != 0 && pm_object_segment(object, PT_LOAD, address) &&
           pm_object_segment(object, PT_LOAD, address + sizeof code - 1) &&
           memcmp((const void *)address, &code, sizeof code) == 0;
}

PmCfiRule pm_cfi_rule(uintptr_t address)
{
    PmCfiRule none = {.bits = 0};
    PmObject object;
    if (!pm_object_find(address, &object))
        return none;
    if (is_sigreturn(&object, address + 1))
        return (PmCfiRule){.kind = PM_CFI_SIGNAL,
                           .cfa_offset = 8 * PM_SIGNAL_SP_WORD,
                           .cfa_is_saved = true,
                           .ra_base = PM_FROM_SP,
                           .ra_words = PM_SIGNAL_PC_WORD,
                           .fp_base = PM_FROM_SP,
                           .fp_words = PM_SIGNAL_FP_WORD};
    uintptr_t start;
    const uint8_t *fde = find_fde(&object, address, &start);
    Machine machine = {0};
    uint32_t to_cie = 0;
    if (fde)
        memcpy(&to_cie, fde + 4, sizeof to_cie);
    if (fde && run_cie(&machine, fde + 4 - to_cie)) {
        open_record(&machine, fde);
        machine.at += 4;
        encoded(&machine, machine.encoding);
        if (address - start < encoded(&machine, machine.encoding)) {
            uint64_t skipped = machine.has_augmentation ? leb(&machine, false) : 0;
            machine.at += skipped;
            machine.initial = machine.row;
            machine.location = start;
            return run_until(&machine, address) ? reduce(&machine) : none;
        }
    }
    /* The loader's entry point, under the constructors, has no table. */
    none.kind =
        object.bias != 0 && object.bias == getauxval(AT_BASE) ? PM_CFI_ROOT : PM_CFI_UNKNOWN;
    return none;
}
