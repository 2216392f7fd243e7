#include "symbols/space.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "symbols/mapped_file.h"

#include <string.h>
#include <sys/stat.h>

/* A file that is caught while it is loaded or unloaded cannot be opened. */
enum { MAX_OPEN_TRIES = 3 };

#define MAPS_LIFETIME (250 * PM_MILLISECOND)

typedef struct {
    PmModule module;
    char *listed_path; /* as the map has it */
    PmFingerprint fingerprint;
    guint64 checked_at; /* by the count of refreshes */
    guint tries;
    gboolean is_vetted; /* by pm_space_has_newer_file */
} Entry;

struct PmSpace {
    PmMemory code;
    PmProcess *process;
    PmBinaries *binaries;
    PmDeferredNames *deferred_names;
    GString *maps_text;
    PmMaps *maps;
    GHashTable *modules; /* Entry, by the start of the mapping */
    guint64 refreshes;
    gint64 maps_expire_at;
    guint64 mapped_pages[2]; /* all, and the writable ones */
    PmModule *recent;
    gint64 forget_at;
    PmRuntimeSlot slot;
    gboolean is_in_doubt, has_unvetted;
};

static void module_destroy(void *data)
{
    PmModule *module = data;
    g_clear_pointer(&module->binary, pm_binary_unref);
    g_hash_table_unref(module->frames);
    g_hash_table_unref(module->studies);
    g_free((char *)module->mapping.path);
    g_free(((Entry *)data)->listed_path);
    g_free(module);
}

static gsize read_code(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    if (size == 0)
        return 0;
    PmSpace *space = (PmSpace *)memory;
    const PmModule *module = pm_space_module(space, address);
    if (!module)
        return 0;
    if (!module->binary)
        return space->process->memory.read(&space->process->memory, address, buffer, size);
    gsize available;
    const guint8 *bytes =
        pm_elf_file_at(pm_binary_file(module->binary), address - module->bias, &available);
    if (bytes)
        memcpy(buffer, bytes, MIN(size, available));
    return MIN(size, available);
}

PmSpace *pm_space_create(PmProcess *process, PmBinaries *binaries)
{
    PmSpace *space = g_new(PmSpace, 1);
    *space = (PmSpace){
        .code = {read_code},
        .process = process,
        .binaries = binaries,
        .maps_text = g_string_new(NULL),
        .maps = pm_maps_parse(""),
        .modules = g_hash_table_new_full(NULL, NULL, NULL, module_destroy),
    };
    return space;
}

void pm_space_destroy(PmSpace *space)
{
    g_clear_pointer(&space->slot.runtime, space->slot.destroy);
    g_hash_table_unref(space->modules);
    pm_maps_destroy(space->maps);
    g_string_free(space->maps_text, TRUE);
    g_free(space);
}

static gboolean is_unmapped(void *start G_GNUC_UNUSED, void *module, void *maps)
{
    const PmMapping *then = &((PmModule *)module)->mapping, *now = pm_maps_find(maps, then->start);
    return !now || !now->executable || now->start != then->start || now->end != then->end ||
           now->offset != then->offset || now->inode != then->inode ||
           now->device != then->device || !g_str_equal(now->path, ((Entry *)module)->listed_path);
}

/* Generated code can be replaced in place, so what was learned about it is kept only briefly. */
static void forget_generated_code(PmSpace *space)
{
    if (pm_now() < space->forget_at)
        return;
    space->forget_at = pm_now() + PM_SECOND;
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, space->modules);
    for (PmModule *module; g_hash_table_iter_next(&modules, NULL, (void **)&module);)
        if (!module->binary)
            g_hash_table_remove_all(module->studies);
}

static void begin_refresh(PmSpace *space)
{
    forget_generated_code(space);
    space->slot.is_refreshed = TRUE;
    space->refreshes++;
    space->recent = NULL;
}

gboolean pm_space_keep_maps(PmSpace *space)
{
    enum { SIZE = 0, DATA = 5 };
    char text[160], *at = text;
    guint64 figure[DATA + 1];
    pm_read_text_at(space->process->dir, "statm", text, sizeof text);
    for (int i = 0; i <= DATA; i++)
        figure[i] = g_ascii_strtoull(at, &at, 10);
    if (figure[SIZE] != 0 && figure[SIZE] == space->mapped_pages[0] &&
        figure[DATA] == space->mapped_pages[1] && pm_now() < space->maps_expire_at) {
        begin_refresh(space);
        return TRUE;
    }
    space->mapped_pages[0] = figure[SIZE];
    space->mapped_pages[1] = figure[DATA];
    space->maps_expire_at = pm_now() + MAPS_LIFETIME;
    return FALSE;
}

gboolean pm_space_refresh(PmSpace *space, GError **error)
{
    begin_refresh(space);
    g_autoptr(GString) text = pm_process_read_file(space->process, "maps");
    if (!text || text->len == 0) {
        /* The thread that it was read through may have exited. */
        if (!pm_process_check(space->process, error))
            return FALSE;
        g_autoptr(GString) discarded = g_steal_pointer(&text);
        if (!(text = pm_process_read_file(space->process, "maps")))
            return pm_fail(error, PM_ERROR_GONE, "process %d has exited", space->process->pid);
    }
    if (g_string_equal(text, space->maps_text))
        return TRUE;
    if (!pm_process_check(space->process, error))
        return FALSE;
    pm_maps_destroy(space->maps);
    space->maps = pm_maps_parse(text->str);
    g_string_assign(space->maps_text, text->str);
    space->slot.has_new_maps = TRUE;
    g_hash_table_foreach_remove(space->modules, is_unmapped, space->maps);
    return TRUE;
}

gboolean pm_space_confirm(PmSpace *space, GError **error)
{
    gboolean was_in_doubt = space->is_in_doubt;
    space->is_in_doubt = FALSE;
    return !was_in_doubt || pm_process_check(space->process, error);
}

gboolean pm_space_has_newer_file(PmSpace *space, gint64 time_us)
{
    gboolean has_newer = FALSE;
    GHashTableIter modules;
    g_hash_table_iter_init(&modules, space->modules);
    for (Entry *entry;
         space->has_unvetted && g_hash_table_iter_next(&modules, NULL, (void **)&entry);) {
        const PmModule *module = &entry->module;
        struct stat file;
        if (!entry->is_vetted && module->binary &&
            fstat(pm_binary_file(module->binary)->fd, &file) == 0 && file.st_nlink > 0 &&
            (guint32)file.st_ino == (guint32)module->mapping.inode) {
            gint64 written_us = file.st_mtim.tv_sec * G_USEC_PER_SEC + file.st_mtim.tv_nsec / 1000;
            has_newer |= written_us > time_us && written_us <= g_get_real_time();
        }
        entry->is_vetted = TRUE;
    }
    space->has_unvetted = FALSE;
    return has_newer;
}

const PmProcess *pm_space_process(const PmSpace *space)
{
    return space->process;
}

const PmMaps *pm_space_maps(const PmSpace *space)
{
    return space->maps;
}

void pm_space_defer_names(PmSpace *space, PmDeferredNames *names)
{
    space->deferred_names = names;
}

PmDeferredNames *pm_space_deferred_names(const PmSpace *space)
{
    return space->deferred_names;
}

const PmMemory *pm_space_code(const PmSpace *space)
{
    return &space->code;
}

static Entry *entry_create(PmSpace *space, const PmMapping *mapping, guint tries)
{
    PmPlacement placement = {0};
    PmElfFile *file = pm_mapped_file_open(space->process, space->maps, mapping, &placement);
    space->is_in_doubt |= !pm_process_check(space->process, NULL);
    space->has_unvetted = TRUE;
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){{*mapping, .bias = placement.bias}, g_strdup(mapping->path), .tries = tries};
    PmModule *module = &entry->module;
    module->mapping.path = g_strdup(placement.path);
    module->frames = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    module->studies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (file) {
        module->binary = pm_binaries_adopt(space->binaries, file, space->process, placement.path);
        pm_fingerprint_take(pm_binary_file(module->binary), module->bias, &entry->fingerprint);
    }
    return entry;
}

/* The map can look the same after one library has replaced another. */
static gboolean is_current(const PmSpace *space, const Entry *entry)
{
    const PmModule *module = &entry->module;
    if (entry->checked_at == space->refreshes)
        return TRUE;
    if (!module->binary)
        return entry->tries == MAX_OPEN_TRIES || !pm_mapping_has_named_file(&module->mapping);
    return pm_fingerprint_holds(&entry->fingerprint, space->process,
                                pm_binary_file(module->binary));
}

PmModule *pm_space_module(PmSpace *space, guint64 address)
{
    PmModule *module = space->recent;
    if (module && address >= module->mapping.start && address < module->mapping.end)
        return module;
    const PmMapping *mapping = pm_maps_find(space->maps, address);
    if (!mapping || !mapping->executable)
        return NULL;
    Entry *entry = g_hash_table_lookup(space->modules, GSIZE_TO_POINTER(mapping->start));
    if (!entry || !is_current(space, entry)) {
        entry = entry_create(space, mapping, entry && !entry->module.binary ? entry->tries + 1 : 1);
        g_hash_table_insert(space->modules, GSIZE_TO_POINTER(mapping->start), entry);
    }
    entry->checked_at = space->refreshes;
    return space->recent = &entry->module;
}

PmModule *pm_space_library(PmSpace *space, const char *prefix)
{
    for (guint i = 0; i < space->maps->mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(space->maps->mappings, PmMapping, i);
        const char *slash = strrchr(mapping->path, '/');
        if (mapping->executable && g_str_has_prefix(slash ? slash + 1 : mapping->path, prefix))
            return pm_space_module(space, mapping->start);
    }
    return NULL;
}

PmModule *pm_space_libc(PmSpace *space)
{
    static const char *const names[] = {"libc.so", "libc-2.", "ld-musl-", "libc.musl-"};
    PmModule *libc = NULL;
    for (gsize i = 0; !libc && i < G_N_ELEMENTS(names); i++)
        libc = pm_space_library(space, names[i]);
    return libc;
}

gboolean pm_space_may_lack_binary(const PmSpace *space, guint64 address)
{
    const PmMapping *mapping = pm_maps_find(space->maps, address);
    return space->is_in_doubt ||
           (space->process->offline && mapping && mapping->inode != 0 && !mapping->deleted);
}

PmRuntimeSlot *pm_space_runtime_slot(PmSpace *space)
{
    return &space->slot;
}

guint64 pm_space_function_start(PmSpace *space, guint64 address)
{
    const PmModule *module = pm_space_module(space, address);
    if (!module || !module->binary)
        return 0;
    guint64 start = pm_binary_function_start(module->binary, address - module->bias);
    return start != 0 ? start + module->bias : 0;
}
