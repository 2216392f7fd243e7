#include "render/text/source_files.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "proc/root.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_SOURCE_BYTES = 16 << 20, MAX_KEPT_BYTES = 64 << 20, MAX_ENDINGS = 32 };

struct PmSourceFiles {
    char *const *dirs;
    GHashTable *by_path; /* PmSourceFile, or NULL for one that is not there */
    gsize bytes;
};

gboolean pm_source_dirs_check(char *const *dirs, GError **error)
{
    for (; dirs && *dirs; dirs++)
        if (!g_file_test(*dirs, G_FILE_TEST_IS_DIR))
            return pm_fail(error, PM_ERROR_USAGE, "--source-dir: %s is no directory", *dirs);
    return TRUE;
}

static void file_destroy(void *data)
{
    g_autofree PmSourceFile *file = data;
    if (!file)
        return;
    g_free(file->path);
    g_strfreev(file->lines);
}

PmSourceFiles *pm_source_files_create(char *const *dirs)
{
    PmSourceFiles files = {dirs,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_destroy)};
    return g_memdup2(&files, sizeof files);
}

void pm_source_files_destroy(PmSourceFiles *files)
{
    g_hash_table_unref(files->by_path);
    g_free(files);
}

static PmSourceFile *read_in(PmSourceFiles *files, const char *dir, const char *ending)
{
    pm_autofd int root = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    pm_autofd int fd = root < 0 ? -1 : pm_root_open_in(root, ending);
    g_autoptr(GString) content = fd < 0 ? NULL : pm_read_all(fd, MAX_SOURCE_BYTES);
    if (!content || memchr(content->str, '\0', content->len))
        return NULL;
    files->bytes += content->len;
    PmSourceFile file = {g_build_filename(dir, ending, NULL),
                         g_strsplit(pm_text_unify_lines(content), "\n", -1)};
    file.count = g_strv_length(file.lines);
    return g_memdup2(&file, sizeof file);
}

static PmSourceFile *search(PmSourceFiles *files, const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, "/");
    const char *ending = strchr(whole, '/');
    for (int tries = 0; ending && tries < MAX_ENDINGS; ending = strchr(ending + 1, '/'), tries++) {
        /* Such as .env and .git/config. */
        for (char *const *dir = files->dirs; dir && *dir && !strstr(ending, "/."); dir++) {
            PmSourceFile *file = read_in(files, *dir, ending);
            if (file)
                return file;
        }
    }
    return NULL;
}

const PmSourceFile *pm_source_files_find(PmSourceFiles *files, const char *path, int last_line)
{
    void *found = NULL;
    if (path && !g_hash_table_lookup_extended(files->by_path, path, NULL, &found) &&
        files->bytes < MAX_KEPT_BYTES)
        g_hash_table_insert(files->by_path, g_strdup(path), found = search(files, path));
    const PmSourceFile *file = found;
    return file && (guint)last_line <= file->count ? file : NULL;
}
