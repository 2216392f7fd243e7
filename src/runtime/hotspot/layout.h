/* Where one build of HotSpot keeps what is read. Members are offsets unless they say otherwise. */
#pragma once

#include "proc/memory.h"

typedef struct {
    guint64 version; /* such as 17 */
    /* Addresses of static variables. */
    struct {
        guint64 code_heaps, interpreter, call_stub_return, heap, newest_loader;
    } statics;
    struct {
        guint64 length, data;
    } growable_array;
    struct {
        guint64 memory, segment_map, log2_segment_size, low, high_boundary;
        guint64 block_size, block_used;
    } code_heap;
    /* Before Java 23, a blob has addresses where it later has offsets from itself. */
    struct {
        guint64 name, size, frame_size, frame_complete, code, data;
    } blob;
    struct {
        guint64 size, method, compile_id, stubs, original_pc, deopt_handler, deopt_mh_handler;
        guint64 pcs, pcs_end, scopes, metadata;
        guint64 immutable_data; /* from Java 23 on */
        guint64 mutable_data;   /* from Java 25 on */
    } nmethod;
    struct {
        guint64 size, pc, scope;
    } pc_desc;
    struct {
        guint64 buffer, end, codelet_size, codelet_description;
    } interpreter;
    struct {
        guint64 const_method;
    } method;
    struct {
        guint64 size, constants, flags, code_size, name_index;
    } const_method;
    struct {
        guint64 size, holder, cache, length, source_index; /* that is in the class before Java 15 */
    } constants;
    struct {
        guint64 name, loader, source_index;
    } klass;
    struct {
        guint64 length, body;
    } symbol;
    struct {
        guint64 next, object, is_hidden;
    } loader;
    guint64 collections;
    guint64 counts_collections; /* 0 under Shenandoah, which leaves that field alone */
    /* From Java 21 on, or else 0. The first three are addresses. */
    struct {
        guint64 known_classes, oop_base, oop_shift;
        guint64 class_constants, class_fields, class_layout, array_bytes;
    } continuations;
    /* The rest is for monitors, and a VM that lacks some of it still has stacks. */
    guint64 has_monitors;
    struct {
        guint64 first, next;         /* in Java 11; the first is an address */
        guint64 list, length, array; /* later; likewise */
    } threads;
    struct {
        guint64 os_thread, os_id, pending_monitor, stack_base, stack_size, owner_id;
    } thread;
    struct {
        guint64 in_thread, top, base; /* from Java 21 on */
    } lock_stack;
    struct {
        guint64 object, owner, stack_locker;
    } monitor;
} PmHotspotLayout;

typedef enum {
    PM_HOTSPOT_READY,
    PM_HOTSPOT_STARTING, /* ask again later */
    PM_HOTSPOT_UNKNOWN,  /* only `version` is set, and may be 0 */
} PmHotspotStatus;

PmHotspotStatus pm_hotspot_layout_find(const PmMemory *memory, GHashTable *vm_structs,
                                       PmHotspotLayout *layout);

/* A process that runs HotSpot. */
typedef struct {
    const PmMemory *memory;
    PmHotspotLayout layout;
} PmHotspotVm;

static inline gboolean pm_hotspot_streams_avoid_zero(const PmHotspotVm *vm)
{
    return vm->layout.version >= 20;
}
