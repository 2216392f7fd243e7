#include "heap/allocator/allocator.h"

#include "symbols/symtab.h"

#include <string.h>

static gboolean is_musl(const PmModule *libc G_GNUC_UNUSED, gboolean is_shared)
{
    return is_shared; /* pm_space_libc finds only it and glibc */
}

static const PmAllocator mimalloc = {"mimalloc", "libmimalloc", {"mi_malloc"}};
static const PmAllocator musl = {"musl", .is_in_libc = is_musl};

/* In each, the first that matches counts. */
static const PmAllocator *const replacements[] = {&pm_jemalloc_allocator, &pm_tcmalloc_allocator,
                                                  &mimalloc};
static const PmAllocator *const in_libc[] = {&pm_glibc_allocator, &musl};

typedef struct {
    const PmAllocator *allocator;
    gboolean defines_malloc;
} Evidence;

static gboolean check_symbol(const char *name, const GElf_Sym *symbol G_GNUC_UNUSED, void *data)
{
    Evidence *evidence = data;
    if (!strstr(name, "all")) /* every name of interest has it */
        return TRUE;
    evidence->defines_malloc |= g_str_equal(name, "malloc");
    for (gsize i = 0; i < G_N_ELEMENTS(replacements); i++)
        if (g_strv_contains(replacements[i]->symbols, name))
            evidence->allocator = replacements[i];
    return !evidence->allocator;
}

static const PmAllocator *detect_in_libc(const PmModule *libc, gboolean is_shared)
{
    for (gsize i = 0; libc && libc->binary && i < G_N_ELEMENTS(in_libc); i++)
        if (in_libc[i]->is_in_libc(libc, is_shared))
            return in_libc[i];
    return NULL;
}

const PmAllocator *pm_allocator_detect(PmSpace *space, const PmModule **libc)
{
    for (gsize i = 0; i < G_N_ELEMENTS(replacements); i++)
        if (pm_space_library(space, replacements[i]->library))
            return replacements[i];
    const PmModule *program = pm_space_module(space, pm_space_process(space)->entry_point);
    Evidence evidence = {0};
    if (program && program->binary)
        pm_symtab_visit(pm_binary_file(program->binary), check_symbol, &evidence);
    else if (pm_space_process(space)->offline)
        return NULL; /* a program that a core lacks may have had a malloc of its own */
    if (evidence.allocator)
        return evidence.allocator;

    const PmModule *shared = pm_space_libc(space);
    *libc = shared ?: program;
    /* An idle glibc heap beside another malloc would give figures that mislead. */
    if (shared && (evidence.defines_malloc || pm_space_library(space, "libasan")))
        return NULL;
    return detect_in_libc(*libc, shared != NULL);
}
