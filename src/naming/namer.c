#include "naming/namer.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "naming/build_reader.h"
#include "naming/helper.h"
#include "naming/places.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>

/* In a hurry, work is waited for until this long after it began, whoever began it. */
#define FETCH_PATIENCE (3 * PM_SECOND)
#define READ_PATIENCE (15 * PM_SECOND)

#define RETRY_AFTER (600 * PM_SECOND)
#define QUICK_WALK (100 * PM_MILLISECOND)

enum { MOST_FETCHERS = 8, MOST_QUEUED_FETCHES = 256, MOST_PENDING = 1 << 20 };

/* A build is charged for its own tables, and enough for a descriptor to bound their number too. */
enum { CACHE_BYTES = 64 << 20, BUILD_BYTES = 2 << 10, KEY_BYTES = 128, FD_BYTES = 256 << 10 };

typedef struct {
    PmNamer *namer;
    PmBuildReader reader; /* while it is busy, only the job may touch more than the ID */
    guint64 stamp;        /* of its own files */
    PmNameTable *names;
    GHashTable *pending; /* addresses */
    gboolean is_busy, has_failed;
    gint64 wait_until, expires, used;
    gint64 read_time; /* the longest that a helper has needed */
    gsize reader_bytes;
} Build;

struct PmNamer {
    char **debug_dirs;
    gboolean has_servers, hurries;
    int cancel;
    GThreadPool *scanner, *readers, *fetchers;
    GCond changed;
    GMutex lock; /* for the builds, and: */
    PmDebugIndex *index;
    GHashTable *builds; /* by ID */
    gboolean is_cancelled, is_scanning;
    gint64 scan_wait_until, next_scan;
};

static void build_deinit(void *data)
{
    Build *build = data;
    pm_build_reader_deinit(&build->reader);
    pm_name_table_destroy(build->names);
    g_hash_table_unref(build->pending);
}

static void build_unref(void *build)
{
    g_atomic_rc_box_release_full(build, build_deinit);
}

static gsize build_bytes(const Build *build)
{
    return BUILD_BYTES + build->reader_bytes + pm_name_table_bytes(build->names);
}

static int compare_use(const void *a, const void *b)
{
    return PM_COMPARE(((const Build *)b)->used, ((const Build *)a)->used);
}

/* Forgets the builds that were used least recently. Whoever still uses one has a reference. */
static void trim(PmNamer *namer)
{
    g_autoptr(GList) builds = g_list_sort(g_hash_table_get_values(namer->builds), compare_use);
    gsize bytes = 0;
    for (const GList *at = builds; at; at = at->next) {
        const Build *build = at->data;
        if (build->is_busy || bytes + build_bytes(build) <= CACHE_BYTES)
            bytes += build_bytes(build);
        else
            g_hash_table_remove(namer->builds, build->reader.build_id);
    }
}

/* Hands the build to its next job, or else marks it idle. The lock is held. */
static void advance(Build *build)
{
    PmNamer *namer = build->namer;
    const PmBuildReader *reader = &build->reader;
    build->reader_bytes = (gsize)g_hash_table_size(reader->stamps) * KEY_BYTES;
    if (!build->has_failed && reader->has_servers)
        build->reader_bytes += (gsize)g_hash_table_size(reader->fetched) * FD_BYTES;
    if (build->has_failed || reader->lacks_file)
        build->expires = MIN(build->expires, pm_now() + RETRY_AFTER);
    if (build->has_failed || namer->is_cancelled)
        g_hash_table_remove_all(build->pending);
    build->is_busy = g_hash_table_size(build->pending) > 0;
    build->wait_until =
        pm_now() + (reader->to_fetch ? FETCH_PATIENCE : READ_PATIENCE + 2 * build->read_time);
    if (build->is_busy)
        g_thread_pool_push(reader->to_fetch ? namer->fetchers : namer->readers,
                           g_atomic_rc_box_acquire(build), NULL);
    g_cond_broadcast(&namer->changed);
}

static void run_fetch(void *data, void *owner)
{
    Build *build = data;
    PmNamer *namer = owner;
    pm_build_reader_fetch(&build->reader);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&namer->lock);
    build->has_failed = !pm_build_reader_has_file(&build->reader, namer->index);
    advance(build);
    build_unref(build);
}

static gboolean receive_calls(guint64 address, const json_t *calls, void *data, GError **error)
{
    Build *build = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&build->namer->lock);
    if (pm_name_table_bytes(build->names) > 4 * (gsize)CACHE_BYTES)
        return pm_fail(error, PM_ERROR_LIMIT, "its names take too much memory");
    g_hash_table_remove(build->pending, GSIZE_TO_POINTER(address));
    return pm_name_table_add(build->names, address, calls) ||
           pm_fail(error, PM_ERROR_INVALID, PM_SYMBOLIZER_PROGRAM "'s answer makes no sense");
}

static GArray *list_addresses(GHashTable *set)
{
    GArray *addresses = g_array_sized_new(FALSE, FALSE, sizeof(guint64), g_hash_table_size(set));
    GHashTableIter at;
    g_hash_table_iter_init(&at, set);
    for (void *key; g_hash_table_iter_next(&at, &key, NULL);)
        g_array_append_vals(addresses, &(guint64){GPOINTER_TO_SIZE(key)}, 1);
    return addresses;
}

static void run_read(void *data, void *owner)
{
    Build *build = data;
    PmNamer *namer = owner;
    g_mutex_lock(&namer->lock);
    g_autoptr(PmDebugIndex) index = pm_debug_index_ref(namer->index);
    g_autoptr(GArray) addresses = list_addresses(build->pending);
    g_mutex_unlock(&namer->lock);

    gint64 start = pm_now();
    g_autoptr(GError) error = NULL;
    if (!pm_build_reader_read(&build->reader, index, addresses, receive_calls, build, &error) &&
        !pm_error_is(error, PM_ERROR_GONE))
        pm_log("cannot name the frames of build %s: %s", build->reader.build_id, error->message);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&namer->lock);
    build->has_failed = error != NULL;
    build->read_time = MAX(build->read_time, pm_now() - start);
    advance(build);
    build_unref(build);
    trim(namer);
}

static void run_scan(void *data, void *unused G_GNUC_UNUSED)
{
    PmNamer *namer = data;
    /* Only this job replaces the index, so it can read it without the lock. */
    g_autoptr(PmDebugIndex) previous = namer->index;
    PmDebugIndex *index = pm_debug_index_scan(namer->debug_dirs, previous, namer->cancel);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&namer->lock);
    namer->index = index;
    namer->is_scanning = FALSE;
    /* Large directories get a tenth of the time at most. */
    gint64 walk_time = pm_debug_index_walk_time(index);
    namer->next_scan = walk_time > QUICK_WALK ? pm_now() + 10 * walk_time : 0;
    g_cond_broadcast(&namer->changed);
}

/* Waits for any change, with the lock held. Fails if there is to be no more waiting. */
static gboolean await_change(PmNamer *namer, gint64 until)
{
    gint64 left = namer->hurries ? until - pm_now() : PM_SECOND;
    if (left <= 0 || namer->is_cancelled || pm_is_cancelled())
        return FALSE;
    g_cond_wait_until(&namer->changed, &namer->lock,
                      g_get_monotonic_time() + pm_microseconds(MIN(left, PM_SECOND)));
    return TRUE;
}

static void refresh_index(PmNamer *namer)
{
    if (namer->debug_dirs && !namer->is_scanning && !namer->is_cancelled &&
        pm_now() >= namer->next_scan) {
        namer->is_scanning = TRUE;
        namer->scan_wait_until = pm_now() + READ_PATIENCE;
        g_thread_pool_push(namer->scanner, namer, NULL);
    }
    while (namer->is_scanning && await_change(namer, namer->scan_wait_until))
        continue;
}

static gboolean is_current(const PmNamer *namer, const Build *build)
{
    return build->is_busy
               ? build->stamp == pm_debug_index_stamp(namer->index, build->reader.build_id)
               : pm_now() < build->expires &&
                     pm_build_reader_is_current(&build->reader, namer->index);
}

/* Uploaders can make up any number of build IDs. */
static gboolean may_fetch(const PmNamer *namer)
{
    return namer->has_servers &&
           (!namer->hurries || g_thread_pool_unprocessed(namer->fetchers) < MOST_QUEUED_FETCHES);
}

/* NULL if there is nowhere to look. */
static Build *find_build(PmNamer *namer, const char *id)
{
    Build *build = g_hash_table_lookup(namer->builds, id);
    if (build && is_current(namer, build))
        return build;
    g_hash_table_remove(namer->builds, id);
    if (!pm_is_elf_build_id(id) || (!pm_debug_index_find(namer->index, id) && !may_fetch(namer)))
        return NULL;
    build = g_atomic_rc_box_new(Build);
    *build = (Build){namer, .stamp = pm_debug_index_stamp(namer->index, id),
                     .names = pm_name_table_create(), .pending = g_hash_table_new(NULL, NULL),
                     .expires = PM_NEVER};
    pm_build_reader_init(&build->reader, id, namer->has_servers, namer->cancel, namer->index);
    g_hash_table_insert(namer->builds, build->reader.build_id, build);
    return build;
}

static void request(Build *build, const GPtrArray *frames)
{
    build->used = pm_now();
    if (build->has_failed)
        return;
    for (guint i = 0; i < frames->len && g_hash_table_size(build->pending) < MOST_PENDING; i++) {
        guint64 address = ((const PmFrame *)frames->pdata[i])->address;
        if (!pm_name_table_find(build->names, address))
            g_hash_table_add(build->pending, GSIZE_TO_POINTER(address));
    }
    if (!build->is_busy)
        advance(build);
}

/* Returns the frames of each Build that there is hope for. */
static GHashTable *request_all(PmNamer *namer, const PmPlaces *places)
{
    GHashTable *requests = g_hash_table_new_full(NULL, NULL, build_unref, NULL);
    GHashTableIter at;
    g_hash_table_iter_init(&at, places->by_build);
    for (void *id, *frames; g_hash_table_iter_next(&at, &id, &frames);) {
        Build *build = find_build(namer, id);
        if (build) {
            request(build, frames);
            g_hash_table_insert(requests, g_atomic_rc_box_acquire(build), frames);
        }
    }
    return requests;
}

static void await_names(PmNamer *namer, const Build *build, const GPtrArray *frames, gint64 start)
{
    gint64 latest = start + READ_PATIENCE + 2 * build->read_time;
    while (build->is_busy && !pm_places_are_known(frames, build->names) &&
           await_change(namer, MIN(build->wait_until, latest)))
        if (!namer->hurries && pm_now() > start + FETCH_PATIENCE)
            pm_log_once("still %s debug files",
                        namer->has_servers ? "fetching (DEBUGINFOD_URLS) or reading" : "reading");
}

static void name_places(PmNamer *namer, PmPlaces *places)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&namer->lock);
    refresh_index(namer);
    g_autoptr(GHashTable) requests = request_all(namer, places);
    gint64 start = pm_now();
    GHashTableIter at;
    g_hash_table_iter_init(&at, requests);
    for (void *build, *frames; g_hash_table_iter_next(&at, &build, &frames);)
        await_names(namer, build, frames, start);
    g_hash_table_iter_init(&at, requests);
    for (void *build, *frames; g_hash_table_iter_next(&at, &build, &frames);)
        if (pm_places_are_known(frames, ((const Build *)build)->names))
            pm_places_name(places, frames, ((const Build *)build)->names);
    trim(namer);
}

void pm_namer_name(PmNamer *namer, PmProfile *const *profiles, guint count, PmPool *pool)
{
    if (!namer->debug_dirs && !namer->has_servers)
        return;
    g_auto(PmPlaces) places = {0};
    pm_places_init(&places, profiles, count, pool);
    if (g_hash_table_size(places.by_build) > 0)
        name_places(namer, &places);
    for (guint i = 0; i < count; i++)
        pm_places_replace(&places, profiles[i]);
}

static gboolean check_directories(char **directories, GError **error)
{
    for (char **path = directories; path && *path; path++) {
        pm_autofd int fd = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0)
            return pm_fail(error, PM_ERROR_USAGE, "--debug-dir: cannot open %s: %s", *path,
                           g_strerror(errno));
    }
    return TRUE;
}

PmNamer *pm_namer_create(char **debug_dirs, PmNamerPace pace, GError **error)
{
    if (!check_directories(debug_dirs, error))
        return NULL;
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    PmNamer *namer = g_new(PmNamer, 1);
    *namer = (PmNamer){
        debug_dirs,
        urls && urls[strspn(urls, " ")],
        pace == PM_NAMER_HURRIES,
        eventfd(0, EFD_CLOEXEC),
        g_thread_pool_new(run_scan, NULL, 1, FALSE, NULL),
        g_thread_pool_new(run_read, namer, PM_MOST_PARSERS, FALSE, NULL),
        g_thread_pool_new(run_fetch, namer, MOST_FETCHERS, FALSE, NULL),
        .index = pm_debug_index_scan(NULL, NULL, -1),
        .builds = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, build_unref),
    };
    g_mutex_init(&namer->lock);
    g_cond_init(&namer->changed);
    return namer;
}

void pm_namer_cancel(PmNamer *namer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&namer->lock);
    namer->is_cancelled = TRUE;
    eventfd_write(namer->cancel, 1);
    g_cond_broadcast(&namer->changed);
}

void pm_namer_destroy(PmNamer *namer)
{
    pm_namer_cancel(namer);
    g_thread_pool_free(namer->scanner, FALSE, TRUE);
    g_thread_pool_free(namer->fetchers, FALSE, TRUE);
    g_thread_pool_free(namer->readers, FALSE, TRUE);
    g_hash_table_unref(namer->builds);
    pm_debug_index_unref(namer->index);
    pm_close(&namer->cancel);
    g_cond_clear(&namer->changed);
    g_mutex_clear(&namer->lock);
    g_free(namer);
}
