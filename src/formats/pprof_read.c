#include "base/clock.h"
#include "base/error.h"
#include "formats/imported_names.h"
#include "formats/pprof.h"
#include "formats/sample_size.h"
#include "protocol/checks.h"
#include "share/pprof.pb-c.h"

enum { MAX_FRAMES_PER_BYTE = 32, SMALL_FILE = 1 << 16 };

#include <math.h>

static void message_destroy(Pprof__Profile *message)
{
    pprof__profile__free_unpacked(message, NULL);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pprof__Profile, message_destroy)

/* Which of a sample's values say what. A column that is not there is -1. */
typedef struct {
    int count, weight;

    double seconds; /* of one unit of weight */
} Columns;

typedef struct {
    const Pprof__Profile *message;
    PmPool *pool;
    GPtrArray *strings;               /* the pool's */
    GHashTable *mappings, *functions; /* messages, by a pointer to their ID */
    GHashTable *locations;            /* a GPtrArray of frames, likewise */
    GRegex *drop, *keep;              /* each may be NULL */
    GHashTable *dropped;              /* the frames that they drop */
    gboolean is_broken;               /* something is referred to that is not there */
} Reader;

static const char *string_at(Reader *reader, gint64 index)
{
    gboolean is_there = index >= 0 && index < reader->strings->len;
    reader->is_broken |= !is_there;
    return is_there ? reader->strings->pdata[index] : "";
}

static void *find(Reader *reader, GHashTable *table, guint64 id)
{
    void *found = g_hash_table_lookup(table, &id);
    reader->is_broken |= !found;
    return found;
}

/*
 * So they are by pprof's convention for a mapping of all memory, and in a program that is where
 * linkers put those that cannot move. Otherwise only the binary's segments could tell.
 */
static gboolean has_link_time_addresses(const Pprof__Mapping *mapping)
{
    const guint64 fixed_base = 0x400000;
    return mapping->start == 0
               ? mapping->offset == 0 && (mapping->limit == 0 || mapping->limit == G_MAXUINT64)
               : mapping->start - mapping->offset == fixed_base;
}

/* What all frames of a location share. */
static PmFrame place_of(Reader *reader, const Pprof__Location *location,
                        const Pprof__Mapping *mapping)
{
    if (!mapping)
        return (PmFrame){0};
    PmFrame place = {.module = pm_unless_empty(string_at(reader, mapping->file))};
    const char *build_id = string_at(reader, mapping->build_id);
    if (location->address != 0 && has_link_time_addresses(mapping) &&
        pm_check_build_id(build_id, NULL)) {
        place.build_id = build_id;
        place.address = location->address;
    }
    return place;
}

static char *name_by_address(const Pprof__Location *location, const Pprof__Mapping *mapping,
                             const PmFrame *place)
{
    if (!mapping || !place->module)
        return g_strdup(PM_UNKNOWN_FUNCTION);
    g_autofree char *file = g_path_get_basename(place->module);
    return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", file,
                           place->build_id ? place->address
                                           : location->address - mapping->start + mapping->offset);
}

static char *name_of(Reader *reader, const Pprof__Function *function)
{
    const char *name = string_at(reader, function->name);
    const char *symbol = string_at(reader, function->symbol);
    /* pprof's own demangling leaves out templates, which pmprof's names have. */
    gboolean is_mangled = g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
    return pm_imported_name(!*name || is_mangled ? symbol : name);
}

/* A pattern must match the whole name, and gets few steps, since the file is anyone's. */
static gboolean read_pattern(Reader *reader, gint64 index, GRegex **pattern, GError **error)
{
    const char *text = string_at(reader, index);
    g_autofree char *whole = g_strdup_printf("(*LIMIT_MATCH=20000)^(?:%s)$", text);
    return !*text || (*pattern = g_regex_new(whole, 0, 0, NULL)) ||
           pm_fail(error, PM_ERROR_INVALID, "its pattern for frames to drop is not valid: '%.100s'",
                   text);
}

static gboolean is_dropped(const Reader *reader, const char *name)
{
    return reader->drop && g_regex_match(reader->drop, name, 0, NULL) &&
           !(reader->keep && g_regex_match(reader->keep, name, 0, NULL));
}

static GPtrArray *read_location(Reader *reader, const Pprof__Location *location)
{
    const Pprof__Mapping *mapping =
        location->mapping ? find(reader, reader->mappings, location->mapping) : NULL;
    PmFrame place = place_of(reader, location, mapping);
    GPtrArray *frames = g_ptr_array_new();
    for (size_t i = 0; i < location->n_lines; i++) {
        const Pprof__Line *line = location->lines[i];
        const Pprof__Function *function = find(reader, reader->functions, line->function);
        if (!function)
            continue;
        g_autofree char *name = name_of(reader, function);
        PmFrame frame = {name,
                         pm_unless_empty(string_at(reader, function->file)),
                         place.module,
                         (int)CLAMP(line->number, 0, G_MAXINT),
                         i + 1 < location->n_lines ? PM_FRAME_INLINED : 0,
                         place.build_id,
                         place.address};
        g_ptr_array_add(frames, (void *)pm_imported_frame(reader->pool, frame));
        if (is_dropped(reader, name) || is_dropped(reader, string_at(reader, function->name)))
            g_hash_table_add(reader->dropped, frames->pdata[frames->len - 1]);
    }
    if (frames->len == 0) {
        g_autofree char *name = name_by_address(location, mapping, &place);
        place.function = name;
        g_ptr_array_add(frames, (void *)pm_pool_frame(reader->pool, &place));
    }
    return frames;
}

static void read_strings(Reader *reader)
{
    const Pprof__Profile *message = reader->message;
    for (size_t i = 0; i < message->n_strings; i++) {
        const ProtobufCBinaryData *string = &message->strings[i];
        g_autofree char *text = g_strndup(string->len ? (char *)string->data : "", string->len);
        g_ptr_array_add(reader->strings, (void *)pm_pool_text(reader->pool, text));
    }
}

static void read_tables(Reader *reader)
{
    const Pprof__Profile *message = reader->message;
    for (size_t i = 0; i < message->n_mappings; i++)
        g_hash_table_insert(reader->mappings, &message->mappings[i]->id, message->mappings[i]);
    for (size_t i = 0; i < message->n_functions; i++)
        g_hash_table_insert(reader->functions, &message->functions[i]->id, message->functions[i]);
    for (size_t i = 0; i < message->n_locations; i++)
        g_hash_table_insert(reader->locations, &message->locations[i]->id,
                            read_location(reader, message->locations[i]));
}

/* 0 unless the column is a time. */
static double seconds_of(Reader *reader, const Pprof__Column *column)
{
    static const char *const units[] = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
    for (guint i = 0; column && i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(string_at(reader, column->unit), units[i]) == 0)
            return 1 / pow(1000, i);
    return 0;
}

static PmType type_of(Reader *reader, const Pprof__Column *column)
{
    const char *type = column ? string_at(reader, column->type) : "";
    for (const PmType *known =
             (const PmType[]){PM_TYPE_CPU, PM_TYPE_LOCK, PM_TYPE_WAITERS, PM_TYPE_UNSTATED};
         *known != PM_TYPE_UNSTATED; known++)
        if (g_str_equal(type, pm_type_name(*known)))
            return *known;
    return g_str_has_prefix(type, "wall") || g_str_equal(type, "goroutine") ? PM_TYPE_WALL
                                                                            : PM_TYPE_UNSTATED;
}

/* -1 if there is none. */
static int column_named(Reader *reader, const char *type)
{
    for (int i = 0; i < (int)reader->message->n_columns; i++)
        if (g_str_equal(string_at(reader, reader->message->columns[i]->type), type))
            return i;
    return -1;
}

static int default_column(Reader *reader)
{
    return reader->message->default_column != 0
               ? column_named(reader, string_at(reader, reader->message->default_column))
               : -1;
}

/* A default that is a count of samples leaves the weight to their time. */
static gboolean choose_columns(Reader *reader, Columns *columns, GError **error)
{
    const Pprof__Profile *message = reader->message;
    *columns = (Columns){.count = -1, .weight = -1};
    for (int i = 0; i < (int)message->n_columns; i++) {
        const char *unit = string_at(reader, message->columns[i]->unit);
        if (g_str_equal(unit, "bytes"))
            return pm_fail(error, PM_ERROR_INVALID,
                           "it has %s, and of memory only inuse_space and alloc_space can be read",
                           string_at(reader, message->columns[i]->type));
        if (columns->count < 0 && g_str_equal(unit, "count"))
            columns->count = i;
        if (columns->seconds == 0) {
            columns->weight = i;
            columns->seconds = seconds_of(reader, message->columns[i]);
        }
    }
    int chosen = default_column(reader);
    if (chosen >= 0 && chosen != column_named(reader, "samples")) {
        columns->weight = chosen;
        columns->seconds = seconds_of(reader, message->columns[chosen]);
    }
    return TRUE;
}

static gboolean check_values(const Pprof__Profile *message, GError **error)
{
    for (size_t i = 0; i < message->n_samples; i++) {
        const Pprof__Sample *sample = message->samples[i];
        if (sample->n_values != message->n_columns)
            return pm_fail(error, PM_ERROR_INVALID, "a pprof sample lacks a value for each type");
        for (size_t k = 0; k < sample->n_values; k++)
            if (sample->values[k] < 0)
                return pm_fail(error, PM_ERROR_INVALID,
                               "it has negative values, as a difference of profiles does.\n"
                               "Fix: give the two profiles to pmprof-diff.");
    }
    return TRUE;
}

/* A few bytes can refer to a location with thousands of frames, again and again. */
static gboolean check_expansion(Reader *reader, gsize size, GError **error)
{
    const Pprof__Profile *message = reader->message;
    guint64 frames = 0;
    for (size_t i = 0; i < message->n_samples; i++) {
        for (size_t k = 0; k < message->samples[i]->n_locations; k++) {
            const GPtrArray *inlined =
                find(reader, reader->locations, message->samples[i]->locations[k]);
            frames += inlined ? inlined->len : 0;
        }
    }
    return frames <= MAX_FRAMES_PER_BYTE * MAX(size, SMALL_FILE) ||
           pm_fail(error, PM_ERROR_LIMIT,
                   "its stacks have more than the limit of %d frames for each byte of the profile",
                   MAX_FRAMES_PER_BYTE);
}

/* Without a unit of time, weights are scaled to add up to the number of samples. */
static double untimed_scale(const Pprof__Profile *message, const Columns *columns)
{
    double count = 0, weight = 0;
    for (size_t i = 0; columns->count >= 0 && i < message->n_samples; i++) {
        count += (double)message->samples[i]->values[columns->count];
        weight += (double)message->samples[i]->values[columns->weight];
    }
    return count > 0 && weight > 0 ? count / weight : 1;
}

static void read_frames(Reader *reader, const Pprof__Sample *sample, GPtrArray *frames)
{
    g_ptr_array_set_size(frames, 0);
    for (size_t i = 0; i < sample->n_locations && frames->len <= PM_MAX_PATH; i++) {
        const GPtrArray *inlined = find(reader, reader->locations, sample->locations[i]);
        for (guint k = 0; inlined && k < inlined->len && frames->len <= PM_MAX_PATH; k++)
            g_ptr_array_add(frames, inlined->pdata[k]);
    }
    /* As in pprof, the roots stay until there is one that does not match. */
    guint depth = frames->len;
    while (depth > 0 && g_hash_table_contains(reader->dropped, frames->pdata[depth - 1]))
        depth--;
    while (reader->drop && depth > 0 &&
           !g_hash_table_contains(reader->dropped, frames->pdata[depth - 1]))
        depth--;
    if (reader->drop && depth > 0)
        g_ptr_array_remove_range(frames, 0, depth);
}

static gboolean read_samples(Reader *reader, const Columns *columns, PmProfile *profile,
                             GError **error)
{
    const Pprof__Profile *message = reader->message;
    double scale = columns->seconds > 0 ? columns->seconds : untimed_scale(message, columns);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (size_t i = 0; i < message->n_samples; i++) {
        const gint64 *values = message->samples[i]->values;
        double weight = (double)values[columns->weight];
        if (weight == 0)
            continue;
        gint64 count = columns->count >= 0 ? values[columns->count] : 1;
        read_frames(reader, message->samples[i], frames);
        if (!pm_imported_add(profile, frames,
                             (PmEntry){.samples = MAX(count, 1), .value = weight * scale},
                             reader->pool, error))
            return FALSE;
    }
    if (columns->count < 0 && columns->seconds > 0)
        pm_samples_infer_from_time(profile, (double)message->period *
                                                seconds_of(reader, message->period_column));
    else if (columns->count < 0 || columns->count == columns->weight)
        pm_samples_check_counts(profile);
    return TRUE;
}

/* The column of bytes that is the default, or of the same kind as it; -1 if there is none. */
static int choose_bytes(Reader *reader)
{
    int live = column_named(reader, "inuse_space"), allocated = column_named(reader, "alloc_space");
    gboolean prefers_allocated =
        g_str_has_prefix(string_at(reader, reader->message->default_column), "alloc_");
    return allocated >= 0 && (prefers_allocated || live < 0) ? allocated : live;
}

static PmProfile *read_heap(Reader *reader, int bytes, GError **error)
{
    const Pprof__Profile *message = reader->message;
    g_autoptr(PmProfile) profile = pm_profile_create(PM_TYPE_HEAP);
    profile->is_allocated = bytes == column_named(reader, "alloc_space");
    int objects = column_named(reader, profile->is_allocated ? "alloc_objects" : "inuse_objects");
    profile->sample_bytes = CLAMP(message->period, 0, PM_MAX_LIVE);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (size_t i = 0; i < message->n_samples; i++) {
        const gint64 *values = message->samples[i]->values;
        PmEntry amounts = {.samples = 1,
                           .value = (double)values[bytes],
                           .objects = objects >= 0 ? (double)values[objects] : 0};
        read_frames(reader, message->samples[i], frames);
        if (values[bytes] > 0 && !pm_imported_add(profile, frames, amounts, reader->pool, error))
            return NULL;
    }
    return g_steal_pointer(&profile);
}

static PmProfile *read_time(Reader *reader, GError **error)
{
    const Pprof__Profile *message = reader->message;
    Columns columns;
    if (!choose_columns(reader, &columns, error))
        return NULL;
    PmType type = type_of(reader, message->columns[columns.weight]);
    g_autoptr(PmProfile) profile = pm_profile_create(
        type != PM_TYPE_UNSTATED ? type : type_of(reader, message->period_column));
    profile->unit = columns.seconds > 0 ? PM_UNIT_SECONDS : PM_UNIT_SAMPLES;
    return read_samples(reader, &columns, profile, error) ? g_steal_pointer(&profile) : NULL;
}

PmProfile *pm_pprof_read(const GString *data, PmPool *pool, GError **error)
{
    g_autoptr(Pprof__Profile) message =
        pprof__profile__unpack(NULL, data->len, (const guint8 *)data->str);
    if (!message || message->n_columns == 0 || message->n_strings == 0) {
        pm_fail(error, PM_ERROR_NOT_FOUND, "it is neither UTF-8 text nor a whole pprof profile");
        return NULL;
    }
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    g_autoptr(GHashTable) mappings = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) locations =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) dropped = g_hash_table_new(NULL, NULL);
    g_autoptr(GRegex) drop = NULL, keep = NULL;
    Reader reader = {message, pool, strings, mappings, functions, locations, .dropped = dropped};
    read_strings(&reader);
    if (!read_pattern(&reader, message->drop_frames, &drop, error) ||
        !read_pattern(&reader, message->keep_frames, &keep, error))
        return NULL;
    reader.drop = drop;
    reader.keep = keep;
    read_tables(&reader);
    if (!check_values(message, error) || !check_expansion(&reader, data->len, error))
        return NULL;
    int bytes = choose_bytes(&reader);
    g_autoptr(PmProfile) profile =
        bytes >= 0 ? read_heap(&reader, bytes, error) : read_time(&reader, error);
    if (!profile)
        return NULL;
    if (reader.is_broken) {
        pm_fail(error, PM_ERROR_INVALID,
                "the pprof profile refers to a string, function or location that it lacks");
        return NULL;
    }
    if (message->time_ns > 0) {
        gint64 span_us = MAX(message->duration_ns, 0) / PM_MICROSECOND;
        profile->first_us = MIN(message->time_ns / PM_MICROSECOND, PM_MAX_TIME_US);
        profile->last_us = MIN(profile->first_us + span_us, PM_MAX_TIME_US);
    }
    return g_steal_pointer(&profile);
}
