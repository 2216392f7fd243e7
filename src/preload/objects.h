/* The objects that the loader has mapped. Nothing here allocates, or changes what dlerror says. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t bias;
    const char *name; /* empty for the program */
    const Elf64_Phdr *segments;
    unsigned segment_count;
} PmObject;

/* Before any other call. */
void pm_objects_init(void);

/* Visits them in the loader's order, until `visit` returns true. It takes the loader's lock. */
bool pm_objects_visit(bool (*visit)(const PmObject *object, void *data), void *data);

bool pm_object_find(uintptr_t address, PmObject *object);

/* The first of that type; for PT_LOAD, the one that holds `address`. */
const Elf64_Phdr *pm_object_segment(const PmObject *object, unsigned type, uintptr_t address);

void pm_object_span(const PmObject *object, uintptr_t *start, uintptr_t *end);

/* `*size` is 0 if it has none. */
const void *pm_object_build_id(const PmObject *object, size_t *size);

/* The value of an entry of its dynamic section, and what one points to; 0 if there is none. */
uint64_t pm_object_dynamic(const PmObject *object, int tag);
void *pm_object_table(const PmObject *object, int tag);

/* Its next definition of `name` after `previous`, which is NULL at first. Versions are several. */
Elf64_Sym *pm_object_symbol(const PmObject *object, const char *name, const Elf64_Sym *previous);

/* The first definition of `name`, or NULL. */
void *pm_objects_lookup(const char *name);

/* The C library's own, whatever stands before it; or NULL. */
void *pm_objects_lookup_in_libc(const char *name);

/* The first after this library's own. `owner` may be NULL. */
void *pm_objects_lookup_next(const char *name, PmObject *owner);
