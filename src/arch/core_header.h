/* The start of a core file. */
#pragma once

#include "arch/arch.h"

typedef struct {
    Elf64_Ehdr elf;
    Elf64_Shdr overflow; /* holds a count of segments that does not fit the ELF header */
} PmCoreHeader;

/* The table of segments follows it. */
static inline PmCoreHeader pm_core_header(guint segments)
{
    gboolean overflows = segments >= PN_XNUM;
    Elf64_Ehdr elf = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_CORE,
        .e_machine = pm_arch.elf_machine,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(PmCoreHeader),
        .e_shoff = overflows ? sizeof elf : 0,
        .e_ehsize = sizeof elf,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = (Elf64_Half)MIN(segments, PN_XNUM),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = overflows ? 1 : 0,
    };
    return (PmCoreHeader){elf, {.sh_size = 1, .sh_info = segments}};
}
