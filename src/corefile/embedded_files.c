#include "corefile/embedded_files.h"

#include "base/file.h"
#include "base/log.h"
#include "corefile/trailer.h"
#include "proc/root.h"
#include "runtime/runtime.h"

#include <string.h>

enum { MAX_PERF_MAP = 512 << 20, CODE_FILE_HEADER = 512 };

GHashTable *pm_embedded_files_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
}

/* `content` may be NULL. */
static void add(GHashTable *embedded, const char *name, GBytes *content)
{
    if (content)
        g_hash_table_replace(embedded, g_strdup(name), content);
}

static GBytes *map_file(int fd)
{
    g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static void add_binary(GHashTable *embedded, const char *name, const PmBinary *binary)
{
    const PmElfFile *file = pm_binary_file(binary), *debug = pm_binary_debug_file(binary);
    add(embedded, name, map_file(file->fd));
    if (!debug || !debug->build_id)
        return;
    g_autofree char *path = g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug",
                                            debug->build_id, debug->build_id + 2);
    add(embedded, path, map_file(debug->fd));
}

/* The names of managed types are in these files. The header has a stamp of the build. */
static GBytes *map_code_file(const PmProcess *process, const PmMapping *mapping)
{
    char header[CODE_FILE_HEADER];
    if (mapping->offset != 0 || !pm_runtime_is_code_file(mapping->path) ||
        !pm_memory_read(&process->memory, mapping->start, header, sizeof header))
        return NULL;
    pm_autofd int fd = pm_root_open(process, mapping->path);
    g_autoptr(GBytes) content = map_file(fd);
    gboolean is_same = content && g_bytes_get_size(content) >= sizeof header &&
                       memcmp(g_bytes_get_data(content, NULL), header, sizeof header) == 0;
    return is_same ? g_steal_pointer(&content) : NULL;
}

static void add_runtime_file(GHashTable *embedded, const PmRuntime *runtime)
{
    g_autofree char *path = NULL;
    pm_autofd int fd =
        runtime->type->open_core_file ? runtime->type->open_core_file(runtime->state, &path) : -1;
    add(embedded, path, map_file(fd));
}

void pm_embedded_files_add_binaries(GHashTable *embedded, PmSpace *space)
{
    add_runtime_file(embedded, pm_runtime_of(space));
    const GArray *mappings = pm_space_maps(space)->mappings;
    for (guint i = 0; i < mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(mappings, PmMapping, i);
        g_autofree char *name = pm_trailer_mapped_name(mapping);
        if (mapping->inode == 0 || g_hash_table_contains(embedded, name))
            continue;
        const PmModule *module = pm_space_module(space, mapping->start);
        if (module && module->binary)
            add_binary(embedded, name, module->binary);
        else
            add(embedded, name, map_code_file(pm_space_process(space), mapping));
    }
}

static void add_text(GHashTable *embedded, const char *name, GString *text)
{
    add(embedded, name, text ? g_string_free_to_bytes(text) : NULL);
}

void pm_embedded_files_add_perf_map(GHashTable *embedded, const PmProcess *process)
{
    pm_autofd int fd = pm_perf_map_open(process);
    add_text(embedded, PM_TRAILER_PERF_MAP, fd < 0 ? NULL : pm_read_all(fd, MAX_PERF_MAP));
}

void pm_embedded_files_add_proc_file(GHashTable *embedded, const PmProcess *process,
                                     const char *name)
{
    add_text(embedded, name, pm_process_read_file(process, name));
}

guint64 pm_embedded_files_size(GHashTable *embedded)
{
    guint64 size = 0;
    GHashTableIter parts;
    g_hash_table_iter_init(&parts, embedded);
    for (void *content; g_hash_table_iter_next(&parts, NULL, &content);)
        size += g_bytes_get_size(content);
    return size;
}
