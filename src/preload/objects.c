#include "preload/objects.h"

#include <string.h>
#include <sys/auxv.h>

/* glibc's struct dl_find_object, from 2.35 on. The library is also loaded into older ones. */
typedef struct {
    uint64_t flags;
    const Elf64_Ehdr *start;
    void *end;
    const struct link_map *map;
    uint64_t rest[12];
} FoundObject;

static PmObject libc;
static typeof(dl_iterate_phdr) *iterate;
static int (*find_without_lock)(uintptr_t address, FoundObject *found);

typedef struct {
    bool (*visit)(const PmObject *object, void *data);
    void *data;
} Visitor;

static int visit_one(struct dl_phdr_info *info, size_t size __attribute__((unused)), void *data)
{
    const Visitor *visitor = data;
    PmObject object = {info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
    return visitor->visit(&object, visitor->data);
}

bool pm_objects_visit(bool (*visit)(const PmObject *object, void *data), void *data)
{
    return iterate(visit_one, &(Visitor){visit, data}) != 0;
}

const Elf64_Phdr *pm_object_segment(const PmObject *object, unsigned type, uintptr_t address)
{
    for (unsigned i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == type &&
            (type != PT_LOAD || address - object->bias - segment->p_vaddr < segment->p_memsz))
            return segment;
    }
    return NULL;
}

void pm_object_span(const PmObject *object, uintptr_t *start, uintptr_t *end)
{
    *start = *end = 0;
    for (unsigned i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        *start = *end == 0 ? object->bias + segment->p_vaddr : *start;
        *end = object->bias + segment->p_vaddr + segment->p_memsz;
    }
}

typedef struct {
    uintptr_t address;
    PmObject *object;
} Search;

static bool holds_address(const PmObject *object, void *data)
{
    const Search *search = data;
    *search->object = *object;
    return pm_object_segment(object, PT_LOAD, search->address) != NULL;
}

bool pm_object_find(uintptr_t address, PmObject *object)
{
    FoundObject found;
    if (!find_without_lock)
        return pm_objects_visit(holds_address, &(Search){address, object});
    if (find_without_lock(address, &found) != 0)
        return false;
    *object = (PmObject){found.map->l_addr, found.map->l_name};
    if (!found.map->l_prev && !*object->name) {
        object->segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
        object->segment_count = (unsigned)getauxval(AT_PHNUM);
    } else if (memcmp(found.start, ELFMAG, SELFMAG) == 0 &&
               found.start->e_phoff == sizeof *found.start) {
        object->segments = (const Elf64_Phdr *)(found.start + 1);
        object->segment_count = found.start->e_phnum;
    } else {
        /* patchelf moves the table of segments. */
        return pm_objects_visit(holds_address, &(Search){address, object});
    }
    return true;
}

const void *pm_object_build_id(const PmObject *object, size_t *size)
{
    for (unsigned i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        uintptr_t at = object->bias + segment->p_vaddr, end = at + segment->p_filesz;
        if (segment->p_type != PT_NOTE || !pm_object_segment(object, PT_LOAD, at))
            continue;
        uintptr_t mask = segment->p_align == 8 ? 7 : 3;
        while (at + sizeof(Elf64_Nhdr) <= end) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
            uintptr_t value = (at + sizeof *note + note->n_namesz + mask) & ~mask;
            *size = note->n_descsz;
            if (value + *size <= end && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                memcmp(note + 1, "GNU", 4) == 0)
                return (const void *)value;
            at = (value + *size + mask) & ~mask;
        }
    }
    *size = 0;
    return "";
}

uint64_t pm_object_dynamic(const PmObject *object, int tag)
{
    const Elf64_Phdr *segment = pm_object_segment(object, PT_DYNAMIC, 0);
    if (!segment)
        return 0;
    const Elf64_Dyn *entry = (const Elf64_Dyn *)(object->bias + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* glibc adds the bias where the section is writable, and musl never does. */
void *pm_object_table(const PmObject *object, int tag)
{
    uintptr_t value = pm_object_dynamic(object, tag);
    bool is_ready = value == 0 || pm_object_segment(object, PT_LOAD, value);
    return (void *)(is_ready ? value : value + object->bias);
}

/* The symbols among which `name` is, if anywhere. */
static void narrow_down(const PmObject *object, const char *name, uint32_t *first, uint32_t *end)
{
    const uint32_t *gnu = pm_object_table(object, DT_GNU_HASH);
    const uint32_t *classic = gnu ? NULL : pm_object_table(object, DT_HASH);
    *first = 0;
    *end = classic ? classic[1] : 0;
    if (!gnu || gnu[0] == 0)
        return;
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    const uint32_t *buckets = gnu + 4 + 2 * (size_t)gnu[2], *chains = buckets + gnu[0] - gnu[1];
    *first = *end = buckets[hash % gnu[0]];
    for (bool is_last = *first == 0; !is_last; ++*end)
        is_last = chains[*end] & 1;
}

Elf64_Sym *pm_object_symbol(const PmObject *object, const char *name, const Elf64_Sym *previous)
{
    Elf64_Sym *symbols = pm_object_table(object, DT_SYMTAB);
    const char *names = pm_object_table(object, DT_STRTAB);
    uint32_t first, end;
    narrow_down(object, name, &first, &end);
    for (uint32_t i = previous ? (uint32_t)(previous - symbols) + 1 : first; i < end; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return &symbols[i];
    return NULL;
}

typedef struct {
    const char *name;
    bool is_past_start;
    PmObject owner;
    void *address;
} Lookup;

static bool is_old_version(const PmObject *object, const Elf64_Sym *symbol)
{
    enum { HIDDEN = 0x8000 };
    const Elf64_Sym *symbols = pm_object_table(object, DT_SYMTAB);
    const Elf64_Half *versions = pm_object_table(object, DT_VERSYM);
    return versions && versions[symbol - symbols] & HIDDEN;
}

static bool defines(const PmObject *object, void *data)
{
    Lookup *lookup = data;
    if (!lookup->is_past_start) {
        lookup->is_past_start = pm_object_segment(object, PT_LOAD, (uintptr_t)defines) != NULL;
        return false;
    }
    const Elf64_Sym *symbol = NULL;
    do
        symbol = pm_object_symbol(object, lookup->name, symbol);
    while (symbol && is_old_version(object, symbol) &&
           pm_object_symbol(object, lookup->name, symbol));
    if (!symbol)
        return false;
    lookup->owner = *object;
    lookup->address = (void *)(object->bias + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        lookup->address = ((void *(*)(unsigned long))lookup->address)(getauxval(AT_HWCAP));
    return true;
}

void *pm_objects_lookup(const char *name)
{
    Lookup lookup = {name, true};
    pm_objects_visit(defines, &lookup);
    return lookup.address;
}

void *pm_objects_lookup_next(const char *name, PmObject *owner)
{
    Lookup lookup = {name, false};
    pm_objects_visit(defines, &lookup);
    if (owner)
        *owner = lookup.owner;
    return lookup.address;
}

void *pm_objects_lookup_in_libc(const char *name)
{
    const Elf64_Sym *symbol = pm_object_symbol(&libc, name, NULL);
    return symbol ? (void *)(libc.bias + symbol->st_value) : NULL;
}

/* By the loader's list, since a sanitizer has a dl_iterate_phdr that cannot be called yet. */
static void find_libc(void)
{
    PmObject program = {0, "", (const Elf64_Phdr *)getauxval(AT_PHDR),
                        (unsigned)getauxval(AT_PHNUM)};
    const Elf64_Phdr *own = pm_object_segment(&program, PT_PHDR, 0);
    program.bias = own ? (uintptr_t)program.segments - own->p_vaddr : 0;
    const struct r_debug *loader = own ? (const void *)pm_object_dynamic(&program, DT_DEBUG) : NULL;
    for (const struct link_map *map = loader ? loader->r_map : NULL; map; map = map->l_next) {
        const char *file = map->l_name;
        for (const char *at = file; *at; at++)
            file = *at == '/' ? at + 1 : file;
        const Elf64_Ehdr *header = (const Elf64_Ehdr *)map->l_addr;
        if (header && (strcmp(file, "libc.so.6") == 0 || strncmp(file, "ld-musl", 7) == 0))
            libc = (PmObject){map->l_addr, map->l_name,
                              (const Elf64_Phdr *)(map->l_addr + header->e_phoff), header->e_phnum};
    }
}

void pm_objects_init(void)
{
    find_libc();
    iterate = pm_objects_lookup_in_libc("dl_iterate_phdr") ?: (void *)dl_iterate_phdr;
    find_without_lock = pm_objects_lookup("_dl_find_object");
}
