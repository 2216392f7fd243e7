#include "tags/environment.h"

#include "symbols/symtab.h"

#include <string.h>

enum { MAX_VARIABLES = 8192, MAX_ENTRY = 8192 };

static guint64 read_environ(PmSpace *space, const PmModule *module)
{
    GElf_Sym symbol;
    guint64 list = 0;
    if (module && module->binary &&
        (pm_symtab_lookup(pm_binary_file(module->binary), "__environ", &symbol) ||
         pm_symtab_lookup(pm_binary_file(module->binary), "environ", &symbol)))
        pm_memory_read(&pm_space_process(space)->memory, module->bias + symbol.st_value, &list,
                       sizeof list);
    return list;
}

static char *search_list(const PmMemory *memory, guint64 list, const char *name)
{
    gsize length = strlen(name);
    guint64 address;
    for (guint i = 0; i < MAX_VARIABLES; i++, list += sizeof address) {
        if (!pm_memory_read(memory, list, &address, sizeof address) || address == 0)
            break;
        char entry[MAX_ENTRY];
        gsize size = memory->read(memory, address, entry, sizeof entry);
        if (size > length && memcmp(entry, name, length) == 0 && entry[length] == '=')
            return g_strndup(entry + length + 1, size - length - 1);
    }
    return NULL;
}

char *pm_environment_get(PmSpace *space, const char *name)
{
    const PmProcess *process = pm_space_process(space);
    gboolean overwritten;
    char *value = pm_process_getenv(process, name, &overwritten);
    if (!overwritten)
        return value;

    /* A program that refers to the variable has a copy that replaces libc's. */
    guint64 list = read_environ(space, pm_space_module(space, process->entry_point));
    if (list == 0)
        list = read_environ(space, pm_space_libc(space));
    return search_list(&process->memory, list, name);
}
