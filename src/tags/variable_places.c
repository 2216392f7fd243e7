#include "tags/variable_places.h"

#include "base/error.h"
#include "symbols/relocations.h"
#include "symbols/symtab.h"

#include <string.h>

typedef struct {
    const PmVariable *variable;
    guint64 bias;
    gboolean is_definer;
    PmVariableSite *site;
} Search;

static gboolean consider(const PmRelocation *relocation, void *data)
{
    Search *search = data;
    const PmVariable *variable = search->variable;
    const PmTlsAbi *abi = &pm_arch.tls;
    guint type = relocation->type;
    gboolean is_tls = type == abi->module_relocation || type == abi->offset_relocation ||
                      type == abi->descriptor_relocation;
    if (variable->is_thread_local ? !is_tls : type != pm_arch.address_relocation)
        return TRUE;
    guint64 slot = search->bias + relocation->slot;
    guint64 addend = type == abi->module_relocation ? 0 : relocation->addend;
    if (variable->is_exported && g_strcmp0(relocation->name, variable->symbol) == 0) {
        *search->site = (PmVariableSite){.slot = slot, .relocation = type, .offset = -addend};
        return FALSE;
    }
    /* Code that goes by a fixed offset leaves the thread's vector unfilled, so that one wins. */
    if (is_tls && search->is_definer && !relocation->name &&
        (search->site->slot == 0 || search->site->relocation == abi->module_relocation))
        *search->site = (PmVariableSite){
            .slot = slot, .relocation = type, .is_own = TRUE, .offset = variable->value - addend};
    return TRUE;
}

static gboolean find_slot(const PmModule *module, const PmVariable *variable, gboolean is_definer,
                          PmVariableSite *site)
{
    *site = (PmVariableSite){0};
    pm_relocations_visit(pm_binary_file(module->binary), module->bias, consider,
                         &(Search){variable, module->bias, is_definer, site});
    return site->slot != 0;
}

/* The entry point is the loader's, for a program that was started as its argument. */
static gboolean is_executable(const PmSpace *space, const PmModule *module)
{
    const PmElfFile *file = pm_binary_file(module->binary);
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) &&
           (module->bias + header.e_entry == pm_space_process(space)->entry_point ||
            header.e_type == ET_EXEC || pm_dynamic_entry(file, DT_FLAGS_1) & DF_1_PIE);
}

static guint64 executable_offset(const PmModule *module)
{
    const GElf_Phdr *block = pm_elf_file_segment(pm_binary_file(module->binary), PT_TLS);
    if (!block || block->p_memsz == 0)
        return 0;
    return pm_tls_executable_offset(block->p_vaddr, block->p_memsz, block->p_align);
}

/* The program reaches a library's thread-local by a fixed offset, and may leave the vector
 * unfilled. */
static gboolean find_use_in_program(PmSpace *space, const PmVariable *variable,
                                    PmVariableSite *site)
{
    const PmModule *program = pm_space_module(space, pm_space_process(space)->entry_point);
    return variable->is_thread_local && variable->is_exported && program && program->binary &&
           find_slot(program, variable, FALSE, site);
}

gboolean pm_site_find(PmSpace *space, const PmModule *module, const PmVariable *variable,
                      PmVariableSite *site)
{
    gboolean is_fixed = is_executable(space, module);
    if (!is_fixed &&
        (find_use_in_program(space, variable, site) || find_slot(module, variable, TRUE, site)))
        return TRUE;
    if (!variable->is_thread_local)
        *site = (PmVariableSite){{PM_PLACE_GLOBAL, module->bias + variable->value}};
    else
        *site =
            (PmVariableSite){{PM_PLACE_STATIC_TLS, executable_offset(module) + variable->value}};
    return is_fixed || !variable->is_thread_local;
}

gboolean pm_site_find_import(const PmModule *module, const PmVariable *variable,
                             PmVariableSite *site)
{
    return find_slot(module, variable, FALSE, site);
}

/*
 * The list's place in the loader's state differs between versions. But the number of modules that
 * were there at the start always follows it, and the list begins with its length: that number,
 * and room to spare.
 */
static guint64 find_glibc_modules(PmSpace *space)
{
    enum { SPARE_SLOTS = 63, MAX_STATE = 16 << 10 };
    const PmMemory *memory = &pm_space_process(space)->memory;
    const PmModule *loader = pm_space_library(space, "ld-linux");
    loader = loader ? loader : pm_space_library(space, "ld-2.");
    GElf_Sym state;
    if (!loader || !loader->binary ||
        !pm_symtab_lookup(pm_binary_file(loader->binary), "_rtld_global", &state))
        return 0;
    guint64 words[MAX_STATE / sizeof(guint64)], length;
    gsize size =
        memory->read(memory, loader->bias + state.st_value, words, MIN(state.st_size, MAX_STATE));
    for (gsize i = 1; i < size / sizeof *words; i++)
        if (words[i] > 0 && words[i] <= PM_MAX_TLS_MODULE &&
            pm_memory_read(memory, words[i - 1], &length, sizeof length) &&
            length == words[i] + SPARE_SLOTS)
            return words[i - 1];
    return 0;
}

static void study_loader(PmSpace *space, PmLoader *loader)
{
    const PmModule *libc = pm_space_libc(space);
    const char *name = libc ? strrchr(libc->mapping.path, '/') : "";
    gboolean is_musl = strstr(name, "musl") || g_str_equal(name, "/libc.so");
    loader->libc = is_musl ? PM_LIBC_MUSL : PM_LIBC_GLIBC;
    loader->modules = is_musl ? 0 : find_glibc_modules(space);
    loader->is_known = is_musl || loader->modules != 0;
    const PmModule *program = pm_space_module(space, pm_space_process(space)->entry_point);
    loader->executable_offset = program && program->binary ? executable_offset(program) : 0;
}

/* Each part of the list is a length, a link, and for each module a generation and a pointer. */
static gboolean read_generation(const PmMemory *memory, guint64 part, PmPlace *place)
{
    guint64 index = place->module, head[2];
    for (; pm_memory_read(memory, part, head, sizeof head) && head[0] > 0; part = head[1]) {
        if (index < head[0]) {
            gboolean is_read =
                pm_memory_read(memory, part + (index + 1) * sizeof head, head, sizeof head);
            place->generation = head[0];
            return is_read && head[1] != 0;
        }
        index -= head[0];
    }
    return FALSE;
}

static gboolean place_in_block(PmSpace *space, PmLoader *loader, guint64 module, guint64 offset,
                               PmPlace *place, GError **error)
{
    if (module == 0)
        return FALSE;
    if (!loader->is_known)
        study_loader(space, loader);
    if (module == 1 && loader->executable_offset != 0) {
        *place = (PmPlace){PM_PLACE_STATIC_TLS, loader->executable_offset + offset};
        return TRUE;
    }
    if (!loader->is_known || module > PM_MAX_TLS_MODULE)
        return pm_fail(error, PM_ERROR_FAILED,
                       "the loader's record of the library's thread-locals was not found.\n"
                       "Fix: build the library with -ftls-model=initial-exec.");
    *place = (PmPlace){PM_PLACE_DYNAMIC_TLS, offset, loader->libc, module};
    return loader->libc == PM_LIBC_MUSL ||
           read_generation(&pm_space_process(space)->memory, loader->modules, place);
}

gboolean pm_site_resolve(const PmVariableSite *site, PmSpace *space, PmLoader *loader,
                         PmPlace *place, GError **error)
{
    *place = site->place;
    if (site->slot == 0)
        return TRUE;
    const PmMemory *memory = &pm_space_process(space)->memory;
    guint64 words[2] = {0}, pair[2];
    memory->read(memory, site->slot, words, sizeof words);
    if (site->relocation == pm_arch.tls.module_relocation)
        return place_in_block(space, loader, words[0], site->offset + (site->is_own ? 0 : words[1]),
                              place, error);
    /* A TLS descriptor's second word is an offset, or points to a module and an offset. */
    gboolean is_descriptor = site->relocation == pm_arch.tls.descriptor_relocation;
    if (is_descriptor && pm_memory_read(memory, words[1], pair, sizeof pair))
        return place_in_block(space, loader, pair[0], pair[1] + site->offset, place, error);
    guint64 value = words[is_descriptor];
    gboolean is_global = site->relocation == pm_arch.address_relocation;
    *place = (PmPlace){is_global ? PM_PLACE_GLOBAL : PM_PLACE_STATIC_TLS, value + site->offset};
    /* On AArch64, musl can put a library's block at the thread pointer itself. */
    return value != 0 || (is_descriptor && words[0] != 0);
}
