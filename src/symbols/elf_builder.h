/* A small ELF file of nothing but sections, to hand to libdw. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    const guint8 *bytes;
    gsize size;
} PmSection;

/* The sections get the indices from 1 on, and are copied. */
GByteArray *pm_elf_build(const PmSection *sections, gsize count);
