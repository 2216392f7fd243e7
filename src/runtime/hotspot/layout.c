#include "runtime/hotspot/layout.h"

#include "runtime/hotspot/values.h"

enum { OLDEST = 11, NEWEST = 25 };

/* A member has a row for each name that it has had. */
#define ROW(member, name, first, last)                                                             \
    {                                                                                              \
        name, offsetof(PmHotspotLayout, member), first, last                                       \
    }
#define ALWAYS(member, name) ROW(member, name, OLDEST, NEWEST)

typedef struct {
    const char *name;
    gsize member;
    guint first, last; /* the versions that must have it under one of its names */
} Row;

static const Row stack_rows[] = {
    ALWAYS(statics.code_heaps, "CodeCache::_heaps"),
    ALWAYS(statics.interpreter, "AbstractInterpreter::_code"),
    ALWAYS(statics.call_stub_return, "StubRoutines::_call_stub_return_address"),
    ALWAYS(statics.heap, "Universe::_collectedHeap"),
    ALWAYS(statics.newest_loader, "ClassLoaderDataGraph::_head"),
    ALWAYS(growable_array.length, "GenericGrowableArray::_len"),
    ALWAYS(growable_array.length, "GrowableArrayBase::_len"),
    ALWAYS(growable_array.data, "GrowableArray<int>::_data"),
    ALWAYS(code_heap.memory, "CodeHeap::_memory"),
    ALWAYS(code_heap.segment_map, "CodeHeap::_segmap"),
    ALWAYS(code_heap.log2_segment_size, "CodeHeap::_log2_segment_size"),
    ALWAYS(code_heap.low, "VirtualSpace::_low"),
    ALWAYS(code_heap.high_boundary, "VirtualSpace::_high_boundary"),
    ALWAYS(code_heap.block_size, "HeapBlock"),
    ALWAYS(code_heap.block_used, "HeapBlock::Header::_used"),
    ALWAYS(blob.name, "CodeBlob::_name"),
    ALWAYS(blob.size, "CodeBlob::_size"),
    ALWAYS(blob.frame_size, "CodeBlob::_frame_size"),
    ALWAYS(blob.frame_complete, "CodeBlob::_frame_complete_offset"),
    ROW(blob.code, "CodeBlob::_code_begin", OLDEST, 22),
    ROW(blob.code, "CodeBlob::_code_offset", 23, NEWEST),
    ALWAYS(blob.data, "CodeBlob::_data_offset"),
    ALWAYS(nmethod.size, "nmethod"),
    ALWAYS(nmethod.method, "CompiledMethod::_method"),
    ALWAYS(nmethod.method, "nmethod::_method"),
    ALWAYS(nmethod.compile_id, "nmethod::_compile_id"),
    ALWAYS(nmethod.stubs, "nmethod::_stub_offset"),
    ALWAYS(nmethod.original_pc, "nmethod::_orig_pc_offset"),
    ROW(nmethod.deopt_handler, "CompiledMethod::_deopt_handler_begin", OLDEST, 22),
    ROW(nmethod.deopt_handler, "nmethod::_deopt_handler_offset", 23, NEWEST),
    ROW(nmethod.deopt_mh_handler, "CompiledMethod::_deopt_mh_handler_begin", OLDEST, 22),
    ROW(nmethod.deopt_mh_handler, "nmethod::_deopt_mh_handler_offset", 23, NEWEST),
    ALWAYS(nmethod.pcs, "nmethod::_scopes_pcs_offset"),
    ROW(nmethod.pcs_end, "nmethod::_dependencies_offset", OLDEST, 22),
    ROW(nmethod.pcs_end, "nmethod::_scopes_data_offset", 23, NEWEST),
    ROW(nmethod.scopes, "CompiledMethod::_scopes_data_begin", OLDEST, 22),
    ROW(nmethod.scopes, "nmethod::_scopes_data_offset", 23, NEWEST),
    ROW(nmethod.metadata, "nmethod::_metadata_offset", OLDEST, 24),
    ROW(nmethod.metadata, "CodeBlob::_relocation_size", 25, NEWEST),
    ROW(nmethod.immutable_data, "nmethod::_immutable_data", 23, NEWEST),
    ROW(nmethod.mutable_data, "CodeBlob::_mutable_data", 25, NEWEST),
    ALWAYS(pc_desc.size, "PcDesc"),
    ALWAYS(pc_desc.pc, "PcDesc::_pc_offset"),
    ALWAYS(pc_desc.scope, "PcDesc::_scope_decode_offset"),
    ALWAYS(interpreter.buffer, "StubQueue::_stub_buffer"),
    ALWAYS(interpreter.end, "StubQueue::_queue_end"),
    ALWAYS(interpreter.codelet_size, "InterpreterCodelet::_size"),
    ALWAYS(interpreter.codelet_description, "InterpreterCodelet::_description"),
    ALWAYS(method.const_method, "Method::_constMethod"),
    ALWAYS(const_method.size, "ConstMethod"),
    ALWAYS(const_method.constants, "ConstMethod::_constants"),
    ALWAYS(const_method.flags, "ConstMethod::_flags"),
    ALWAYS(const_method.flags, "ConstMethod::_flags._flags"),
    ALWAYS(const_method.code_size, "ConstMethod::_code_size"),
    ALWAYS(const_method.name_index, "ConstMethod::_name_index"),
    ALWAYS(constants.size, "ConstantPool"),
    ALWAYS(constants.holder, "ConstantPool::_pool_holder"),
    ALWAYS(constants.cache, "ConstantPool::_cache"),
    ALWAYS(constants.length, "ConstantPool::_length"),
    ROW(constants.source_index, "ConstantPool::_source_file_name_index", 15, NEWEST),
    ROW(klass.source_index, "InstanceKlass::_source_file_name_index", OLDEST, 14),
    ALWAYS(klass.name, "Klass::_name"),
    ALWAYS(klass.loader, "Klass::_class_loader_data"),
    ALWAYS(symbol.length, "Symbol::_length"),
    ALWAYS(symbol.body, "Symbol::_body"),
    ALWAYS(loader.next, "ClassLoaderData::_next"),
    ALWAYS(loader.object, "ClassLoaderData::_class_loader"),
    ALWAYS(loader.is_hidden, "ClassLoaderData::_is_anonymous"),
    ALWAYS(loader.is_hidden, "ClassLoaderData::_has_class_mirror_holder"),
    ALWAYS(collections, "CollectedHeap::_total_collections"),
    ROW(continuations.known_classes,
        "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]", 21, NEWEST),
    ROW(continuations.oop_base, "CompressedOops::_narrow_oop._base", 21, NEWEST),
    ROW(continuations.oop_base, "CompressedOops::_base", 21, NEWEST),
    ROW(continuations.oop_shift, "CompressedOops::_narrow_oop._shift", 21, NEWEST),
    ROW(continuations.oop_shift, "CompressedOops::_shift", 21, NEWEST),
    ROW(continuations.class_constants, "InstanceKlass::_constants", 21, NEWEST),
    ROW(continuations.class_fields, "InstanceKlass::_fieldinfo_stream", 21, NEWEST),
    ROW(continuations.class_layout, "Klass::_layout_helper", 21, NEWEST),
    ROW(continuations.array_bytes, "Array<u1>::_data", 21, NEWEST),
};

static const Row monitor_rows[] = {
    ROW(threads.first, "Threads::_thread_list", OLDEST, 12),
    ROW(threads.next, "JavaThread::_next", OLDEST, 12),
    ROW(threads.list, "ThreadsSMRSupport::_java_thread_list", 13, NEWEST),
    ROW(threads.length, "ThreadsList::_length", 13, NEWEST),
    ROW(threads.array, "ThreadsList::_threads", 13, NEWEST),
    ALWAYS(thread.os_thread, "JavaThread::_osthread"),
    ALWAYS(thread.os_thread, "Thread::_osthread"),
    ALWAYS(thread.os_id, "OSThread::_thread_id"),
    ALWAYS(thread.pending_monitor, "JavaThread::_current_pending_monitor"),
    ALWAYS(thread.pending_monitor, "Thread::_current_pending_monitor"),
    ALWAYS(thread.stack_base, "JavaThread::_stack_base"),
    ALWAYS(thread.stack_size, "JavaThread::_stack_size"),
    ROW(thread.owner_id, "JavaThread::_monitor_owner_id", 24, NEWEST),
    ROW(lock_stack.in_thread, "JavaThread::_lock_stack", 21, NEWEST),
    ROW(lock_stack.top, "LockStack::_top", 21, NEWEST),
    ROW(lock_stack.base, "LockStack::_base[0]", 21, NEWEST),
    ALWAYS(monitor.object, "ObjectMonitor::_object"),
    ALWAYS(monitor.owner, "ObjectMonitor::_owner"),
    ROW(monitor.stack_locker, "ObjectMonitor::_stack_locker", 24, NEWEST),
};

static guint64 read_version(const PmMemory *memory, GHashTable *vm_structs)
{
    const void *major = g_hash_table_lookup(vm_structs, "Abstract_VM_Version::_vm_major_version");
    guint32 version = (guint32)pm_hotspot_int(memory, GPOINTER_TO_SIZE(major));
    /* Until Java 9, HotSpot had numbers of its own, and a single code heap. */
    enum { HOTSPOT_OF_JAVA_8 = 25 };
    if (g_hash_table_contains(vm_structs, "CodeCache::_heap") && version == HOTSPOT_OF_JAVA_8)
        return 8;
    return version;
}

static gboolean fill(GHashTable *vm_structs, const Row *rows, gsize count, PmHotspotLayout *layout)
{
    enum { MEMBERS = sizeof *layout / sizeof(guint64) };
    gboolean is_needed[MEMBERS] = {0}, is_found[MEMBERS] = {0};
    for (gsize i = 0; i < count; i++) {
        if (layout->version < rows[i].first || layout->version > rows[i].last)
            continue;
        gsize member = rows[i].member / sizeof(guint64);
        void *value;
        is_needed[member] = TRUE;
        if (g_hash_table_lookup_extended(vm_structs, rows[i].name, NULL, &value)) {
            G_STRUCT_MEMBER(guint64, layout, rows[i].member) = GPOINTER_TO_SIZE(value);
            is_found[member] = TRUE;
        }
    }
    return memcmp(is_needed, is_found, sizeof is_needed) == 0;
}

PmHotspotStatus pm_hotspot_layout_find(const PmMemory *memory, GHashTable *vm_structs,
                                       PmHotspotLayout *layout)
{
    *layout = (PmHotspotLayout){.version = read_version(memory, vm_structs)};
    /* By the time that the VM starts a second thread, it has generated its interpreter and stubs.
     */
    const void *threads = g_hash_table_lookup(vm_structs, "Threads::_number_of_threads");
    if (g_hash_table_size(vm_structs) == 0 ||
        (threads && pm_hotspot_int(memory, GPOINTER_TO_SIZE(threads)) < 2))
        return PM_HOTSPOT_STARTING;
    const void *shenandoah =
        g_hash_table_lookup(vm_structs, "ShenandoahHeapRegion::RegionSizeBytes");
    layout->counts_collections = pm_memory_word(memory, GPOINTER_TO_SIZE(shenandoah)) == 0;
    layout->has_monitors = fill(vm_structs, monitor_rows, G_N_ELEMENTS(monitor_rows), layout);
    return layout->version >= OLDEST && layout->version <= NEWEST &&
                   fill(vm_structs, stack_rows, G_N_ELEMENTS(stack_rows), layout)
               ? PM_HOTSPOT_READY
               : PM_HOTSPOT_UNKNOWN;
}
