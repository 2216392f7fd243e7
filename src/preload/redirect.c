#include "preload/redirect.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_REDIRECTIONS = 64 };

static struct {
    const char *name;
    uintptr_t from, to;
} redirections[MOST_REDIRECTIONS];
static unsigned redirection_count;

static int protection_of(const PmObject *object, const Elf64_Phdr *segment, uintptr_t page)
{
    const Elf64_Phdr *relro = pm_object_segment(object, PT_GNU_RELRO, 0);
    uintptr_t mask = ~(getauxval(AT_PAGESZ) - 1), start = relro ? object->bias + relro->p_vaddr : 0;
    if (relro && page >= (start & mask) && page < ((start + relro->p_memsz) & mask))
        return PROT_READ;
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
           (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

/* A page of code keeps its right to run throughout: if a policy forbids that, nothing changes. */
static void overwrite(const PmObject *object, uint64_t *word, uint64_t value)
{
    uintptr_t size = getauxval(AT_PAGESZ), page = (uintptr_t)word & ~(size - 1);
    const Elf64_Phdr *segment = pm_object_segment(object, PT_LOAD, (uintptr_t)word);
    int before = protection_of(object, segment, page);
    if (syscall(SYS_mprotect, page, size, before | PROT_WRITE) != 0)
        return;
    *word = value;
    syscall(SYS_mprotect, page, size, before);
}

void pm_redirect(const PmObject *allocator, const char *name, void *wrapper, void **original)
{
    Elf64_Sym *symbol = pm_object_symbol(allocator, name, NULL);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        redirection_count == MOST_REDIRECTIONS)
        return;
    uintptr_t from = allocator->bias + symbol->st_value;
    if (original)
        *original = (void *)from;
    redirections[redirection_count++] = (typeof(*redirections)){name, from, (uintptr_t)wrapper};
    for (; symbol; symbol = pm_object_symbol(allocator, name, symbol))
        overwrite(allocator, &symbol->st_value, (uintptr_t)wrapper - allocator->bias);
}

static void rebind(const PmObject *object, const Elf64_Rela *relocations, size_t count)
{
    const Elf64_Sym *symbols = pm_object_table(object, DT_SYMTAB);
    const char *names = pm_object_table(object, DT_STRTAB);
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        uint64_t *word = (uint64_t *)(object->bias + relocations[i].r_offset);
        if (symbol == symbols || ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT ||
            (uintptr_t)word % sizeof *word != 0)
            continue;
        for (unsigned j = 0; j < redirection_count; j++)
            if (*word == redirections[j].from &&
                strcmp(names + symbol->st_name, redirections[j].name) == 0)
                overwrite(object, word, redirections[j].to);
    }
}

static bool rebind_object(const PmObject *object, void *allocator)
{
    if (object->segments == ((const PmObject *)allocator)->segments)
        return false;
    /* The relative ones come first, and name no symbol. */
    size_t relative = pm_object_dynamic(object, DT_RELACOUNT);
    size_t all = pm_object_dynamic(object, DT_RELASZ) / sizeof(Elf64_Rela);
    if (all > relative)
        rebind(object, (const Elf64_Rela *)pm_object_table(object, DT_RELA) + relative,
               all - relative);
    rebind(object, pm_object_table(object, DT_JMPREL),
           pm_object_dynamic(object, DT_PLTRELSZ) / sizeof(Elf64_Rela));
    return false;
}

void pm_redirect_bound_references(const PmObject *allocator)
{
    pm_objects_visit(rebind_object, (void *)allocator);
}
