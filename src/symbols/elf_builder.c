#include "symbols/elf_builder.h"

#include <elf.h>
#include <string.h>

static Elf64_Shdr append_section(GByteArray *image, const void *bytes, gsize size)
{
    static const guint8 padding[sizeof(Elf64_Off)];
    Elf64_Shdr header = {.sh_type = SHT_PROGBITS, .sh_offset = image->len, .sh_size = size};
    g_byte_array_append(image, bytes, (guint)size);
    g_byte_array_append(image, padding, -size % sizeof padding);
    return header;
}

GByteArray *pm_elf_build(const PmSection *sections, gsize count)
{
    GByteArray *image = g_byte_array_set_size(g_byte_array_new(), sizeof(Elf64_Ehdr));
    g_autoptr(GString) names = g_string_new_len("", 1);
    g_autofree Elf64_Shdr *table = g_new0(Elf64_Shdr, count + 2);
    for (gsize i = 0; i < count; i++) {
        table[i + 1] = append_section(image, sections[i].bytes, sections[i].size);
        table[i + 1].sh_name = (Elf64_Word)names->len;
        g_string_append_c(g_string_append(names, sections[i].name), '\0');
    }
    table[count + 1] = append_section(image, names->str, names->len);
    table[count + 1].sh_type = SHT_STRTAB;
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_shoff = image->len,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof *table,
        .e_shnum = (Elf64_Half)(count + 2),
        .e_shstrndx = (Elf64_Half)(count + 1),
    };
    memcpy(image->data, &header, sizeof header);
    return g_byte_array_append(image, (const guint8 *)table, (guint)((count + 2) * sizeof *table));
}
