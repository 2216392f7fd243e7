#include "corefile/mapped_files.h"

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "corefile/header_page.h"
#include "corefile/trailer.h"
#include "proc/offline_process.h"
#include "proc/root.h"
#include "runtime/runtime.h"
#include "symbols/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const PmMapping *first;
    PmHeaderPage header; /* empty if the core does not have it */
    gboolean has_code, is_program;
    gboolean was_sought;
    GBytes *content;  /* NULL unless it was found */
    const char *path; /* the user's name for it, if it was found as --executable */
    gboolean is_in_trailer;
} File;

static void file_destroy(void *data)
{
    g_bytes_unref(((File *)data)->content);
    g_free(data);
}

static guint hash_inode(const void *mapping)
{
    return g_int64_hash(&((const PmMapping *)mapping)->inode);
}

static gboolean is_same_inode(const void *left, const void *right)
{
    const PmMapping *a = left, *b = right;
    return a->inode == b->inode && a->device == b->device;
}

int pm_core_files_open_part(const PmCoreFiles *files, const char *name)
{
    gsize size;
    const guint8 *bytes = pm_trailer_part(files->core, files->trailer, name, &size);
    return pm_offline_process_file(bytes, size);
}

int pm_core_files_open_path(const PmCoreFiles *files, const char *path)
{
    int fd = *path == '/' ? pm_core_files_open_part(files, path) : -1;
    return fd >= 0 ? fd : pm_root_open_in(files->root, path);
}

static gboolean is_newer_than_core(const PmCoreFiles *files, int fd)
{
    struct stat file;
    const struct timespec *then = &files->core->modified;
    return fstat(fd, &file) != 0 || file.st_mtim.tv_sec > then->tv_sec ||
           (file.st_mtim.tv_sec == then->tv_sec && file.st_mtim.tv_nsec > then->tv_nsec);
}

int pm_core_files_open_unchanged(const PmCoreFiles *files, const char *path)
{
    pm_autofd int fd = pm_root_open_in(files->root, path);
    return fd >= 0 && (files->root_name || !is_newer_than_core(files, fd)) ? g_steal_fd(&fd) : -1;
}

static gboolean check_build_id(int fd, const char *expected, GError **error)
{
    g_autoptr(PmElfFile) elf = pm_elf_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    const char *actual = elf ? elf->build_id : NULL;
    return g_strcmp0(actual, expected) == 0 ||
           pm_fail(error, PM_ERROR_INVALID, "it is a different file, with %s%s",
                   actual ? "build ID " : "no build ID", actual ? actual : "");
}

static gboolean has_first_page(GBytes *content, const PmHeaderPage *header)
{
    gsize size;
    const void *bytes = g_bytes_get_data(content, &size);
    return size > 0 && memcmp(bytes, header->bytes, MIN(size, header->size)) == 0;
}

/*
 * createdump leaves out the pages that the kernel had reclaimed, headers too. The dynamic section
 * has been written to, so it stays. It has the addresses and sizes of the code and of the tables,
 * some of which the loader has relocated.
 */
static gboolean has_dynamic_section(const PmCoreFiles *files, const File *file, GBytes *content)
{
    PmHeaderPage whole;
    whole.bytes = g_bytes_get_data(content, &whole.size);
    Elf64_Phdr segment, dynamic = {0};
    guint64 bias = 0;
    for (guint i = 0; pm_header_page_segment(&whole, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && segment.p_offset == 0)
            bias = file->first->start - file->first->offset - segment.p_vaddr;
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
    }
    if (dynamic.p_filesz < sizeof(Elf64_Dyn) || dynamic.p_offset > whole.size ||
        dynamic.p_filesz > whole.size - dynamic.p_offset)
        return FALSE;
    const guint8 *loaded =
        pm_memory_snapshot_at(files->snapshot, bias + dynamic.p_vaddr, dynamic.p_filesz);
    for (gsize at = 0; loaded && at + sizeof(Elf64_Dyn) <= dynamic.p_filesz;
         at += sizeof(Elf64_Dyn)) {
        Elf64_Dyn in_file, in_core;
        memcpy(&in_file, whole.bytes + dynamic.p_offset + at, sizeof in_file);
        memcpy(&in_core, loaded + at, sizeof in_core);
        guint64 moved = in_core.d_un.d_val - in_file.d_un.d_val;
        if (in_core.d_tag != in_file.d_tag ||
            (moved != 0 && moved != bias && in_file.d_tag != DT_DEBUG))
            return FALSE;
    }
    return loaded != NULL;
}

/*
 * Without a build ID, the evidence is the first page or the dynamic section, the file's age and the
 * user's word.
 */
static gboolean check_otherwise(const PmCoreFiles *files, const File *file, int fd, GBytes *content,
                                GError **error)
{
    if (file->header.bytes && !has_first_page(content, &file->header))
        return pm_fail(error, PM_ERROR_INVALID, "it is a different file, with other ELF headers");
    if (files->root_name || file->path)
        return TRUE;
    if (file->has_code && !file->header.bytes && !has_dynamic_section(files, file, content))
        return pm_fail(error, PM_ERROR_INVALID,
                       "the core has neither its header nor the same dynamic section");
    return (!file->first->deleted && !is_newer_than_core(files, fd)) ||
           pm_fail(error, PM_ERROR_INVALID, "it has changed since the core was written");
}

static int open_outside(const PmCoreFiles *files, const File *file)
{
    if (!file->path)
        return pm_root_open_in(files->root, file->first->path);
    pm_autofd int handle = open(file->path, O_PATH | O_CLOEXEC);
    return pm_reopen_regular(handle);
}

static GBytes *load_outside(const PmCoreFiles *files, const File *file, const char *id,
                            GError **error)
{
    pm_autofd int fd = open_outside(files, file);
    if (fd < 0) {
        pm_fail(error, PM_ERROR_NOT_FOUND, "%s",
                errno == EINVAL ? "it is not a regular file" : g_strerror(errno));
        return NULL;
    }
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(fd, FALSE, error);
    g_autoptr(GBytes) content = mapped ? g_mapped_file_get_bytes(mapped) : NULL;
    if (!content ||
        !(id ? check_build_id(fd, id, error) : check_otherwise(files, file, fd, content, error)))
        return NULL;
    return g_steal_pointer(&content);
}

static void log_absence(const PmCoreFiles *files, const File *file, const char *id,
                        const GError *error)
{
    g_autofree char *place =
        file->path
            ? g_strdup(file->path)
            : g_build_filename(files->root_name ? files->root_name : "/", file->first->path, NULL);
    pm_log("cannot use %s: %s. What it would tell is left out.\n"
           "Fix: give %s--root DIR, with the process's own %s%s%s.",
           place, error->message, file->is_program ? "--executable FILE or " : "",
           file->first->path, id ? " of build ID " : "", id ? id : "");
}

static void seek(const PmCoreFiles *files, File *file)
{
    file->path = file->is_program ? files->executable : NULL;
    g_autofree char *name = pm_trailer_mapped_name(file->first);
    gsize size;
    const guint8 *bytes =
        file->path ? NULL : pm_trailer_part(files->core, files->trailer, name, &size);
    file->is_in_trailer = bytes != NULL;
    g_autofree char *id = pm_header_page_build_id(&file->header);
    g_autoptr(GError) error = NULL;
    file->content = bytes ? g_bytes_new_static(bytes, size) : load_outside(files, file, id, &error);
    /* Shared memory passes for a deleted file. */
    if (error && (file->header.bytes || !file->first->deleted))
        log_absence(files, file, id, error);
}

static const File *find(const PmCoreFiles *files, const PmMapping *mapping)
{
    File *file = mapping ? g_hash_table_lookup(files->by_inode, mapping) : NULL;
    if (file && !file->was_sought) {
        file->was_sought = TRUE;
        seek(files, file);
    }
    return file && file->content ? file : NULL;
}

int pm_core_files_open_mapped(const PmCoreFiles *files, const PmMapping *mapping)
{
    const File *file = find(files, mapping);
    if (!file)
        return -1;
    g_autofree char *name = pm_trailer_mapped_name(mapping);
    return file->is_in_trailer ? pm_core_files_open_part(files, name) : open_outside(files, file);
}

/* What could be written to may differ from the file. */
static gsize read_files(const PmMemory *memory, guint64 address, void *buffer, gsize size)
{
    const PmCoreFiles *files = (const PmCoreFiles *)memory;
    const PmMapping *mapping = pm_maps_find(files->snapshot->maps, address);
    const File *file =
        mapping && mapping->readable && !mapping->writable ? find(files, mapping) : NULL;
    if (!file || size == 0)
        return 0;
    gsize length;
    const guint8 *bytes = g_bytes_get_data(file->content, &length);
    guint64 offset = mapping->offset + (address - mapping->start);
    if (offset >= length)
        return 0;
    size = MIN(size, MIN(length - offset, mapping->end - address));
    memcpy(buffer, bytes + offset, size);
    return size;
}

static void enter(PmCoreFiles *files, const PmMapping *mapping)
{
    File *file = g_hash_table_lookup(files->by_inode, mapping);
    if (!file) {
        file = g_new0(File, 1);
        file->first = mapping;
        g_hash_table_insert(files->by_inode, (void *)mapping, file);
    }
    if (mapping->offset == 0 && !file->header.bytes)
        pm_header_page_find(files->snapshot, mapping->start, &file->header);
    /* A runtime's file of code has no ELF header, and so is checked as data is. */
    file->has_code |= mapping->executable && !pm_runtime_is_code_file(mapping->path);
    file->is_program |= mapping->start <= files->entry_point && files->entry_point < mapping->end;
}

void pm_core_files_init(PmCoreFiles *files)
{
    files->memory.read = read_files;
    files->by_inode = g_hash_table_new_full(hash_inode, is_same_inode, NULL, file_destroy);
    const GArray *mappings = files->snapshot->maps->mappings;
    for (guint i = 0; i < mappings->len; i++)
        if (g_array_index(mappings, PmMapping, i).inode != 0)
            enter(files, &g_array_index(mappings, PmMapping, i));
}

void pm_core_files_deinit(PmCoreFiles *files)
{
    g_clear_pointer(&files->by_inode, g_hash_table_unref);
}
