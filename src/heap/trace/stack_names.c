#include "heap/trace/stack_names.h"

#include "base/file.h"
#include "base/log.h"
#include "proc/root.h"
#include "profile/allocator_frames.h"
#include "runtime/frames.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A module at its link-time addresses, for all processes that load it. */
typedef struct {
    PmModule module;
    const PmFrame *stand_in; /* for all its code, if it has no binary */
} File;

typedef struct {
    guint64 start, end, bias;
    File *file;
} Loaded;

struct PmStackNames {
    PmBinaries *binaries;
    PmPool *pool;
    PmProcess *self; /* in whose root debug files are looked for; may be NULL */
    GHashTable *files, *verdicts, *by_lines;
};

static void file_destroy(void *data)
{
    File *file = data;
    g_clear_pointer(&file->module.binary, pm_binary_unref);
    g_hash_table_unref(file->module.frames);
    g_free(file);
}

PmStackNames *pm_stack_names_create(PmBinaries *binaries, PmPool *pool)
{
    PmStackNames *names = g_new(PmStackNames, 1);
    *names = (PmStackNames){binaries,
                            pool,
                            pm_process_open(getpid(), NULL),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_destroy),
                            g_hash_table_new(NULL, NULL),
                            g_hash_table_new(NULL, NULL)};
    return names;
}

void pm_stack_names_destroy(PmStackNames *names)
{
    g_hash_table_unref(names->files);
    g_hash_table_unref(names->verdicts);
    g_hash_table_unref(names->by_lines);
    g_clear_pointer(&names->self, pm_process_close);
    g_free(names);
}

GArray *pm_stack_names_new_modules(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Loaded));
}

static PmElfFile *open_if_same(const char *path, const char *build_id)
{
    pm_autofd int handle = open(path, O_PATH | O_CLOEXEC);
    g_autoptr(PmElfFile) file = pm_elf_file_open(pm_reopen_regular(handle));
    return file && g_strcmp0(file->build_id, build_id) == 0 ? g_steal_pointer(&file) : NULL;
}

/* The process may have changed its root or its directory, before or since. */
static PmElfFile *open_module(const PmLoadedModule *module, int pid)
{
    g_autofree char *own =
        g_strdup_printf("/proc/%d/%s/%s", pid, *module->path == '/' ? "root" : "cwd", module->path);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
    return open_if_same(own, module->build_id)
               ?: open_if_same(module->path, module->build_id)
                      ?: module->build_id ? open_if_same(program, module->build_id) : NULL;
}

static File *create_file(PmStackNames *names, const PmLoadedModule *module, PmElfFile *elf)
{
    g_autofree char *resolved = realpath(module->path, NULL);
    const char *path = pm_pool_text(names->pool, resolved ?: module->path);
    File *file = g_new0(File, 1);
    file->module.mapping.path = (char *)path;
    file->module.frames =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    if (elf) {
        file->module.binary = pm_binaries_adopt(names->binaries, elf, names->self, path);
        return file;
    }
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = g_strdup_printf("[%s]", base);
    file->stand_in = pm_pool_frame(names->pool, &(PmFrame){name, .module = path});
    if (!g_str_has_prefix(base, "linux-vdso"))
        pm_log_once("%s is gone, or is not the file that ran; its functions stay unnamed", path);
    return file;
}

/* One without a build ID is known by its file, which may have been built anew under the same name.
 */
static File *file_of(PmStackNames *names, const PmLoadedModule *module, int pid)
{
    g_autoptr(PmElfFile) elf = module->build_id ? NULL : open_module(module, pid);
    struct stat status = {0};
    if (elf)
        fstat(elf->fd, &status);
    g_autofree char *key =
        g_strdup_printf("%s %lu %ld.%ld %s", module->build_id ?: "", status.st_ino,
                        status.st_mtim.tv_sec, status.st_mtim.tv_nsec, module->path);
    File *file = g_hash_table_lookup(names->files, key);
    if (file)
        return file;
    file = create_file(names, module,
                       module->build_id ? open_module(module, pid) : g_steal_pointer(&elf));
    g_hash_table_insert(names->files, g_steal_pointer(&key), file);
    return file;
}

void pm_stack_names_load(PmStackNames *names, GArray *modules, const PmLoadedModule *module,
                         int pid)
{
    for (guint i = modules->len; i-- > 0;) {
        const Loaded *other = &g_array_index(modules, Loaded, i);
        if (other->start < module->end && module->start < other->end)
            g_array_remove_index(modules, i);
    }
    Loaded loaded = {module->start, module->end, module->bias, file_of(names, module, pid)};
    g_array_append_val(modules, loaded);
}

static void append_frames(PmStackNames *names, const GArray *modules, guint64 address,
                          GPtrArray *frames)
{
    const Loaded *loaded = NULL;
    for (guint i = 0; !loaded && i < modules->len; i++) {
        const Loaded *module = &g_array_index(modules, Loaded, i);
        loaded = address >= module->start && address < module->end ? module : NULL;
    }
    if (!loaded)
        g_ptr_array_add(frames, (void *)pm_pool_frame(names->pool, &(PmFrame){"[jit]"}));
    else if (loaded->file->stand_in)
        g_ptr_array_add(frames, (void *)loaded->file->stand_in);
    else
        pm_frames_append_native(&loaded->file->module, names->self, NULL, names->pool,
                                &(PmSite){address - loaded->bias}, frames);
}

const PmStack *pm_stack_names_name(PmStackNames *names, const GArray *modules,
                                   const guint64 *addresses, guint depth, gboolean is_complete)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(2 * depth);
    for (guint i = 0; i < depth; i++)
        append_frames(names, modules, addresses[i], frames);
    g_ptr_array_remove_range(frames, 0,
                             pm_count_allocator_frames((const PmFrame *const *)frames->pdata,
                                                       frames->len, names->verdicts));
    const PmStack *stack = pm_pool_stack(names->pool, frames, is_complete);
    const PmStack *alike = g_hash_table_lookup(names->by_lines, pm_stack_key_by_lines(stack));
    if (!alike)
        g_hash_table_insert(names->by_lines, pm_stack_key_by_lines(stack), (void *)stack);
    return alike ?: stack;
}
