#include "corefile/trailer.h"

#include "base/file.h"
#include "base/log.h"

#include <string.h>
#include <unistd.h>

#define MARK "pmprof-annex-v1"

enum { MAX_INDEX = 16 << 20 };

typedef struct {
    guint64 index_size;
    char mark[sizeof MARK];
} Footer;

char *pm_trailer_mapped_name(const PmMapping *mapping)
{
    return g_strdup_printf("mapped-%lu-%lu", mapping->device, mapping->inode);
}

/* A part is copied when it is opened, so parts that overlapped could take far more than the file.
 */
static gboolean parts_fit(json_t *parts, gsize room)
{
    for (void *at = json_object_iter(parts); at; at = json_object_iter_next(parts, at)) {
        gsize size = (gsize)json_integer_value(json_array_get(json_object_iter_value(at), 1));
        if (size > room)
            return FALSE;
        room -= size;
    }
    return TRUE;
}

json_t *pm_trailer_read(const PmCoreSegments *core)
{
    Footer footer;
    gsize end = core->size - sizeof footer;
    memcpy(&footer, core->bytes + end, sizeof footer);
    if (memcmp(footer.mark, MARK, sizeof MARK) != 0)
        return NULL;
    g_autoptr(json_t) index =
        footer.index_size <= MIN(end, MAX_INDEX)
            ? pm_json_parse((const char *)core->bytes + end - footer.index_size, footer.index_size,
                            NULL)
            : NULL;
    if (index && parts_fit(json_object_get(index, "parts"), end))
        return g_steal_pointer(&index);
    pm_log("the binaries that were saved with the core are damaged, so it is read without them");
    return NULL;
}

const guint8 *pm_trailer_part(const PmCoreSegments *core, const json_t *index, const char *name,
                              gsize *size)
{
    const json_t *part = json_object_get(json_object_get(index, "parts"), name);
    gsize offset = (gsize)json_integer_value(json_array_get(part, 0));
    *size = (gsize)json_integer_value(json_array_get(part, 1));
    return part && offset <= core->size && *size <= core->size - offset ? core->bytes + offset
                                                                        : NULL;
}

gboolean pm_trailer_write(int fd, GHashTable *parts, json_t *index)
{
    json_t *places = json_object();
    json_object_set_new(index, "parts", places);
    GHashTableIter each;
    g_hash_table_iter_init(&each, parts);
    for (void *name, *content; g_hash_table_iter_next(&each, &name, &content);) {
        json_int_t offset = lseek(fd, 0, SEEK_END);
        gsize size = g_bytes_get_size(content);
        json_object_set_new(places, name, json_pack("[II]", offset, (json_int_t)size));
        if (offset < 0 || !pm_write_all(fd, g_bytes_get_data(content, NULL), size))
            return FALSE;
    }
    g_autoptr(GString) text = pm_json_compact(index);
    Footer footer = {text->len, MARK};
    return lseek(fd, 0, SEEK_END) >= 0 && pm_write_all(fd, text->str, text->len) &&
           pm_write_all(fd, &footer, sizeof footer);
}
