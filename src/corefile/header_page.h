/* The first page of a mapped binary, which a core keeps so that the binary can be told. */
#pragma once

#include "memory/memory_snapshot.h"

#include <elf.h>

typedef struct {
    const guint8 *bytes;
    gsize size;
} PmHeaderPage;

/* Fails unless the core has an ELF header at `address`. */
gboolean pm_header_page_find(const PmMemorySnapshot *snapshot, guint64 address, PmHeaderPage *page);

/* Fails past the last program header. */
gboolean pm_header_page_segment(const PmHeaderPage *page, guint index, Elf64_Phdr *segment);

/* In hexadecimal; NULL if there is none. */
char *pm_header_page_build_id(const PmHeaderPage *page);
