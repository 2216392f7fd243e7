#include "base/clock.h"
#include "base/gzip.h"
#include "base/index.h"
#include "formats/pprof.h"
#include "profile/names.h"
#include "share/pprof.pb-c.h"

#include <math.h>
#include <string.h>

/* Weights that are no times still need fractions, and pprof has only integers. */
#define WEIGHT_SCALE 1e6

/* The frames of one address: those that are inlined, then the one that holds them. */
typedef struct {
    const PmFrame *const *frames;
    guint length;
} Site;

typedef struct {
    GPtrArray *memory; /* owns every message and array */
    GArray *strings;   /* ProtobufCBinaryData */
    GPtrArray *samples, *mappings, *locations, *functions;
    GHashTable *string_indexes, *mapping_indexes, *location_ids, *function_indexes;
    GHashTable *roots; /* locations' IDs for groups and PM_INCOMPLETE */
} Writer;

static guint site_hash(const void *key)
{
    const Site *site = key;
    guint hash = 0;
    for (guint i = 0; i < site->length; i++)
        hash = hash * 31 + g_direct_hash(site->frames[i]);
    return hash;
}

static gboolean site_equal(const void *left, const void *right)
{
    const Site *a = left, *b = right;
    return a->length == b->length && memcmp(a->frames, b->frames, a->length * sizeof(void *)) == 0;
}

static void *own(Writer *writer, void *memory)
{
    g_ptr_array_add(writer->memory, memory);
    return memory;
}

#define COPY(writer, value) own(writer, g_memdup2(&(value), sizeof(value)))

/* `text` must outlive the writer. */
static guint add_string(Writer *writer, const char *text)
{
    if (!text || !*text)
        return 0;
    guint index;
    if (pm_index_assign(writer->string_indexes, text, &index))
        g_array_append_val(writer->strings, ((ProtobufCBinaryData){strlen(text), (guint8 *)text}));
    return index + 1;
}

/*
 * One for each build of a module. pprof takes the addresses of a mapping that spans all memory for
 * link-time ones. The flags keep it from looking for the binary and naming the frames anew.
 */
static Pprof__Mapping *add_mapping(Writer *writer, const PmFrame *frame)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.file = add_string(writer, frame->module);
    mapping.build_id = add_string(writer, frame->build_id);
    guint index;
    if (pm_index_assign(writer->mapping_indexes,
                        pm_index_pair((guint)mapping.file, (guint)mapping.build_id), &index)) {
        mapping.id = index + 1;
        mapping.limit = frame->build_id ? G_MAXUINT64 : 0;
        mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined = TRUE;
        g_ptr_array_add(writer->mappings, COPY(writer, mapping));
    }
    return writer->mappings->pdata[index];
}

/* There is no symbol, since pprof cuts the templates out of a name that equals its symbol. */
static guint add_function(Writer *writer, const PmFrame *frame)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name = add_string(writer, frame->function);
    function.file = add_string(writer, frame->file);
    guint index;
    gboolean is_new =
        pm_index_assign(writer->function_indexes,
                        pm_index_pair((guint)function.name, (guint)function.file), &index);
    function.id = index + 1;
    if (is_new)
        g_ptr_array_add(writer->functions, COPY(writer, function));
    return index + 1;
}

/* Returns its ID, and keeps that in `ids` under `key`. */
static guint append_location(Writer *writer, Site site, GHashTable *ids, const void *key)
{
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = writer->locations->len + 1;
    const PmFrame *outermost = site.frames[site.length - 1];
    Pprof__Mapping *mapping = add_mapping(writer, outermost);
    if (outermost->build_id && pm_name_unnamed_module(outermost->function) > 0)
        mapping->has_functions = mapping->has_files = mapping->has_lines = mapping->has_inlined =
            FALSE;
    location.mapping = mapping->id;
    location.address = outermost->address;
    location.n_lines = site.length;
    location.lines = own(writer, g_new(Pprof__Line *, site.length));
    for (guint i = 0; i < site.length; i++) {
        Pprof__Line line = PPROF__LINE__INIT;
        line.function = add_function(writer, site.frames[i]);
        line.number = site.frames[i]->line;
        location.lines[i] = COPY(writer, line);
    }
    g_ptr_array_add(writer->locations, COPY(writer, location));
    g_hash_table_insert(ids, (void *)key, GUINT_TO_POINTER(location.id));
    return (guint)location.id;
}

static guint add_location(Writer *writer, Site site)
{
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->location_ids, &site));
    return id ?: append_location(writer, site, writer->location_ids, COPY(writer, site));
}

static guint add_root(Writer *writer, const char *name)
{
    const PmFrame *frame = &(PmFrame){name};
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->roots, name));
    return id ?: append_location(writer, (Site){&frame, 1}, writer->roots, name);
}

static void add_sample(Writer *writer, const PmEntry *entry, const gint64 *values, guint columns)
{
    const PmStack *stack = entry->stack;
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_values = columns;
    sample.values = own(writer, g_memdup2(values, columns * sizeof *values));
    sample.locations = own(writer, g_new(guint64, stack->depth + 2));
    for (guint first = 0, i = 0; i < stack->depth; i++) {
        if (stack->frames[i]->flags & PM_FRAME_INLINED && i + 1 < stack->depth)
            continue;
        sample.locations[sample.n_locations++] =
            add_location(writer, (Site){stack->frames + first, i + 1 - first});
        first = i + 1;
    }
    if (!stack->complete)
        sample.locations[sample.n_locations++] = add_root(writer, PM_INCOMPLETE);
    if (entry->group)
        sample.locations[sample.n_locations++] = add_root(writer, entry->group);
    g_ptr_array_add(writer->samples, COPY(writer, sample));
}

static Pprof__Column *add_column(Writer *writer, const char *type, const char *unit)
{
    Pprof__Column column = PPROF__COLUMN__INIT;
    column.type = add_string(writer, type);
    column.unit = add_string(writer, unit);
    return COPY(writer, column);
}

/* pprof takes the first mapping for the program. A first thread's root is in that. */
static const PmFrame *main_frame(const PmProfile *profile)
{
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmStack *stack = ((const PmEntry *)profile->entries->pdata[i])->stack;
        for (guint depth = stack->depth; depth > 0; depth--) {
            const char *module = stack->frames[depth - 1]->module;
            if (module && *module != '[' && !strstr(module, ".so"))
                return stack->frames[depth - 1];
        }
    }
    static const PmFrame none;
    return &none;
}

static gboolean has_weights(const PmProfile *profile)
{
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        if (entry->value != (double)entry->samples)
            return TRUE;
    }
    return FALSE;
}

static gint64 whole(double value)
{
    return llround(fmin(value, 9e18));
}

static gint64 nanoseconds(gint64 microseconds)
{
    return CLAMP(microseconds, 0, G_MAXINT64 / PM_MICROSECOND) * PM_MICROSECOND;
}

/* As in Go's heap profiles. */
static void add_heap_columns(Writer *writer, const PmProfile *profile, Pprof__Profile *message)
{
    message->period_column = add_column(writer, "space", "bytes");
    message->period = profile->sample_bytes;
    message->columns[message->n_columns++] =
        add_column(writer, profile->is_allocated ? "alloc_objects" : "inuse_objects", "count");
    message->columns[message->n_columns++] =
        add_column(writer, profile->is_allocated ? "alloc_space" : "inuse_space", "bytes");
}

static void add_time_columns(Writer *writer, const PmProfile *profile, Pprof__Profile *message)
{
    const char *type = profile->type == PM_TYPE_UNSTATED ? "time" : pm_type_name(profile->type);
    gboolean is_timed = profile->unit == PM_UNIT_SECONDS;
    message->period_column = add_column(writer, type, is_timed ? "nanoseconds" : "count");
    message->period = is_timed && profile->samples > 0
                          ? whole(profile->value * PM_SECOND / (double)profile->samples)
                          : 1;
    message->columns[message->n_columns++] = add_column(writer, "samples", "count");
    if (is_timed)
        message->columns[message->n_columns++] = message->period_column;
    else if (has_weights(profile))
        message->columns[message->n_columns++] = add_column(writer, "weight", "count");
}

static void describe(Writer *writer, const PmProfile *profile, Pprof__Profile *message)
{
    message->columns = own(writer, g_new(Pprof__Column *, 4));
    if (profile->type == PM_TYPE_HEAP)
        add_heap_columns(writer, profile, message);
    else
        add_time_columns(writer, profile, message);
    message->time_ns = nanoseconds(profile->first_us);
    message->duration_ns = MAX(nanoseconds(profile->last_us) - message->time_ns, 0);
    gint64 comment = add_string(writer, own(writer, pm_profile_describe(profile)));
    message->n_comments = 1;
    message->comments = COPY(writer, comment);
}

/* Puts its two columns before those of what is live, as Go does. */
static void add_allocated(Writer *writer, const PmProfile *allocated, Pprof__Profile *message)
{
    Pprof__Column *live[] = {message->columns[0], message->columns[1]};
    message->n_columns = 0;
    add_heap_columns(writer, allocated, message);
    for (gsize i = 0; i < G_N_ELEMENTS(live); i++)
        message->columns[message->n_columns++] = live[i];
    for (guint i = 0; i < allocated->entries->len; i++) {
        const PmEntry *entry = allocated->entries->pdata[i];
        add_sample(writer, entry, (gint64[]){whole(entry->objects), whole(entry->value), 0, 0},
                   (guint)message->n_columns);
    }
}

static GString *encode(Writer *writer, const PmProfile *profile, const PmProfile *allocated)
{
    Pprof__Profile message = PPROF__PROFILE__INIT;
    describe(writer, profile, &message);
    add_mapping(writer, main_frame(allocated ?: profile));
    if (allocated)
        add_allocated(writer, allocated, &message);
    gboolean is_heap = profile->type == PM_TYPE_HEAP;
    double scale = is_heap                            ? 1
                   : profile->unit == PM_UNIT_SECONDS ? (double)PM_SECOND
                                                      : WEIGHT_SCALE;
    for (guint i = 0; i < profile->entries->len; i++) {
        const PmEntry *entry = profile->entries->pdata[i];
        gint64 count = is_heap ? whole(entry->objects) : entry->samples;
        const gint64 values[] = {0, 0, count, whole(entry->value * scale)};
        add_sample(writer, entry, allocated ? values : values + 2, (guint)message.n_columns);
    }
    message.n_samples = writer->samples->len;
    message.samples = (Pprof__Sample **)writer->samples->pdata;
    message.n_mappings = writer->mappings->len;
    message.mappings = (Pprof__Mapping **)writer->mappings->pdata;
    message.n_locations = writer->locations->len;
    message.locations = (Pprof__Location **)writer->locations->pdata;
    message.n_functions = writer->functions->len;
    message.functions = (Pprof__Function **)writer->functions->pdata;
    message.n_strings = writer->strings->len;
    message.strings = (ProtobufCBinaryData *)writer->strings->data;

    GString *packed = g_string_sized_new(pprof__profile__get_packed_size(&message));
    return g_string_set_size(packed, pprof__profile__pack(&message, (guint8 *)packed->str));
}

static GString *encode_both(const PmProfile *profile, const PmProfile *allocated)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) strings = g_array_new(FALSE, FALSE, sizeof(ProtobufCBinaryData));
    g_autoptr(GPtrArray) samples = g_ptr_array_new(), mappings = g_ptr_array_new();
    g_autoptr(GPtrArray) locations = g_ptr_array_new(), functions = g_ptr_array_new();
    g_autoptr(GHashTable) string_indexes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) mapping_indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) location_ids = g_hash_table_new(site_hash, site_equal);
    g_autoptr(GHashTable) function_indexes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);
    g_array_append_val(strings, ((ProtobufCBinaryData){0, (guint8 *)""}));
    return encode(&(Writer){memory, strings, samples, mappings, locations, functions,
                            string_indexes, mapping_indexes, location_ids, function_indexes, roots},
                  profile, allocated);
}

GString *pm_pprof_encode(const PmProfile *profile)
{
    return encode_both(profile, NULL);
}

void pm_pprof_write(GString *out, const PmProfile *profile, const PmProfile *allocated)
{
    g_autoptr(GString) packed = encode_both(profile, allocated);
    g_autoptr(GString) zipped = pm_gzip(packed->str, packed->len);
    g_string_append_len(out, zipped->str, (gssize)zipped->len);
}
