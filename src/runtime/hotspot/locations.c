#include "runtime/hotspot/locations.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "runtime/hotspot/page_cache.h"
#include "runtime/runtime.h"

#include <string.h>

typedef struct {
    PmHotspotBlob blob;
    PmHotspotBlobKind kind;
    char *name;
    gint64 first_read_at, checked_at;
    gboolean is_gone;
} Blob;

struct PmHotspotLocations {
    const PmHotspotCodeCache *cache;
    PmHotspotMethods *methods;
    GHashTable *blobs, *locations; /* the latest, by their start and by pc */
    GPtrArray *all_blobs, *all_locations;
    gsize bytes;
};

static void blob_destroy(void *blob)
{
    g_free(((Blob *)blob)->name);
    g_free(blob);
}

static void location_destroy(void *location)
{
    g_array_unref(((PmHotspotLocation *)location)->scopes);
    g_free(location);
}

PmHotspotLocations *pm_hotspot_locations_create(const PmHotspotCodeCache *cache,
                                                PmHotspotMethods *methods)
{
    PmHotspotLocations *locations = g_new(PmHotspotLocations, 1);
    *locations = (PmHotspotLocations){
        .cache = cache,
        .methods = methods,
        .blobs = g_hash_table_new(NULL, NULL),
        .locations = g_hash_table_new(NULL, NULL),
        .all_blobs = g_ptr_array_new_with_free_func(blob_destroy),
        .all_locations = g_ptr_array_new_with_free_func(location_destroy),
    };
    return locations;
}

void pm_hotspot_locations_destroy(PmHotspotLocations *locations)
{
    g_hash_table_unref(locations->blobs);
    g_hash_table_unref(locations->locations);
    g_ptr_array_unref(locations->all_blobs);
    g_ptr_array_unref(locations->all_locations);
    g_free(locations);
}

gsize pm_hotspot_locations_bytes(const PmHotspotLocations *locations)
{
    return locations->bytes;
}

static PmHotspotBlobKind classify(const char *name)
{
    if (g_str_equal(name, "nmethod"))
        return PM_BLOB_JAVA;
    if (g_str_equal(name, "native nmethod"))
        return PM_BLOB_NATIVE;
    if (strstr(name, "adapters"))
        return PM_BLOB_ADAPTER;
    return strstr(name, "Deopt") || strstr(name, "UncommonTrap") ? PM_BLOB_DEOPTIMIZER
                                                                 : PM_BLOB_STUB;
}

static gboolean is_method(PmHotspotBlobKind kind)
{
    return kind == PM_BLOB_JAVA || kind == PM_BLOB_NATIVE;
}

static gboolean is_same(const Blob *known, const PmHotspotBlob *now)
{
    gsize size = is_method(known->kind) ? sizeof *now : offsetof(PmHotspotBlob, method);
    return !known->is_gone && memcmp(&known->blob, now, size) == 0;
}

static gboolean check(const PmHotspotLocations *locations, Blob *blob)
{
    PmHotspotBlob now;
    blob->checked_at = pm_now();
    blob->is_gone =
        !pm_hotspot_blob_read(locations->cache->vm, blob->blob.start, &now) || !is_same(blob, &now);
    return !blob->is_gone;
}

static Blob *find_blob(PmHotspotLocations *locations, guint64 pc)
{
    PmHotspotBlob found;
    if (!pm_hotspot_blob_find(locations->cache, pc, &found))
        return NULL;
    Blob *blob = g_hash_table_lookup(locations->blobs, GSIZE_TO_POINTER(found.start));
    if (blob && is_same(blob, &found))
        return blob;
    char name[PM_HOTSPOT_MAX_TEXT];
    pm_hotspot_blob_name(locations->cache->vm, &found, name);
    blob = g_new(Blob, 1);
    *blob = (Blob){found, classify(name), g_strdup_printf("[%s]", name), pm_now()};
    if (!is_method(blob->kind))
        blob->blob.pc_descs = (PmRange){0};
    g_hash_table_insert(locations->blobs, GSIZE_TO_POINTER(found.start), blob);
    g_ptr_array_add(locations->all_blobs, blob);
    locations->bytes += sizeof *blob + sizeof name;
    return blob;
}

static gboolean name_method(PmHotspotLocations *locations, const PmHotspotScopeReader *reader,
                            guint64 pc, const PmHotspotInstant *instant,
                            PmHotspotLocation *location)
{
    const PmHotspotFlow *flow = &location->flow;
    gboolean is_entering = pc < reader->blob->frame_complete && !location->is_safepoint;
    guint32 before = flow->left_loop ? pm_hotspot_scope_before(reader, pc) : 0;
    if (flow->scope != 0 && !is_entering && (!flow->left_loop || before != 0))
        return pm_hotspot_scopes_read(reader, flow->scope, before, locations->methods, instant,
                                      location->scopes);
    const PmHotspotMethod *method =
        pm_hotspot_methods_find(locations->methods, reader->blob->method, instant);
    if (!method)
        return FALSE;
    PmHotspotScope scope =
        pm_hotspot_method_scope(method, is_entering ? 0 : PM_HOTSPOT_ANY_BYTECODE);
    g_array_append_val(location->scopes, scope);
    return TRUE;
}

static PmHotspotLocation *read_location(PmHotspotLocations *locations, Blob *blob, guint64 pc,
                                        const PmHotspotInstant *instant)
{
    const PmHotspotVm *vm = locations->cache->vm;
    PmPageCache cache;
    PmHotspotScopeReader reader = {vm, pm_page_cache_init(&cache, vm->memory), &blob->blob};
    PmInstruction call;
    PmHotspotLocation *location = g_new(PmHotspotLocation, 1);
    *location = (PmHotspotLocation){
        .blob = &blob->blob,
        .kind = blob->kind,
        .is_safepoint = pm_hotspot_scope_at(&reader, pc) != 0,
        .follows_call = pm_arch_decode_before(reader.memory, pc, PM_OP_CALL, &call),
        .is_deopt_handler = blob->kind == PM_BLOB_JAVA && (pc == blob->blob.deopt_handlers[0] ||
                                                           pc == blob->blob.deopt_handlers[1]),
        .flow = pm_hotspot_flow_follow(&reader, pc),
        .scopes = g_array_new(FALSE, FALSE, sizeof(PmHotspotScope)),
    };
    /* Code that was there before the instant, and still is, has kept its classes. */
    PmHotspotInstant since =
        blob->first_read_at < instant->time ? (PmHotspotInstant){instant->time} : *instant;
    location->is_confirmed =
        !is_method(blob->kind) || name_method(locations, &reader, pc, &since, location);
    if (!is_method(blob->kind) || !location->is_confirmed) {
        PmHotspotScope only = {location->is_confirmed ? blob->name : PM_UNCONFIRMED};
        g_array_append_val(g_array_set_size(location->scopes, 0), only);
    }
    g_ptr_array_add(locations->all_locations, location);
    locations->bytes += 2 * sizeof *location + location->scopes->len * sizeof(PmHotspotScope);
    /* The blob may have been freed while all that was read. */
    return check(locations, blob) ? location : NULL;
}

const PmHotspotLocation *pm_hotspot_locations_find(PmHotspotLocations *locations, guint64 pc,
                                                   const PmHotspotInstant *instant)
{
    PmHotspotLocation *location = g_hash_table_lookup(locations->locations, GSIZE_TO_POINTER(pc));
    Blob *blob = location ? (Blob *)location->blob : NULL;
    if (blob && !blob->is_gone && (blob->checked_at >= instant->time || check(locations, blob)))
        return location;
    if (!(blob = find_blob(locations, pc)) ||
        !(location = read_location(locations, blob, pc, instant)))
        return NULL;
    if (location->is_confirmed)
        g_hash_table_insert(locations->locations, GSIZE_TO_POINTER(pc), location);
    return location;
}
