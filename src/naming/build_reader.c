#include "naming/build_reader.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "naming/helper.h"

#include <string.h>
#include <sys/stat.h>

#define TIME_LIMIT (300 * PM_SECOND)

/* A build needs its own debug file and dwz's, and can have a .dwo file for each unit. */
enum { MOST_FETCHES = 2, MOST_KEYS = 1 << 16, ADDRESSES_AT_ONCE = 256, SPARE_BYTES = 32 << 20 };

static void close_fetched(void *fd)
{
    pm_close(&(int){GPOINTER_TO_INT(fd)});
}

static const GPtrArray *look_up(PmBuildReader *reader, const PmDebugIndex *index, const char *key)
{
    if (!g_hash_table_contains(reader->stamps, key)) {
        if (strlen(key) > NAME_MAX || g_hash_table_size(reader->stamps) >= MOST_KEYS)
            return NULL;
        guint64 stamp = pm_debug_index_stamp(index, key);
        g_hash_table_insert(reader->stamps, g_strdup(key), g_memdup2(&stamp, sizeof stamp));
    }
    return pm_debug_index_find(index, key);
}

void pm_build_reader_init(PmBuildReader *reader, const char *build_id, gboolean has_servers,
                          int cancel, const PmDebugIndex *index)
{
    *reader =
        (PmBuildReader){g_strdup(build_id),
                        has_servers,
                        cancel,
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_fetched),
                        .file_bytes = SPARE_BYTES,
                        .stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    const GPtrArray *files = look_up(reader, index, build_id);
    for (guint i = 0; files && i < files->len; i++)
        reader->file_bytes += ((const PmIndexedFile *)files->pdata[i])->size;
    if (!files && has_servers)
        reader->to_fetch = g_strdup(build_id);
}

void pm_build_reader_deinit(PmBuildReader *reader)
{
    g_free(reader->build_id);
    g_free(reader->to_fetch);
    g_hash_table_unref(reader->fetched);
    g_hash_table_unref(reader->stamps);
}

gboolean pm_build_reader_is_current(const PmBuildReader *reader, const PmDebugIndex *index)
{
    GHashTableIter at;
    g_hash_table_iter_init(&at, reader->stamps);
    for (void *key, *stamp; g_hash_table_iter_next(&at, &key, &stamp);)
        if (pm_debug_index_stamp(index, key) != *(guint64 *)stamp)
            return FALSE;
    return TRUE;
}

void pm_build_reader_fetch(PmBuildReader *reader)
{
    g_autoptr(GError) error = NULL;
    int fd = pm_helper_fetch(reader->to_fetch, reader->cancel, &error);
    if (error && !pm_error_is(error, PM_ERROR_GONE))
        pm_log_once("%s", error->message);
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) == 0)
        reader->file_bytes += (guint64)file.st_size;
    reader->lacks_file |= fd < 0;
    g_hash_table_insert(reader->fetched, g_steal_pointer(&reader->to_fetch), GINT_TO_POINTER(fd));
}

/* One run of the helper. */
typedef struct {
    PmBuildReader *reader;
    const PmDebugIndex *index;
    PmHelper helper;
    GHashTable *handed; /* PmIndexedFile */
    guint64 handed_bytes, largest_package;
    gboolean is_interrupted; /* to fetch, or to start again with room for more files */
} Session;

/* libelf maps files privately, which counts against the limit on memory although it costs none. */
static void make_room(Session *session, const PmIndexedFile *file)
{
    if (g_str_has_suffix(file->path, ".dwp"))
        session->largest_package = MAX(session->largest_package, file->size);
    else if (g_hash_table_add(session->handed, (void *)file))
        session->handed_bytes += file->size;
    guint64 needed = session->handed_bytes + session->largest_package;
    if (needed > session->reader->file_bytes) {
        session->reader->file_bytes = needed + needed / 2;
        session->is_interrupted = TRUE;
    }
}

static int open_candidate(Session *session, const char *key, json_int_t number)
{
    const GPtrArray *files = look_up(session->reader, session->index, key);
    if (!files || number < 0 || number >= files->len)
        return -1;
    make_room(session, files->pdata[number]);
    int fd = pm_indexed_file_open(files->pdata[number]);
    /* An empty file makes the helper go on to the next. */
    return fd >= 0 ? fd : pm_memory_file("", 0, NULL);
}

/* The descriptor stays the reader's. */
static int find_fetched(Session *session, const char *build_id)
{
    PmBuildReader *reader = session->reader;
    void *fd;
    if (g_hash_table_lookup_extended(reader->fetched, build_id, NULL, &fd))
        return GPOINTER_TO_INT(fd);
    if (reader->has_servers && pm_is_elf_build_id(build_id) &&
        g_hash_table_size(reader->fetched) < MOST_FETCHES) {
        reader->to_fetch = g_strdup(build_id);
        session->is_interrupted = TRUE;
    }
    return -1;
}

/* Takes `question`. Returns NULL with no error if the session is interrupted. */
static json_t *ask(Session *session, json_t *question, GError **error)
{
    json_t *message = pm_helper_exchange(&session->helper, question, -1, error);
    while (message && !json_object_get(message, "calls")) {
        g_autoptr(json_t) request = message;
        const char *key = pm_json_text(request, "open"), *remote = pm_json_text(request, "fetch");
        pm_autofd int local =
            key ? open_candidate(session, key, pm_json_integer(request, "index")) : -1;
        int fd = remote ? find_fetched(session, remote) : local;
        message = session->is_interrupted
                      ? NULL
                      : pm_helper_exchange(&session->helper, json_object(), fd, error);
    }
    return message;
}

static gboolean describe(Session *session, const guint64 *addresses, guint count,
                         PmCallsReceiver *receive, void *data, GError **error)
{
    json_t *list = json_array();
    for (guint i = 0; i < count; i++)
        json_array_append_new(list, json_integer((json_int_t)addresses[i]));
    g_autoptr(json_t) answer =
        ask(session, json_pack("{ss so}", "describe", session->reader->build_id, "addresses", list),
            error);
    for (guint i = 0; answer && i < count; i++)
        if (!receive(addresses[i], json_array_get(json_object_get(answer, "calls"), i), data,
                     error))
            return FALSE;
    return answer != NULL;
}

gboolean pm_build_reader_has_file(const PmBuildReader *reader, const PmDebugIndex *index)
{
    void *fd;
    return pm_debug_index_find(index, reader->build_id) ||
           (g_hash_table_lookup_extended(reader->fetched, reader->build_id, NULL, &fd) &&
            GPOINTER_TO_INT(fd) >= 0);
}

gboolean pm_build_reader_read(PmBuildReader *reader, const PmDebugIndex *index,
                              const GArray *addresses, PmCallsReceiver *receive, void *data,
                              GError **error)
{
    for (guint done = 0; done < addresses->len && !reader->to_fetch;) {
        g_autoptr(GHashTable) handed = g_hash_table_new(NULL, NULL);
        Session session = {reader, index, .handed = handed};
        gboolean is_well =
            pm_helper_start(&session.helper, reader->file_bytes, TIME_LIMIT, reader->cancel, error);
        while (is_well && done < addresses->len) {
            guint count = MIN(addresses->len - done, ADDRESSES_AT_ONCE);
            is_well = describe(&session, &g_array_index(addresses, guint64, done), count, receive,
                               data, error);
            done += is_well ? count : 0;
        }
        pm_helper_stop(&session.helper);
        if (!is_well && !session.is_interrupted)
            return FALSE;
    }
    return TRUE;
}
