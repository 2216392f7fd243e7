#include "heap/allocator/allocator.h"

#include "heap/allocator/imports.h"
#include "symbols/lookup.h"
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

static gboolean check_symbol(const char *name, const GElf_Sym *symbol, void *data)
{
    Evidence *evidence = data;
    if (!strstr(name, "all")) /* every name of interest has it */
        return TRUE;
    evidence->defines_malloc |=
        g_str_equal(name, "malloc") && GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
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

static Evidence examine(const PmModule *module)
{
    Evidence evidence = {0};
    if (module && module->binary)
        pm_symtab_visit(pm_binary_file(module->binary), check_symbol, &evidence);
    return evidence;
}

static PmModule *program_of(PmSpace *space)
{
    return pm_space_module(space, pm_space_process(space)->entry_point);
}

/* The module whose malloc the shared C library calls, as all others then do; NULL if not known. */
static const PmModule *find_bound_malloc(PmSpace *space)
{
    const PmModule *libc = pm_space_libc(space), *program = program_of(space);
    if (!libc || !libc->binary)
        return NULL;
    guint64 address = pm_module_binding(space, libc, "malloc");
    const PmModule *bound = pm_space_module(space, address);
    /* Where a program at a fixed address takes malloc's, its own PLT entry stands for it. */
    if (bound && bound == program && program->binary &&
        pm_module_imports_any(program, (const char *const[]){"malloc", NULL})) {
        address = pm_module_binding(space, program, "malloc");
        bound = pm_space_module(space, address);
        if (bound == program)
            return NULL;
    }
    GElf_Sym own;
    gboolean is_unbound =
        bound == libc && !(pm_symtab_lookup(pm_binary_file(libc->binary), "malloc", &own) &&
                           libc->bias + own.st_value == address);
    return is_unbound ? NULL : bound;
}

static gboolean is_named(const PmModule *module, const char *prefix)
{
    g_autofree char *name = g_path_get_basename(module->mapping.path);
    return g_str_has_prefix(name, prefix);
}

static const PmAllocator *identify(const PmModule *library)
{
    for (gsize i = 0; i < G_N_ELEMENTS(replacements); i++)
        if (is_named(library, replacements[i]->library))
            return replacements[i];
    return examine(library).allocator;
}

/* A tracer's malloc passes its calls on to the next one. Some allocators look that up too. */
static gboolean is_wrapper(const PmModule *library)
{
    static const char *const allocators[] = {"libasan",     "libtsan",      "liblsan", "libhwasan",
                                             "libclang_rt", "libtbbmalloc", "libhoard"};
    for (gsize i = 0; i < G_N_ELEMENTS(allocators); i++)
        if (is_named(library, allocators[i]))
            return FALSE;
    if (is_named(library, "pmprof-malloc"))
        return TRUE;
    return library->binary &&
           pm_module_imports_any(library,
                                 (const char *const[]){"dlsym", "dlvsym", "__libc_malloc", NULL});
}

static const PmAllocator *find_loaded(PmSpace *space)
{
    for (gsize i = 0; i < G_N_ELEMENTS(replacements); i++)
        if (pm_space_library(space, replacements[i]->library))
            return replacements[i];
    return NULL;
}

const PmAllocator *pm_allocator_detect(PmSpace *space, const PmModule **libc)
{
    const PmModule *program = program_of(space), *shared = pm_space_libc(space);
    const PmModule *bound = find_bound_malloc(space);
    gboolean is_interposed = bound && bound != shared && bound != program;
    const PmAllocator *allocator = is_interposed ? identify(bound) : NULL;
    gboolean is_wrapped = is_interposed && !allocator && is_wrapper(bound);
    if (shared && (!bound || is_wrapped))
        allocator = find_loaded(space);
    if (allocator)
        return allocator;
    /* A program that a core lacks may have had a malloc of its own. */
    if (!(program && program->binary) && pm_space_process(space)->offline)
        return NULL;
    /* One that is linked in is there to be used, even under a prefix and beside malloc. */
    Evidence evidence = examine(program);
    if (evidence.allocator)
        return evidence.allocator;

    *libc = shared ?: program;
    /* An idle glibc heap beside another malloc would give figures that mislead. */
    if (shared && (evidence.defines_malloc || (is_interposed && !is_wrapped)))
        return NULL;
    return detect_in_libc(*libc, shared != NULL);
}

guint64 pm_allocator_function(PmSpace *space, const PmAllocator *allocator,
                              const char *const *names)
{
    const PmModule *bound = find_bound_malloc(space);
    const PmModule *const places[] = {bound != pm_space_libc(space) ? bound : NULL,
                                      program_of(space),
                                      pm_space_library(space, allocator->library)};
    guint64 address = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++)
        for (const char *const *name = names; *name && address == 0; name++)
            address = pm_lookup_symbol(places[i], *name, STT_FUNC);
    return address;
}
