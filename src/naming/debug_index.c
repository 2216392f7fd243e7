#include "naming/debug_index.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "naming/helper.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TIME_TO_IDENTIFY (10 * PM_SECOND)
#define PACKAGES ".dwp"

struct PmDebugIndex {
    GHashTable *by_path; /* PmIndexedFile, each with a count of references */
    GHashTable *by_key;  /* a list of them */
    gint64 walk_time;
};

gboolean pm_is_elf_build_id(const char *text)
{
    enum { LEAST_DIGITS = 4, MOST_DIGITS = 128 };
    gsize digits = text ? strspn(text, "0123456789abcdef") : 0;
    return digits >= LEAST_DIGITS && digits <= MOST_DIGITS && digits % 2 == 0 && !text[digits];
}

static void file_deinit(void *data)
{
    PmIndexedFile *file = data;
    g_free(file->path);
    g_free(file->key);
}

static void file_unref(void *file)
{
    g_atomic_rc_box_release_full(file, file_deinit);
}

static void index_deinit(void *data)
{
    PmDebugIndex *index = data;
    g_hash_table_unref(index->by_key);
    g_hash_table_unref(index->by_path);
}

PmDebugIndex *pm_debug_index_ref(PmDebugIndex *index)
{
    return g_atomic_rc_box_acquire(index);
}

void pm_debug_index_unref(PmDebugIndex *index)
{
    g_atomic_rc_box_release_full(index, index_deinit);
}

static guint64 stamp_of(const struct stat *status)
{
    const guint64 facts[] = {status->st_dev, status->st_ino, (guint64)status->st_size,
                             (guint64)status->st_ctim.tv_sec, (guint64)status->st_ctim.tv_nsec};
    guint64 stamp = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(facts); i++)
        stamp = (stamp ^ stamp >> 32 ^ facts[i]) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    return stamp;
}

/* NULL if only the content can tell. */
static char *key_by_name(const char *path)
{
    if (g_str_has_suffix(path, ".dwo"))
        return g_path_get_basename(path);
    if (g_str_has_suffix(path, PACKAGES))
        return g_strdup(PACKAGES);
    const char *tree = g_strrstr(path, "/.build-id/");
    if (!tree)
        return NULL;
    g_autoptr(GString) id = g_string_new(tree + strlen("/.build-id/"));
    g_string_replace(id, "/", "", 1);
    g_string_replace(id, ".debug", "", 1);
    return pm_is_elf_build_id(id->str) ? g_strdup(id->str) : NULL;
}

/* Takes the reference. */
static void add(PmDebugIndex *index, PmIndexedFile *file)
{
    if (g_hash_table_contains(index->by_path, file->path)) {
        file_unref(file);
        return;
    }
    g_hash_table_insert(index->by_path, file->path, file);
    if (!file->key)
        return;
    GPtrArray *files = g_hash_table_lookup(index->by_key, file->key);
    if (!files)
        g_hash_table_insert(index->by_key, file->key, files = g_ptr_array_new());
    g_ptr_array_add(files, file);
}

static void visit(PmDebugIndex *index, const FTSENT *entry, const PmDebugIndex *previous,
                  GPtrArray *unknown)
{
    guint64 stamp = stamp_of(entry->fts_statp);
    PmIndexedFile *file = previous ? g_hash_table_lookup(previous->by_path, entry->fts_path) : NULL;
    if (file && file->stamp == stamp) {
        add(index, g_atomic_rc_box_acquire(file));
        return;
    }
    file = g_atomic_rc_box_new(PmIndexedFile);
    *file = (PmIndexedFile){g_strdup(entry->fts_path), key_by_name(entry->fts_path),
                            (guint64)entry->fts_statp->st_size, stamp};
    if (file->key)
        add(index, file);
    else
        g_ptr_array_add(unknown, file);
}

static void walk(PmDebugIndex *index, char **directories, const PmDebugIndex *previous, int cancel,
                 GPtrArray *unknown)
{
    FTS *tree = fts_open(directories, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return;
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_F)
            visit(index, entry, previous, unknown);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS)
            pm_log_once("cannot look for debug files in %s: %s", entry->fts_path,
                        g_strerror(entry->fts_errno));
        else if (pm_channel_is_cancelled(&(PmChannel){.cancel = cancel}))
            break;
    }
    fts_close(tree);
}

int pm_indexed_file_open(const PmIndexedFile *file)
{
    /* It may have become a pipe since the walk. */
    int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT)
        pm_log_once("cannot read %s: %s", file->path, g_strerror(errno));
    return fd;
}

static gboolean has_elf_magic(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* Fails if the fault is not the file's, so that the next scan is to try it again. */
static gboolean identify(PmHelper *helper, PmIndexedFile *file, guint64 largest, int cancel)
{
    pm_autofd int fd = pm_indexed_file_open(file);
    if (fd < 0 || !has_elf_magic(fd))
        return fd >= 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) answer = NULL;
    if (helper->pid != 0 || pm_helper_start(helper, largest, TIME_TO_IDENTIFY, cancel, &error)) {
        helper->channel.deadline = pm_now() + TIME_TO_IDENTIFY;
        answer = pm_helper_exchange(helper, json_pack("{sb}", "identify", TRUE), fd, &error);
    }
    if (pm_is_elf_build_id(pm_json_text(answer, "build_id")))
        file->key = g_strdup(pm_json_text(answer, "build_id"));
    if (pm_error_is(error, PM_ERROR_INVALID))
        pm_log("passing over %s: %s", file->path, error->message);
    else if (error && !pm_error_is(error, PM_ERROR_GONE))
        pm_log_once("cannot read debug files: %s", error->message);
    return !error || pm_error_is(error, PM_ERROR_INVALID);
}

static void identify_all(PmDebugIndex *index, const GPtrArray *unknown, int cancel)
{
    guint64 largest = 0;
    for (guint i = 0; i < unknown->len; i++)
        largest = MAX(largest, ((const PmIndexedFile *)unknown->pdata[i])->size);
    g_auto(PmHelper) helper = {0};
    for (guint i = 0; i < unknown->len; i++)
        if (!pm_channel_is_cancelled(&(PmChannel){.cancel = cancel}) &&
            identify(&helper, unknown->pdata[i], largest, cancel))
            add(index, g_atomic_rc_box_acquire(unknown->pdata[i]));
}

PmDebugIndex *pm_debug_index_scan(char **directories, const PmDebugIndex *previous, int cancel)
{
    PmDebugIndex *index = g_atomic_rc_box_new0(PmDebugIndex);
    index->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, file_unref);
    index->by_key =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) unknown = g_ptr_array_new_with_free_func(file_unref);
    gint64 start = pm_now();
    if (directories)
        walk(index, directories, previous, cancel, unknown);
    index->walk_time = pm_now() - start;
    identify_all(index, unknown, cancel);
    return index;
}

gint64 pm_debug_index_walk_time(const PmDebugIndex *index)
{
    return index->walk_time;
}

const GPtrArray *pm_debug_index_find(const PmDebugIndex *index, const char *key)
{
    return g_hash_table_lookup(index->by_key, g_str_has_suffix(key, PACKAGES) ? PACKAGES : key);
}

guint64 pm_debug_index_stamp(const PmDebugIndex *index, const char *key)
{
    const GPtrArray *files = pm_debug_index_find(index, key);
    guint64 stamp = 0;
    for (guint i = 0; files && i < files->len; i++)
        stamp += ((const PmIndexedFile *)files->pdata[i])->stamp;
    return stamp;
}
