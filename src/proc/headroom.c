#include "proc/headroom.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>

enum { FILE_LIMIT = 1 << 20 };

typedef struct {
    const char *controller; /* as /proc/self/cgroup names it, with its colons */
    const char *mount, *limit, *usage;
    const char *page_cache[2]; /* keys of memory.stat */
} Hierarchy;

/* The kernel reclaims even the active page cache before it kills. */
static const Hierarchy hierarchies[] = {
    {"::",
     "/sys/fs/cgroup",
     "memory.max",
     "memory.current",
     {"\ninactive_file ", "\nactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"\ntotal_inactive_file ", "\ntotal_active_file "}},
};

static GString *read_text(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return pm_read_file_at(AT_FDCWD, path, FILE_LIMIT);
}

/* The number that follows `key`. `text` may be NULL. */
static guint64 find_number(const GString *text, const char *key, guint64 otherwise)
{
    const char *at = text ? strstr(text->str, key) : NULL;
    char *end = NULL;
    guint64 number = at ? g_ascii_strtoull(at + strlen(key), &end, 10) : 0;
    return at && end > at + strlen(key) ? number : otherwise;
}

static guint64 read_number(const char *directory, const char *name, const char *key,
                           guint64 otherwise)
{
    g_autoptr(GString) text = read_text(directory, name);
    return find_number(text, key, otherwise);
}

static guint64 headroom_of_cgroup(const Hierarchy *hierarchy, const char *directory)
{
    /* Version 1 writes "no limit" as a number near 2^63. */
    guint64 limit = read_number(directory, hierarchy->limit, "", G_MAXUINT64);
    if (limit > G_MAXINT64 / 2)
        return G_MAXUINT64;
    guint64 usage = read_number(directory, hierarchy->usage, "", 0);
    g_autoptr(GString) statistics = read_text(directory, "memory.stat");
    for (gsize i = 0; i < G_N_ELEMENTS(hierarchy->page_cache); i++) {
        guint64 cached = find_number(statistics, hierarchy->page_cache[i], 0);
        usage -= MIN(usage, cached);
    }
    return limit - MIN(limit, usage);
}

/* A container may see its own cgroup at the top of the mount, whatever the path says. */
static guint64 room_in(const Hierarchy *hierarchy, char *path)
{
    guint64 least = G_MAXUINT64;
    for (char *slash = path + strlen(path); slash; slash = strrchr(path, '/')) {
        *slash = '\0';
        g_autofree char *directory = g_strconcat(hierarchy->mount, path, NULL);
        guint64 headroom = headroom_of_cgroup(hierarchy, directory);
        least = MIN(least, headroom);
    }
    return least;
}

guint64 pm_headroom_bytes(void)
{
    guint64 least = read_number("/proc", "meminfo", "MemAvailable:", G_MAXUINT64 >> 10) << 10;
    g_autoptr(GString) groups = pm_read_file_at(AT_FDCWD, "/proc/self/cgroup", FILE_LIMIT);
    for (char *cursor = groups ? groups->str : "", *line; (line = pm_text_next_line(&cursor));) {
        for (gsize i = 0; i < G_N_ELEMENTS(hierarchies); i++) {
            char *found = strstr(line, hierarchies[i].controller);
            guint64 room =
                found ? room_in(&hierarchies[i], found + strlen(hierarchies[i].controller)) : least;
            least = MIN(least, room);
        }
    }
    return least;
}

#define LEAST_GAP (4 * PM_MILLISECOND)
#define MOST_GAP PM_SECOND

/* About as fast as page faults can fill memory. */
enum { BYTES_PER_NANOSECOND = 2 };

static void schedule_reading(PmHeadroomWatch *watch, guint64 headroom)
{
    guint64 gap = (headroom - MIN(headroom, watch->floor)) / BYTES_PER_NANOSECOND;
    watch->due = pm_now() + (gint64)CLAMP(gap, LEAST_GAP, MOST_GAP);
}

void pm_headroom_watch_start(PmHeadroomWatch *watch, guint divisor, guint64 least_floor)
{
    guint64 headroom = pm_headroom_bytes();
    watch->floor = MAX(headroom / divisor, least_floor);
    schedule_reading(watch, headroom);
}

gboolean pm_headroom_watch_is_low(PmHeadroomWatch *watch)
{
    if (pm_now() < watch->due)
        return FALSE;
    guint64 headroom = pm_headroom_bytes();
    schedule_reading(watch, headroom);
    return headroom < watch->floor;
}
