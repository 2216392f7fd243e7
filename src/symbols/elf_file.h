/* An open 64-bit ELF file. */
#pragma once

#include <gelf.h>
#include <glib.h>

typedef struct {
    int fd;
    Elf *elf;
    const guint8 *bytes;
    gsize size;
    GArray *segments; /* GElf_Phdr */
    char *build_id;   /* in hexadecimal; NULL if there is none */
    /* In a copy from memory, what the loader may have added to the dynamic segment's addresses. */
    guint64 dynamic_bias;
} PmElfFile;

/* Takes `fd`, which may be -1. Returns NULL if it is not a 64-bit ELF file. */
PmElfFile *pm_elf_file_open(int fd);

void pm_elf_file_close(PmElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmElfFile, pm_elf_file_close)

/* The first section with contents that has this name, or NULL. */
Elf_Scn *pm_elf_file_section(const PmElfFile *file, const char *name, GElf_Shdr *header);

/* Where the section that is loaded at `address` starts; 0 if there is none. */
guint64 pm_elf_file_section_start(const PmElfFile *file, guint64 address);

/* The first segment of a type, or NULL. */
const GElf_Phdr *pm_elf_file_segment(const PmElfFile *file, guint type);

/* The bytes that are loaded at the link-time `address`, and how many follow; or NULL. */
const guint8 *pm_elf_file_at(const PmElfFile *file, guint64 address, gsize *available);

char *pm_build_id_format(const void *bytes, gssize size);
