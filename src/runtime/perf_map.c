#include "runtime/perf_map.h"

#include "base/file.h"
#include "base/log.h"
#include "base/ranges.h"
#include "base/text.h"
#include "proc/memory_reservation.h"
#include "proc/root.h"
#include "profile/stack.h"
#include "symbols/v8_names.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE = 512 << 20, BLOCK = 64 << 10, TAIL = 64 };
enum { MEMORY_FACTOR = 4 };           /* a short line becomes an entry and a node of the tree */
enum { MAX_ENTRY = 2 * PM_MAX_NAME }; /* it can name a function and a file */

typedef struct {
    PmRange range;
    char name[];
} Entry;

struct PmPerfMap {
    GTree *entries; /* Entry, by start */
    off_t consumed;
    char tail[TAIL]; /* the last bytes consumed, which tell an appended file from a rewritten one */
    gboolean is_refused; /* for want of memory */
};

static int compare_starts(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return PM_COMPARE(((const PmRange *)a)->start, ((const PmRange *)b)->start);
}

PmPerfMap *pm_perf_map_create(void)
{
    PmPerfMap *map = g_new0(PmPerfMap, 1);
    map->entries = g_tree_new_full(compare_starts, NULL, g_free, NULL);
    return map;
}

void pm_perf_map_destroy(PmPerfMap *map)
{
    g_tree_unref(map->entries);
    g_free(map);
}

static const Entry *last_at_or_before(const PmPerfMap *map, guint64 address)
{
    GTreeNode *after = g_tree_upper_bound(map->entries, &(PmRange){address, 0});
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(map->entries);
    return node ? g_tree_node_key(node) : NULL;
}

void pm_perf_map_add_lines(PmPerfMap *map, char *lines)
{
    for (char *line, *name; (line = pm_text_next_line(&lines));) {
        PmRange range = {.start = strtoull(line, &name, 16)};
        range.end = range.start + strtoull(name, &name, 16);
        if (range.end <= range.start || *name != ' ' || !*g_strstrip(name))
            continue;
        for (const Entry *old;
             (old = last_at_or_before(map, range.end - 1)) && old->range.end > range.start;)
            g_tree_remove(map->entries, old);
        gsize length = strnlen(name, MAX_ENTRY);
        Entry *entry = g_malloc0(sizeof *entry + length + 1);
        entry->range = range;
        memcpy(entry->name, name, length);
        g_tree_insert(map->entries, entry, NULL);
    }
}

static void read_tail(int fd, off_t end, char tail[TAIL])
{
    memset(tail, 0, TAIL);
    if (pread(fd, tail, (gsize)MIN(end, TAIL), MAX(end - TAIL, 0)) < 0)
        memset(tail, 0, TAIL);
}

/* `pending` is the start of a line, which may be half written. */
static void take_block(PmPerfMap *map, GString *pending, char *block, gsize size)
{
    /* If the file is emptied while the process writes on, it begins with zeros. */
    for (gsize i = 0; i < size; i++)
        if (block[i] == '\0')
            block[i] = '\n';
    const char *last = memrchr(block, '\n', size);
    gsize whole = last ? (gsize)(last + 1 - block) : 0;
    if (whole > 0) {
        g_string_append_len(pending, block, (gssize)whole);
        map->consumed += (off_t)pending->len;
        pm_perf_map_add_lines(map, pending->str);
        g_string_truncate(pending, 0);
    }
    g_string_append_len(pending, block + whole, (gssize)(size - whole));
}

/* Returns FALSE if the memory ran out. */
static gboolean consume(PmPerfMap *map, int fd)
{
    char tail[TAIL];
    read_tail(fd, map->consumed, tail);
    if (memcmp(tail, map->tail, TAIL) != 0) {
        g_tree_remove_all(map->entries);
        map->consumed = 0;
    }
    g_autoptr(GString) pending = g_string_new(NULL);
    char block[BLOCK];
    for (off_t at = map->consumed, got; at < MAX_FILE && (got = pread(fd, block, BLOCK, at)) > 0;
         at += got) {
        if (!pm_reserve(PM_MEMORY_OPTIONAL, MEMORY_FACTOR * (guint64)got))
            return FALSE;
        take_block(map, pending, block, (gsize)got);
    }
    read_tail(fd, map->consumed, map->tail);
    return TRUE;
}

/* A later line can replace any earlier one, so a part of a map could give wrong names. */
static void refuse(PmPerfMap *map, const PmProcess *process)
{
    map->is_refused = TRUE;
    g_tree_remove_all(map->entries);
    malloc_trim(0);
    pm_log_once(PM_NO_HEADROOM
                " for the perf map of process %d, so its generated code has no names",
                process->pid);
}

int pm_perf_map_open(const PmProcess *process)
{
    return process->offline ? process->offline->open_perf_map(process->offline)
                            : pm_root_open_by_pid(process, "perf-", ".map");
}

gboolean pm_perf_map_update(PmPerfMap *map, const PmProcess *process)
{
    pm_autofd int fd = pm_perf_map_open(process);
    if (fd < 0)
        return FALSE;
    if (lseek(fd, 0, SEEK_END) > MAX_FILE)
        pm_log_once("the perf map of process %d is past the limit of 512 MiB", process->pid);
    else if (!map->is_refused && !consume(map, fd))
        refuse(map, process);
    return TRUE;
}

static gboolean has_any_prefix(const char *text, const char *const *prefixes)
{
    while (prefixes && *prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return prefixes && *prefixes;
}

char *pm_perf_map_strip_signature(const char *text, const char *const *modifiers)
{
    const char *start = text;
    int nesting = 0;
    for (const char *at = text; *at; at++) {
        if (*at == '(' && nesting == 0 && start > text && at > start &&
            !has_any_prefix(start, modifiers))
            return g_strndup(start, (gsize)(at - start));
        nesting += (*at == '[' || *at == '<') - (*at == ']' || *at == '>');
        if (*at == ' ' && nesting == 0)
            start = at + 1;
    }
    return g_strdup(text);
}

gboolean pm_perf_map_lookup(const PmPerfMap *map, guint64 address, PmPerfMapParser parse,
                            PmPosition *position)
{
    const Entry *entry = last_at_or_before(map, address);
    if (!entry || address >= entry->range.end)
        return FALSE;
    if (parse)
        parse(entry->name, position);
    else if (!pm_v8_name_parse(entry->name, position))
        *position = (PmPosition){.function = pm_perf_map_strip_signature(entry->name, NULL)};
    return TRUE;
}
