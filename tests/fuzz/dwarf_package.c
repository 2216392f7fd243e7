/* The input is a .dwp file. Each unit that its index lists is taken out, and its functions named.
 */
#include "fuzz.h"

#include "base/file.h"
#include "symbols/dwarf_memory.h"
#include "symbols/dwarf_names.h"
#include "symbols/dwarf_package.h"

#include <dwarf.h>
#include <sanitizer/asan_interface.h>
#include <string.h>

enum { INDEX_HEADER = 16, MAX_SLOTS = 16, MAX_NESTING = 8, MAX_FUNCTIONS = 64 };

/* A package can claim any size for a compressed section, which libelf copes with being refused. */
const char *__asan_default_options(void)
{
    return "max_allocation_size_mb=32:allocator_may_return_null=1";
}

static void name_functions(PmScopes *scopes, Dwarf_Die *parent, int nesting, int *left)
{
    Dwarf_Die child, unit;
    for (int end = dwarf_child(parent, &child); !end && *left > 0;
         end = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_subprogram && dwarf_diecu(&child, &unit, NULL, NULL)) {
            g_free(pm_dwarf_function_name(scopes, &child, &unit));
            --*left;
        }
        if (nesting < MAX_NESTING)
            name_functions(scopes, &child, nesting + 1, left);
    }
}

static void examine(const PmElfFile *object)
{
    Dwarf *dwarf = dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
    PmScopes *scopes = pm_scopes_create();
    Dwarf_CU *first;
    Dwarf_Die unit;
    if (dwarf_get_units(dwarf, NULL, &first, NULL, NULL, &unit, NULL) == 0)
        name_functions(scopes, &unit, 0, &(int){MAX_FUNCTIONS});
    pm_scopes_destroy(scopes);
    dwarf_end(dwarf);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(PmElfFile) package = pm_elf_file_open(pm_memory_file(data, size, NULL));
    const Elf_Data *index = package ? pm_dwarf_section(package, ".debug_cu_index") : NULL;
    guint64 ids[MAX_SLOTS] = {0};
    if (index && index->d_size > INDEX_HEADER)
        memcpy(ids, (const guint8 *)index->d_buf + INDEX_HEADER,
               MIN(sizeof ids, index->d_size - INDEX_HEADER));
    for (gsize i = 0; i < MAX_SLOTS; i++) {
        g_autoptr(PmElfFile) object =
            ids[i] != 0 ? pm_dwarf_package_extract(package, ids[i]) : NULL;
        if (object)
            examine(object);
    }
    return 0;
}
