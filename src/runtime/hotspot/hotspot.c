/* HotSpot behind the runtime interface. */
#include "runtime/hotspot/monitors.h"
#include "runtime/hotspot/step.h"
#include "runtime/hotspot/vm_structs.h"
#include "symbols/lookup.h"

#include <string.h>

#define LIBRARY "libjvm.so"

typedef struct {
    PmSpace *space;
    PmHotspotReader *reader;
    PmRange library; /* its code */
    PmHotspotMonitors monitors;
} State;

static guint64 look_up(const void *module, const char *name)
{
    return pm_lookup_export(module, name);
}

static void *recognise(PmSpace *space, char **unread)
{
    const PmModule *library = pm_space_library(space, LIBRARY);
    if (!library || !library->binary)
        return NULL;
    if (pm_lookup_export(library, "gHotSpotVMStructs") == 0) {
        *unread = g_strdup("a Java VM other than HotSpot");
        return NULL;
    }
    PmHotspotVm vm = {&pm_space_process(space)->memory};
    g_autoptr(GHashTable) vm_structs = pm_hotspot_vm_structs_read(vm.memory, look_up, library);
    PmHotspotStatus status = pm_hotspot_layout_find(vm.memory, vm_structs, &vm.layout);
    if (status == PM_HOTSPOT_STARTING)
        return NULL;
    PmHotspotReader *reader = status == PM_HOTSPOT_READY ? pm_hotspot_reader_create(&vm) : NULL;
    if (!reader) {
        *unread = g_strdup_printf("Java %" G_GUINT64_FORMAT, vm.layout.version);
        return NULL;
    }
    State *state = g_new(State, 1);
    *state = (State){space, reader, {library->mapping.start, library->mapping.end}, {&reader->vm}};
    return state;
}

static void close_state(void *state)
{
    pm_hotspot_monitors_deinit(&((State *)state)->monitors);
    pm_hotspot_reader_destroy(((State *)state)->reader);
    g_free(state);
}

static void refresh(void *state)
{
    ((State *)state)->monitors.is_fresh = FALSE;
    pm_hotspot_reader_refresh(((State *)state)->reader);
}

static gsize stage(void *state, const PmStagedThread *thread, guint8 buffer[PM_MAX_STAGED_BYTES])
{
    return pm_hotspot_reader_stage(((State *)state)->reader, thread, buffer, PM_MAX_STAGED_BYTES);
}

static PmStep step(void *data, const PmWalkedFrame *frame, PmRegisters *caller)
{
    const State *state = data;
    PmStep result = pm_hotspot_step(state->reader, frame, caller);
    /* The code cache may have grown since the map was read, and the unwinder would then guess. */
    return result == PM_STEP_TO_CALLER && !pm_space_module(state->space, caller->pc - 1)
               ? PM_STEP_LOST
               : result;
}

/* A site for each frame, since the barrier of a virtual thread stands for many. */
static void append_frames(const GArray *scopes, PmSite site, GArray *sites)
{
    PmHotspotSite all = {site.detail}, frame = {.first = all.first, .kind = all.kind};
    for (guint i = all.first; i < MIN(all.first + all.count, scopes->len); i++) {
        frame.count++;
        if (g_array_index(scopes, PmHotspotScope, i).is_inlined)
            continue;
        site.detail = frame.detail;
        g_array_append_val(sites, site);
        frame = (PmHotspotSite){.first = i + 1, .kind = all.kind};
    }
}

/* Folds away what only leads to Java code: stubs, and the VM's functions that call it. */
static void merge(void *data, PmMerge *walk)
{
    const State *state = data;
    g_autoptr(GArray) walked = g_array_copy(walk->sites);
    g_array_set_size(walk->sites, 0);
    gboolean leads_to_java = FALSE;
    for (guint i = 0; i < walked->len; i++) {
        PmSite site = g_array_index(walked, PmSite, i);
        PmHotspotSiteKind kind = (PmHotspotSite){site.detail}.kind;
        site.is_merged = kind != PM_SITE_UNSEEN ||
                         pm_hotspot_code_cache_holds(&state->reader->code, site.address);
        /* Another unwinder found it, and may have skipped compiled frames. */
        walk->complete &= !site.is_merged || kind != PM_SITE_UNSEEN;
        gboolean is_vm = site.address >= state->library.start && site.address < state->library.end;
        leads_to_java = kind == PM_SITE_JAVA || (leads_to_java && (is_vm || site.is_merged));
        if (!walk->keeps_native && ((kind == PM_SITE_GLUE && i + 1 < walked->len) ||
                                    (leads_to_java && (is_vm || kind == PM_SITE_STUB))))
            continue;
        if (kind == PM_SITE_UNSEEN)
            g_array_append_val(walk->sites, site);
        else
            append_frames(state->reader->scopes, site, walk->sites);
    }
}

static gboolean name_site(void *state, const PmSite *site, GArray *positions)
{
    const GArray *scopes = ((State *)state)->reader->scopes;
    PmHotspotSite found = {site->detail};
    for (guint i = found.first; i < MIN(found.first + found.count, scopes->len); i++) {
        const PmHotspotScope *scope = &g_array_index(scopes, PmHotspotScope, i);
        PmPosition position = {g_strdup(scope->function), g_strdup(scope->file), scope->line};
        g_array_append_val(positions, position);
    }
    return TRUE;
}

static gboolean find_lock(void *data, int thread_id, guint64 futex G_GNUC_UNUSED,
                          PmRuntimeLock *lock)
{
    State *state = data;
    guint64 monitor = pm_hotspot_monitor_awaited(&state->monitors, thread_id);
    *lock =
        (PmRuntimeLock){PM_WAIT_MONITOR, monitor, monitor + state->reader->vm.layout.monitor.owner};
    return monitor != 0;
}

static PmRuntimeHolder find_holder(void *state, guint64 lock, const void *words)
{
    guint64 owner;
    memcpy(&owner, words, sizeof owner);
    return (PmRuntimeHolder){pm_hotspot_monitor_owner(&((State *)state)->monitors, lock, owner)};
}

const PmRuntimeType pm_hotspot_runtime = {
    .id = "hotspot",
    .name = "Java",
    .recognise = recognise,
    .close = close_state,
    .refresh = refresh,
    .stage = stage,
    .step = step,
    .merge = merge,
    .name_site = name_site,
    .find_lock = find_lock,
    .find_holder = find_holder,
};
