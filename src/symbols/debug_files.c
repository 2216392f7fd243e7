#include "symbols/debug_files.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "proc/memory_reservation.h"
#include "proc/root.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>

#define SYSTEM_DIR "/usr/lib/debug"

/* A candidate must pass the test; or else have the build ID, or if there is none, the checksum. */
typedef struct {
    const PmDebugSearch *search;
    PmDebugFileTest accept;
    void *data;
    const char *build_id;
    GElf_Word checksum;
    PmElfFile *found;
} Hunt;

static const PmDebugFileBroker *broker;

void pm_debug_files_use_broker(const PmDebugFileBroker *chosen)
{
    broker = chosen;
}

static gboolean is_same_build(const Hunt *hunt, const PmElfFile *file)
{
    GElf_Shdr header;
    return (hunt->build_id ? g_strcmp0(file->build_id, hunt->build_id) == 0
                           : crc32_z(0, file->bytes, file->size) == hunt->checksum) &&
           (pm_elf_file_section(file, ".symtab", &header) ||
            pm_elf_file_section(file, ".debug_info", &header) ||
            pm_elf_file_section(file, ".debug_str", &header));
}

static void consider(Hunt *hunt, int fd)
{
    g_autoptr(PmElfFile) file = pm_elf_file_open(fd);
    if (file && (hunt->accept ? hunt->accept(file, hunt->data) : is_same_build(hunt, file)))
        hunt->found = g_steal_pointer(&file);
}

static void try_broker(Hunt *hunt, const char *key)
{
    int fd;
    for (guint i = 0; key && !hunt->found && (fd = broker->open(key, i)) >= 0; i++)
        consider(hunt, fd);
}

static gboolean has_dwarf(const PmElfFile *file, void *build_id)
{
    GElf_Shdr header;
    return g_strcmp0(file->build_id, build_id) == 0 &&
           pm_elf_file_section(file, ".debug_info", &header);
}

/* Several files can have one build ID, and the best may come last. */
static PmElfFile *find_by_broker(const char *build_id)
{
    Hunt hunt = {.accept = has_dwarf, .data = (void *)build_id, .build_id = build_id};
    try_broker(&hunt, build_id);
    if (!hunt.found && build_id)
        consider(&hunt, broker->fetch(build_id));
    hunt.accept = NULL;
    try_broker(&hunt, build_id);
    if (!hunt.found && build_id)
        consider(&hunt, broker->fetch(build_id));
    return hunt.found;
}

static void try_in_target(Hunt *hunt, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    if (!hunt->found)
        consider(hunt, pm_root_open(hunt->search->process, path));
}

static void try_here(Hunt *hunt, const char *directory, const char *name)
{
    if (hunt->found)
        return;
    /* The name came from the target, so it may not climb out of the directory. */
    g_autofree char *below = g_canonicalize_filename(name, "/");
    g_autofree char *path = g_build_filename(directory, below, NULL);
    pm_autofd int handle = open(path, O_PATH | O_CLOEXEC);
    consider(hunt, pm_reopen_regular(handle));
}

static void try_debug_dirs(Hunt *hunt, const char *name)
{
    for (char **directory = hunt->search->debug_dirs; directory && *directory; directory++)
        try_here(hunt, *directory, name);
    try_in_target(hunt, SYSTEM_DIR, name);
    try_here(hunt, SYSTEM_DIR, name);
}

static void try_build_id(Hunt *hunt)
{
    if (!hunt->build_id)
        return;
    g_autofree char *name =
        g_strdup_printf(".build-id/%.2s/%s.debug", hunt->build_id, hunt->build_id + 2);
    try_debug_dirs(hunt, name);
}

static void try_link(Hunt *hunt, const char *link)
{
    g_autofree char *directory = g_path_get_dirname(hunt->search->path);
    g_autofree char *hidden = g_build_filename(".debug", link, NULL);
    g_autofree char *mirrored = g_build_filename(directory, link, NULL);
    g_autofree char *name = g_path_get_basename(link);
    try_in_target(hunt, g_path_is_absolute(link) ? "/" : directory, link);
    try_in_target(hunt, directory, hidden);
    try_debug_dirs(hunt, mirrored);
    try_debug_dirs(hunt, name);
}

/* Loaded on demand, as libdw does, since it brings libcurl and all that depends on with it. */
#define DEBUGINFOD "libdebuginfod.so.1"

int pm_debug_file_fetch(const char *build_id, GError **error)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    if (!build_id || !urls || !*urls)
        return -1;
    void *library = dlopen(DEBUGINFOD, RTLD_NOW);
    if (!library) {
        pm_fail(error, PM_ERROR_NOT_FOUND,
                "DEBUGINFOD_URLS is set, but " DEBUGINFOD " is not installed");
        return -1;
    }
    void *(*begin)(void) = (void *(*)(void))dlsym(library, "debuginfod_begin");
    void (*end)(void *) = (void (*)(void *))dlsym(library, "debuginfod_end");
    int (*find)(void *, const char *, int, char **) =
        (int (*)(void *, const char *, int, char **))dlsym(library, "debuginfod_find_debuginfo");
    /* The library's own patience, of minutes, would stall a capture. */
    g_setenv("DEBUGINFOD_TIMEOUT", "5", FALSE);
    g_setenv("DEBUGINFOD_MAXTIME", "30", FALSE);
    void *client = begin();
    if (!client)
        return -1;
    int fd = find(client, build_id, 0, NULL);
    end(client);
    if (fd < 0 && fd != -ENOENT)
        pm_fail(error, PM_ERROR_UNAVAILABLE, "cannot fetch from the servers of DEBUGINFOD_URLS: %s",
                g_strerror(-fd));
    return MAX(fd, -1);
}

static void try_debuginfod(Hunt *hunt)
{
    g_autoptr(GError) error = NULL;
    if (!hunt->found)
        consider(hunt, pm_debug_file_fetch(hunt->build_id, &error));
    if (error && error->code == PM_ERROR_NOT_FOUND)
        pm_log_once("%s", error->message);
}

static PmElfFile *unpack_mini_debug_info(const PmElfFile *binary, const char *path)
{
    enum { MAX_UNPACKED = 256 << 20, COPIES = 2 };
    GElf_Shdr header;
    Elf_Data *packed = elf_rawdata(pm_elf_file_section(binary, ".gnu_debugdata", &header), NULL);
    if (!packed)
        return NULL;
    gsize most = pm_reserve_up_to(PM_MEMORY_ESSENTIAL, (guint64)COPIES * MAX_UNPACKED) / COPIES;
    /* Only the pages that are written to cost memory. */
    g_autofree guint8 *bytes = g_try_malloc(most);
    size_t taken = 0, size = 0;
    lzma_ret result =
        bytes ? lzma_stream_buffer_decode(&(uint64_t){MAX_UNPACKED}, 0, NULL, packed->d_buf, &taken,
                                          packed->d_size, bytes, &size, most)
              : LZMA_BUF_ERROR;
    int fd = result == LZMA_OK ? pm_memory_file(bytes, size, NULL) : -1;
    pm_reservation_release();
    if (result == LZMA_BUF_ERROR && most < MAX_UNPACKED)
        pm_log_once(PM_NO_HEADROOM " to unpack the symbols of %s, so it counts as stripped", path);
    return pm_elf_file_open(fd);
}

PmElfFile *pm_debug_file_find(const PmDebugSearch *search, const PmElfFile *binary)
{
    if (broker)
        return find_by_broker(binary->build_id) ?: unpack_mini_debug_info(binary, search->path);
    Hunt hunt = {.search = search, .build_id = binary->build_id};
    try_build_id(&hunt);
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &hunt.checksum);
    if (link)
        try_link(&hunt, link);
    try_debuginfod(&hunt);
    return hunt.found ? hunt.found : unpack_mini_debug_info(binary, search->path);
}

PmElfFile *pm_debug_file_find_shared(const PmDebugSearch *search, const char *build_id,
                                     const char *link)
{
    Hunt hunt = {.search = search, .build_id = build_id};
    if (broker) {
        try_broker(&hunt, build_id);
        if (!hunt.found)
            consider(&hunt, broker->fetch(build_id));
        return hunt.found;
    }
    try_build_id(&hunt);
    const char *shared = strstr(link, ".dwz/");
    if (shared)
        try_debug_dirs(&hunt, shared);
    try_link(&hunt, link);
    try_debuginfod(&hunt);
    return hunt.found;
}

PmElfFile *pm_debug_file_find_split(const PmDebugSearch *search, const char *link,
                                    PmDebugFileTest accept, void *data)
{
    Hunt hunt = {.search = search, .accept = accept, .data = data};
    g_autofree char *name = g_path_get_basename(link);
    if (broker) {
        try_broker(&hunt, name);
        return hunt.found;
    }
    try_link(&hunt, link);
    try_link(&hunt, name);
    return hunt.found;
}
