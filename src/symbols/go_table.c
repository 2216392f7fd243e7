#include "symbols/go_table.h"

#include "symbols/relocations.h"

#include <string.h>

/* The words of the header, after its first eight bytes. */
enum { FUNCTION_COUNT, FILE_COUNT, TEXT, NAMES, UNITS, FILES, VALUES, FUNCTIONS, HEADER_WORDS };

/* The 32-bit fields of a function's record. */
enum { NAME = 1, SP_VALUES = 4, FILE_VALUES, LINE_VALUES, UNIT = 8 };

struct PmGoTable {
    const guint8 *bytes;
    gsize size;
    guint64 address;
    guint quantum; /* of instruction addresses */
    guint64 header[HEADER_WORDS];
};

/* Out of bounds reads as 0, which every caller takes as "none". */
static guint32 word_at(const PmGoTable *table, guint64 offset)
{
    guint32 word = 0;
    if (offset < table->size && table->size - offset >= sizeof word)
        memcpy(&word, table->bytes + offset, sizeof word);
    return word;
}

static const char *text_at(const PmGoTable *table, guint64 offset)
{
    gboolean is_whole =
        offset < table->size && memchr(table->bytes + offset, 0, table->size - offset);
    return is_whole ? (const char *)table->bytes + offset : NULL;
}

static gboolean locate(const PmElfFile *file, PmGoTable *table)
{
    /* A system linker merges the table into another section. */
    static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    static const guint8 magics[][6] = {{0xf1, 0xff, 0xff, 0xff}, {0xf0, 0xff, 0xff, 0xff}};
    for (gsize i = 0; i < G_N_ELEMENTS(homes); i++) {
        GElf_Shdr section;
        gsize size;
        const guint8 *bytes = pm_elf_file_section(file, homes[i], &section)
                                  ? pm_elf_file_at(file, section.sh_addr, &size)
                                  : NULL;
        for (gsize j = 0; bytes && j < G_N_ELEMENTS(magics); j++) {
            const guint8 *found =
                memmem(bytes, MIN(size, section.sh_size), magics[j], sizeof *magics);
            if (!found || (i < 2 && found != bytes))
                continue;
            table->bytes = found;
            table->address = section.sh_addr + (guint64)(found - bytes);
            table->size = size - (gsize)(found - bytes);
            return table->size > 8 + sizeof table->header && found[7] == 8;
        }
    }
    return FALSE;
}

typedef struct {
    guint64 slot, value;
} Pointer;

static gboolean relocate(const PmRelocation *relocation, void *data)
{
    Pointer *pointer = data;
    if (relocation->slot == pointer->slot && !relocation->name)
        pointer->value = relocation->addend;
    return pointer->value == 0;
}

/* A linker may leave a pointer for the loader to fill in. */
static guint64 read_pointer(const PmElfFile *file, guint64 slot)
{
    Pointer pointer = {slot};
    gsize size;
    const guint8 *bytes = pm_elf_file_at(file, slot, &size);
    if (bytes && size >= sizeof pointer.value)
        memcpy(&pointer.value, bytes, sizeof pointer.value);
    if (pointer.value == 0)
        pm_relocations_visit(file, 0, relocate, &pointer);
    return pointer.value;
}

/* Go's code starts after C's, if there is any. From Go 1.26, only its moduledata says where. */
static guint64 find_text(const PmElfFile *file, const PmGoTable *table)
{
    enum { TEXT_IN_MODULEDATA = 22 };
    GElf_Shdr section;
    guint64 text = read_pointer(file, pm_elf_file_section(file, ".go.module", &section)
                                          ? section.sh_addr + 8 * (guint64)TEXT_IN_MODULEDATA
                                          : table->address + 8 + 8 * (guint64)TEXT);
    return text == 0 && pm_elf_file_section(file, ".text", &section) ? section.sh_addr : text;
}

PmGoTable *pm_go_table_open(const PmElfFile *file)
{
    PmGoTable table;
    GElf_Shdr section;
    if (!pm_elf_file_section(file, ".go.buildinfo", &section) || !locate(file, &table))
        return NULL;
    table.quantum = table.bytes[6];
    memcpy(table.header, table.bytes + 8, sizeof table.header);
    if (table.header[TEXT] == 0)
        table.header[TEXT] = find_text(file, &table);
    return table.header[FUNCTION_COUNT] < table.size / 8 ? g_memdup2(&table, sizeof table) : NULL;
}

static guint32 take_varint(const PmGoTable *table, guint64 *offset)
{
    guint32 value = 0;
    for (guint shift = 0; shift < 32 && *offset < table->size; shift += 7) {
        guint8 byte = table->bytes[(*offset)++];
        value |= (guint32)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* Pairs of a zigzag change of the value, and how far it then holds. -1 if none applies. */
static int value_at(const PmGoTable *table, guint32 start, guint64 distance)
{
    guint64 offset = table->header[VALUES] + start, reach = 0;
    for (guint32 value = G_MAXUINT32; start != 0 && offset < table->size;) {
        guint32 change = take_varint(table, &offset);
        if (change == 0 && reach > 0)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        reach += (guint64)take_varint(table, &offset) * table->quantum;
        if (distance < reach)
            return (int)value;
    }
    return -1;
}

gboolean pm_go_table_lookup(const PmGoTable *table, guint64 address, PmGoFunction *function)
{
    /* Pairs of a function's start and its record, then the end of the last function. */
    guint64 index = table->header[FUNCTIONS], low = 0, high = table->header[FUNCTION_COUNT];
    guint64 wanted = address - table->header[TEXT];
    if (wanted < word_at(table, index) || wanted >= word_at(table, index + 8 * high))
        return FALSE;
    while (high - low > 1) {
        guint64 middle = low + (high - low) / 2;
        *(word_at(table, index + 8 * middle) <= wanted ? &low : &high) = middle;
    }
    guint32 start = word_at(table, index + 8 * low), field[UNIT + 1];
    for (guint i = 0; i <= UNIT; i++)
        field[i] = word_at(table, index + word_at(table, index + 8 * low + 4) + 4 * i);
    int file = value_at(table, field[FILE_VALUES], wanted - start);
    int line = value_at(table, field[LINE_VALUES], wanted - start);
    guint32 file_name =
        word_at(table, table->header[UNITS] + 4 * ((guint64)field[UNIT] + (guint)file));
    *function = (PmGoFunction){
        .name = text_at(table, table->header[NAMES] + field[NAME]),
        .start = table->header[TEXT] + start,
        .frame_bytes = value_at(table, field[SP_VALUES], wanted - start),
        .file = file < 0 ? NULL : text_at(table, table->header[FILES] + file_name),
        .line = MAX(line, 0),
    };
    return function->name != NULL;
}

const char *pm_go_table_function(const PmGoTable *table, guint64 index, guint64 *start)
{
    guint64 pairs = table->header[FUNCTIONS];
    if (index >= table->header[FUNCTION_COUNT])
        return NULL;
    *start = table->header[TEXT] + word_at(table, pairs + 8 * index);
    guint64 record = pairs + word_at(table, pairs + 8 * index + 4);
    return text_at(table, table->header[NAMES] + word_at(table, record + 4 * (guint64)NAME));
}

PmGoRole pm_go_role(const char *name)
{
    static const struct {
        const char *name;
        PmGoRole role;
    } roles[] = {
        {"runtime.goexit", PM_GO_ROOT},
        {"runtime.mstart", PM_GO_ROOT},
        {"runtime.rt0_go", PM_GO_ROOT},
        {"runtime.asyncPreempt", PM_GO_INJECTED},
        {"runtime.sigpanic", PM_GO_INJECTED},
        {"runtime.schedule", PM_GO_SCHEDULER},
        {"runtime.goschedImpl", PM_GO_SCHEDULER},
        {"runtime.preemptPark", PM_GO_SCHEDULER},
        {"runtime.systemstack_switch", PM_GO_SWITCH_MARK},
        {"runtime.mcall", PM_GO_MCALL},
        {"gogo", PM_GO_MCALL},
        {"runtime.morestack", PM_GO_MORESTACK},
        {"runtime.systemstack", PM_GO_SYSTEMSTACK},
        {"runtime.asmcgocall", PM_GO_CGOCALL},
        {"runtime.nanotime1", PM_GO_VDSO_CALL},
        {"runtime.walltime", PM_GO_VDSO_CALL},
        {"runtime.vgetrandom1", PM_GO_VDSO_CALL},
        {"time.now", PM_GO_VDSO_CALL},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(roles); i++)
        if (g_str_equal(name, roles[i].name))
            return roles[i].role;
    return PM_GO_ORDINARY;
}
