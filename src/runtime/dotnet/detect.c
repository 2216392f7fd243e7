#include "runtime/dotnet/detect.h"

#include "base/error.h"
#include "base/file.h"
#include "proc/root.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define BUILD_MARK "@(#)Version "

enum { OLDEST = 8, MAX_DATA = 4 << 20, MAX_DAC = 32 << 20 };

static const PmMapping *first_named(const PmMaps *maps, const char *prefix)
{
    for (guint i = 0; i < maps->mappings->len; i++) {
        const PmMapping *mapping = &g_array_index(maps->mappings, PmMapping, i);
        const char *slash = strrchr(mapping->path, '/');
        if (slash && g_str_has_prefix(slash + 1, prefix))
            return mapping;
    }
    return NULL;
}

gboolean pm_dotnet_is_present(const PmMaps *maps)
{
    return first_named(maps, PM_DOTNET_RUNTIME) || first_named(maps, PM_DOTNET_OWN_MEMORY);
}

/* The runtime's data holds "@(#)Version 8.0.1525.16413 @Commit: ...", which is 8.0.15. */
static gboolean read_version(const PmMemory *memory, const PmMapping *data, PmDotnet *runtime)
{
    gsize size = MIN(data->end - data->start, MAX_DATA);
    g_autofree char *bytes = g_malloc0(size + 1);
    size = memory->read(memory, data->start, bytes, size);
    const char *mark = memmem(bytes, size, BUILD_MARK, strlen(BUILD_MARK));
    if (!mark)
        return FALSE;
    g_strlcpy(runtime->build, mark, sizeof runtime->build);
    g_auto(GStrv) parts = g_strsplit(runtime->build + strlen(BUILD_MARK), ".", 4);
    guint64 major, minor, patch;
    if (g_strv_length(parts) == 4 &&
        g_ascii_string_to_unsigned(parts[0], 10, 1, 99, &major, NULL) &&
        g_ascii_string_to_unsigned(parts[1], 10, 0, 999, &minor, NULL) &&
        g_ascii_string_to_unsigned(parts[2], 10, 0, 99999, &patch, NULL)) {
        runtime->major = (int)major;
        g_snprintf(runtime->name, sizeof runtime->name, ".NET %d.%d.%d", (int)major, (int)minor,
                   (int)patch / 100);
    }
    return TRUE;
}

static void find_version(const PmProcess *process, const PmMaps *maps, const char *path,
                         PmDotnet *runtime)
{
    g_strlcpy(runtime->name, ".NET", sizeof runtime->name);
    /* The data comes last. A core may not tell that it is writable. */
    for (guint i = maps->mappings->len; i-- > 0;) {
        const PmMapping *mapping = &g_array_index(maps->mappings, PmMapping, i);
        if (!mapping->executable && g_str_equal(mapping->path, path) &&
            read_version(&process->memory, mapping, runtime))
            return;
    }
}

static gboolean refuse(const PmProcess *process, const PmDotnet *runtime, const char *reason,
                       GError **error)
{
    return pm_fail(error, PM_ERROR_INVALID, "process %d runs %s%s", process->pid, runtime->name,
                   reason);
}

gboolean pm_dotnet_find(const PmProcess *process, const PmMaps *maps, PmDotnet *runtime,
                        GError **error)
{
    if (!pm_dotnet_is_present(maps))
        return pm_fail(error, PM_ERROR_NOT_FOUND, "process %d does not run .NET", process->pid);
    const PmMapping *library = first_named(maps, PM_DOTNET_RUNTIME);
    find_version(process, maps, library ? library->path : process->program, runtime);
    if (!library)
        return refuse(process, runtime,
                      " as a single file, which is not supported.\n"
                      "Fix: publish it without PublishSingleFile.",
                      error);
    if (first_named(maps, "ld-musl-"))
        return refuse(process, runtime,
                      " on musl, which is not supported.\nFix: use an image with glibc.", error);
    if (runtime->major != 0 && runtime->major < OLDEST)
        return refuse(process, runtime, ", which is not supported.\nFix: use .NET 8 or later.",
                      error);
    g_autofree char *directory = g_path_get_dirname(library->path);
    runtime->dac_path = g_build_filename(directory, PM_DOTNET_DAC, NULL);
    runtime->base = library->start;
    return TRUE;
}

void pm_dotnet_deinit(PmDotnet *runtime)
{
    g_clear_pointer(&runtime->dac_path, g_free);
}

/* The library itself does not check this, and that of another build gives wrong answers. */
static const char *find_fault(int fd, const PmDotnet *runtime)
{
    g_autoptr(GString) content = fd < 0 ? NULL : pm_read_all(fd, MAX_DAC);
    if (!content || lseek(fd, 0, SEEK_SET) != 0)
        return g_strerror(errno);
    return memmem(content->str, content->len, runtime->build, strlen(runtime->build))
               ? NULL
               : "it belongs to another build";
}

int pm_dotnet_open_dac(const PmProcess *process, const PmDotnet *runtime, GError **error)
{
    pm_autofd int fd = pm_root_open(process, runtime->dac_path);
    const char *fault = find_fault(fd, runtime);
    if (!fault)
        return g_steal_fd(&fd);
    pm_fail(error, PM_ERROR_INVALID, "process %d runs %s, whose %s cannot be used: %s.\nFix: %s.",
            process->pid, runtime->name, runtime->dac_path, fault,
            process->offline
                ? "give --root DIR, with the process's own runtime"
                : "put the runtime's own copy there, or restart the process if .NET was upgraded");
    return -1;
}
