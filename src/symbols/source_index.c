/* The file has the blocks, a sorted table of Entry, and a Trailer. */
#include "symbols/source_index.h"

#include "base/file.h"
#include "symbols/source_block.h"

#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_ENTRIES = 1 << 19, MAX_BLOCK = 8 << 20, MAX_FILE = 1 << 30 };

typedef struct {
    PmRange range;
    guint32 offset, size;
} Entry;

typedef struct {
    guint32 entries;
    guint32 checksum; /* of the key and the table */
} Trailer;

typedef struct {
    GArray *entries;
    guint32 blocks_size;
} Contents;

struct PmSourceIndex {
    const PmSymbolCache *cache;
    const char *key;
    int fd;
    Contents old, new;
    PmAtomicFile *file;
    gboolean has_grown;
};

static guint32 checksum(const char *key, const GArray *entries)
{
    return (guint32)crc32_z(crc32_z(0, (const Bytef *)key, strlen(key)),
                            (const Bytef *)entries->data, entries->len * sizeof(Entry));
}

static gboolean read_at(int fd, gint64 offset, void *buffer, gsize size)
{
    return pread(fd, buffer, size, offset) == (gssize)size;
}

static gboolean read_table(PmSourceIndex *index)
{
    Trailer trailer;
    gint64 end = lseek(index->fd, 0, SEEK_END) - (gint64)sizeof trailer;
    if (end > MAX_FILE || !read_at(index->fd, end, &trailer, sizeof trailer) ||
        trailer.entries > MAX_ENTRIES)
        return FALSE;
    gsize size = trailer.entries * sizeof(Entry);
    GArray *entries = g_array_set_size(index->old.entries, trailer.entries);
    index->old.blocks_size = (guint32)(end - (gint64)size);
    return read_at(index->fd, end - (gint64)size, entries->data, size) &&
           checksum(index->key, entries) == trailer.checksum;
}

PmSourceIndex *pm_source_index_open(const PmSymbolCache *cache, const char *key)
{
    PmSourceIndex *index = g_new(PmSourceIndex, 1);
    *index = (PmSourceIndex){cache,
                             key,
                             pm_symbol_cache_read(cache, key),
                             {g_array_new(FALSE, FALSE, sizeof(Entry))},
                             {g_array_new(FALSE, FALSE, sizeof(Entry))}};
    if (!read_table(index))
        g_array_set_size(index->old.entries, 0);
    return index;
}

void pm_source_index_close(PmSourceIndex *index)
{
    pm_close(&index->fd);
    g_array_unref(index->old.entries);
    g_array_unref(index->new.entries);
    g_clear_pointer(&index->file, pm_atomic_file_destroy);
    g_free(index);
}

gboolean pm_source_index_is_empty(const PmSourceIndex *index)
{
    return index->old.entries->len == 0;
}

gboolean pm_source_index_has(const PmSourceIndex *index, guint64 address)
{
    return pm_ranges_find(index->old.entries, address) != NULL;
}

GArray *pm_source_index_lookup(const PmSourceIndex *index, guint64 address)
{
    const Entry *entry = pm_ranges_find(index->old.entries, address);
    if (!entry || entry->size > MAX_BLOCK)
        return NULL;
    void *bytes = g_malloc(entry->size);
    g_autoptr(GBytes) block = g_bytes_new_take(bytes, entry->size);
    return read_at(index->fd, entry->offset, bytes, entry->size)
               ? pm_source_block_lookup(block, address)
               : NULL;
}

gboolean pm_source_index_begin(PmSourceIndex *index, gboolean keeps)
{
    index->file = pm_symbol_cache_create(index->cache, index->key);
    if (!keeps)
        g_array_set_size(index->old.entries, 0);
    if (!index->file || pm_source_index_is_empty(index))
        return index->file != NULL;
    g_array_append_vals(index->new.entries, index->old.entries->data, index->old.entries->len);
    index->new.blocks_size = index->old.blocks_size;
    return sendfile(index->file->fd, index->fd, &(off_t){0}, index->old.blocks_size) ==
           index->old.blocks_size;
}

gboolean pm_source_index_add(PmSourceIndex *index, PmRange range, GBytes *block, guint64 max_bytes)
{
    Contents *new = &index->new;
    gsize size;
    const void *bytes = g_bytes_get_data(block, &size);
    guint64 total =
        new->blocks_size + size + (new->entries->len + 1) * sizeof(Entry) + sizeof(Trailer);
    if (total > MIN(max_bytes, MAX_FILE) || new->entries->len == MAX_ENTRIES ||
        !pm_write_at(index->file->fd, new->blocks_size, bytes, size))
        return FALSE;
    g_array_append_val(new->entries, ((Entry){range, new->blocks_size, (guint32)size}));
    new->blocks_size += (guint32)size;
    return index->has_grown = TRUE;
}

void pm_source_index_commit(PmSourceIndex *index)
{
    GArray *entries = index->new.entries;
    if (!index->has_grown)
        return;
    pm_ranges_sort(entries);
    Trailer trailer = {entries->len, checksum(index->key, entries)};
    int fd = index->file->fd;
    if (ftruncate(fd, index->new.blocks_size) == 0 &&
        pm_write_at(fd, index->new.blocks_size, entries->data, entries->len * sizeof(Entry)) &&
        pm_write_all(fd, &trailer, sizeof trailer))
        pm_symbol_cache_publish(index->cache, index->key, index->file);
}
