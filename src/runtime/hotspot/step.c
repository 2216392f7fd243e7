#include "runtime/hotspot/step.h"

#include "runtime/hotspot/page_cache.h"

#include <string.h>

enum { WORD = PM_HOTSPOT_WORD, RECORD = 2 * WORD /* a frame pointer and a return address */ };

typedef struct {
    PmHotspotReader *reader;
    const PmMemory *stack;
    const PmRegisters *registers;
    PmRegisters *caller;
    gboolean is_interrupted; /* and not in a call */
    gboolean called_java;
    PmHotspotStaged staged;
    PmHotspotSiteKind kind;
} Step;

static guint64 sp_of(const Step *step)
{
    return step->registers->value[pm_arch.sp];
}

static guint64 register_or_0(const Step *step, int number)
{
    return pm_register_or_0(step->registers, number);
}

static guint64 slot_at(const Step *step, guint64 fp, int slot)
{
    return pm_memory_word(step->stack, fp + (guint64)slot * WORD);
}

static void add_scope(Step *step, PmHotspotSiteKind kind, PmHotspotScope scope)
{
    step->kind = kind;
    g_array_append_val(step->reader->scopes, scope);
}

static const PmHotspotLocation *locate(const Step *step, guint64 pc)
{
    return pm_hotspot_locations_find(step->reader->locations, pc, &step->staged.instant);
}

static gboolean is_interpreted(const Step *step, guint64 pc)
{
    return pm_hotspot_interpreter_holds(&step->reader->interpreter, pc);
}

static gboolean is_return_address(const Step *step, guint64 pc, gboolean may_be_native)
{
    const PmHotspotReader *reader = step->reader;
    PmInstruction call;
    if (!pm_hotspot_code_cache_holds(&reader->code, pc))
        return may_be_native && pm_arch_decode_before(reader->vm.memory, pc, PM_OP_CALL, &call);
    if (is_interpreted(step, pc) || pc == reader->call_stub_return ||
        pm_hotspot_is_return_barrier(&reader->continuations, pc))
        return TRUE;
    const PmHotspotLocation *location = locate(step, pc);
    return location &&
           (location->is_safepoint || location->follows_call || location->is_deopt_handler);
}

/* `fp_at` is 0 if the caller's frame pointer is still in the register. */
static void set_caller(const Step *step, guint64 return_at, guint64 sp, guint64 fp_at)
{
    PmRegisters *caller = step->caller;
    *caller =
        (PmRegisters){.pc = pm_memory_word(step->stack, return_at) & pm_arch.code_address_mask};
    pm_register_set(caller, pm_arch.sp, sp);
    if (fp_at != 0)
        pm_register_set(caller, pm_arch.fp, pm_memory_word(step->stack, fp_at));
    else if (pm_register_known(step->registers, (guint)pm_arch.fp))
        pm_register_set(caller, pm_arch.fp, step->registers->value[pm_arch.fp]);
}

/* Interpreted frames. */

static const PmHotspotMethod *method_of(const Step *step, guint64 fp)
{
    const PmHotspotMethod *method = pm_hotspot_methods_find(
        step->reader->methods, slot_at(step, fp, pm_hotspot_abi.method_slot),
        &step->staged.instant);
    return method && method->cache == slot_at(step, fp, pm_hotspot_abi.cache_slot) ? method : NULL;
}

static gboolean name_interpreted(Step *step, guint64 fp)
{
    const PmHotspotMethod *method = method_of(step, fp);
    if (!method)
        return FALSE;
    guint64 saved = slot_at(step, fp, pm_hotspot_abi.bcp_slot) - method->bytecodes;
    guint64 current = register_or_0(step, pm_hotspot_abi.bcp_register) - method->bytecodes;
    if (method->code_size > 0 && saved > method->code_size)
        return FALSE;
    guint64 index = current < method->code_size ? current : MIN(saved, method->code_size);
    add_scope(step, PM_SITE_JAVA, pm_hotspot_method_scope(method, (gint64)index));
    return TRUE;
}

/* Newer versions keep some addresses as a count of words from the frame pointer. */
static guint64 address_in_slot(const Step *step, guint64 fp, int slot)
{
    enum { MAX_WORDS = 1 << 20 };
    guint64 value = slot_at(step, fp, slot);
    return value + MAX_WORDS < 2 * (guint64)MAX_WORDS ? fp + value * WORD : value;
}

/* A sleeper comes without it if no C function has saved it. The native method's frame is next. */
static guint64 search_for_fp(const Step *step)
{
    enum { MAX_WORDS = 512, MONITOR_BYTES = 2 * WORD };
    for (guint64 i = 0; i < MAX_WORDS; i++) {
        guint64 lowest = sp_of(step) + i * WORD;
        guint64 fp = lowest - (guint64)pm_hotspot_abi.monitors_slot * WORD;
        guint64 monitors = address_in_slot(step, fp, pm_hotspot_abi.monitors_slot);
        if (monitors != lowest && monitors != lowest - MONITOR_BYTES)
            continue;
        const PmHotspotMethod *method = method_of(step, fp);
        if (method)
            return method->code_size == 0 ? fp : 0;
    }
    return 0;
}

static gboolean cross_unbuilt(Step *step, PmHotspotFrameState state)
{
    const PmHotspotMethod *method =
        state == PM_HOTSPOT_FRAME_ENTERING
            ? pm_hotspot_methods_find(step->reader->methods,
                                      register_or_0(step, pm_hotspot_abi.method_register),
                                      &step->staged.instant)
            : NULL;
    if (method)
        add_scope(step, PM_SITE_JAVA, pm_hotspot_method_scope(method, 0));
    else
        add_scope(step, PM_SITE_GLUE, (PmHotspotScope){"[Interpreter]"});
    return is_return_address(step, step->caller->pc, FALSE);
}

static gboolean cross_interpreted(Step *step)
{
    guint64 fp = register_or_0(step, pm_arch.fp);
    if (!step->called_java) {
        PmHotspotCodelet codelet;
        gboolean handles_exceptions;
        if (!pm_hotspot_interpreter_find(&step->reader->interpreter, step->registers->pc, &codelet,
                                         &handles_exceptions))
            return FALSE;
        PmHotspotFrameState state =
            pm_arch_hotspot_frame_state(&codelet, step->stack, step->registers, step->caller);
        if (state != PM_HOTSPOT_FRAME_BUILT)
            return cross_unbuilt(step, state);
        /* A frame that an exception has removed leaves the frame pointer of any caller. */
        guint64 locals = register_or_0(step, pm_hotspot_abi.locals_register);
        if (handles_exceptions && locals != 0 &&
            locals != address_in_slot(step, fp, pm_hotspot_abi.locals_slot)) {
            add_scope(step, PM_SITE_STUB, (PmHotspotScope){"[Interpreter]"});
            return FALSE;
        }
        fp = fp ?: search_for_fp(step);
    }
    if (fp < sp_of(step))
        return FALSE;
    guint64 sender_sp = slot_at(step, fp, pm_hotspot_abi.sender_sp_slot);
    /* On AArch64, this frame may lie in room that an interpreted caller has set aside. */
    if (pm_arch.link >= 0 && is_interpreted(step, slot_at(step, fp, 1) & pm_arch.code_address_mask))
        sender_sp = MAX(sender_sp, fp + RECORD);
    set_caller(step, fp + WORD, sender_sp, fp);
    /* The frames above are sound even if this one's method is gone. */
    if (!name_interpreted(step, fp) && !step->called_java && !step->is_interrupted)
        return FALSE;
    return sender_sp > fp && is_return_address(step, step->caller->pc, FALSE);
}

/* Compiled frames and stubs. */

static gboolean has_caller(const Step *step, const PmHotspotLocation *location)
{
    return step->caller->value[pm_arch.sp] > sp_of(step) &&
           is_return_address(step, step->caller->pc, location->kind == PM_BLOB_STUB);
}

static gboolean try_link(const Step *step, const PmHotspotLocation *location, guint64 sp)
{
    *step->caller = (PmRegisters){0};
    pm_hotspot_set_caller(step->caller, register_or_0(step, pm_arch.link), sp,
                          register_or_0(step, pm_arch.fp));
    return is_return_address(step, step->caller->pc, location->kind == PM_BLOB_STUB);
}

/* The frame ends at `top`, with the caller's frame pointer and the return address. */
static gboolean try_top(const Step *step, const PmHotspotLocation *location, guint64 top)
{
    /* Later on, compiled code may also save that register around a call. */
    if (step->is_interrupted && location->flow.link == PM_LINK_UNSAVED &&
        (location->kind > PM_BLOB_NATIVE || step->registers->pc < location->blob->frame_complete))
        return try_link(step, location, top);
    guint64 record = top - RECORD;
    gboolean is_unsaved =
        step->is_interrupted &&
        (record < sp_of(step) ||
         (step->registers->pc < location->blob->frame_complete && location->kind == PM_BLOB_JAVA &&
          register_or_0(step, pm_arch.fp) != record));
    set_caller(step, top - WORD, top, is_unsaved ? 0 : record);
    return has_caller(step, location);
}

static gboolean try_frame_size(const Step *step, const PmHotspotLocation *location, guint64 sp)
{
    return location->blob->frame_size > 0 &&
           try_top(step, location, sp + location->blob->frame_size);
}

static gboolean try_fp(const Step *step, const PmHotspotLocation *location)
{
    enum { MAX_STUB_FRAME = 8 << 10 };
    guint64 fp = register_or_0(step, pm_arch.fp);
    if (location->kind == PM_BLOB_JAVA || fp - sp_of(step) >= MAX_STUB_FRAME)
        return FALSE;
    /* The stub of a method's entry barrier has a word of all ones under its return address. */
    guint64 top = fp + RECORD + (slot_at(step, fp, 1) == G_MAXUINT64 ? WORD : 0);
    set_caller(step, top - WORD, top, fp);
    return has_caller(step, location);
}

static gboolean try_return(const Step *step, const PmHotspotLocation *location)
{
    const PmHotspotFlow *flow = &location->flow;
    guint64 top = sp_of(step) + (guint64)flow->released + (pm_arch.link < 0 ? WORD : 0);
    if (pm_arch.link >= 0 && flow->link != PM_LINK_RESTORED)
        return try_link(step, location, top);
    set_caller(step, pm_arch.link < 0 ? top - WORD : sp_of(step) + (guint64)flow->link_offset, top,
               flow->restores_fp ? sp_of(step) + (guint64)flow->fp_offset : 0);
    return has_caller(step, location);
}

/* Some stubs, such as SHA-512's, realign the stack and compute with the frame pointer. */
static gboolean search_for_call(const Step *step, const PmHotspotLocation *location)
{
    enum { MAX_WORDS = 256, MAX_STUB_BYTES = 16 << 10 };
    const PmHotspotReader *reader = step->reader;
    for (guint64 i = 1; location->kind == PM_BLOB_STUB && i < MAX_WORDS; i++) {
        guint64 slot = sp_of(step) + i * WORD, pc = pm_memory_word(step->stack, slot);
        if (!pm_hotspot_code_cache_holds(&reader->code, pc) || is_interpreted(step, pc))
            continue;
        guint64 target = pm_arch_hotspot_call_target(reader->vm.memory, pc);
        if (target >= location->blob->code.start && step->registers->pc - target < MAX_STUB_BYTES &&
            try_top(step, location, slot + WORD))
            return TRUE;
    }
    return FALSE;
}

static gboolean cross_adapter(const Step *step)
{
    PmPageCache code;
    pm_arch_hotspot_leave_adapter(pm_page_cache_init(&code, step->reader->vm.memory), step->stack,
                                  step->registers, step->caller);
    guint64 pc = step->caller->pc;
    /* The interpreter goes by its frame pointer, and has not always set the sender's sp. */
    if (is_interpreted(step, pc))
        pm_register_set(step->caller, pm_arch.sp, sp_of(step));
    return step->is_interrupted && is_return_address(step, pc, FALSE);
}

/* Before and after it, a computed jump is a far one to another blob. */
static gboolean is_in_body(const PmHotspotBlob *blob, guint64 pc)
{
    return blob->stubs == 0 || (pc >= blob->frame_complete && pc < blob->stubs);
}

static gboolean find_caller(const Step *step, const PmHotspotLocation *location)
{
    guint64 sp = sp_of(step), settled = sp + (guint64)location->flow.released;
    if (location->kind == PM_BLOB_ADAPTER)
        return cross_adapter(step);
    /* Interpreted frames that the deoptimiser has laid out hold junk until it has filled them. */
    if (location->kind == PM_BLOB_DEOPTIMIZER)
        return !step->is_interrupted && try_frame_size(step, location, sp) &&
               !is_interpreted(step, step->caller->pc);
    if (location->is_safepoint)
        return try_frame_size(step, location, sp);
    if (!step->is_interrupted && location->kind != PM_BLOB_JAVA &&
        try_frame_size(step, location, sp))
        return TRUE;
    switch (location->flow.end) {
    case PM_FLOW_RETURN:
        return try_return(step, location) || try_frame_size(step, location, sp);
    case PM_FLOW_SETS_FP:
        return try_top(step, location, settled + RECORD) || try_frame_size(step, location, sp);
    case PM_FLOW_COMPUTED_JUMP:
        return (is_in_body(location->blob, step->registers->pc) &&
                try_frame_size(step, location, settled)) ||
               try_return(step, location);
    case PM_FLOW_SETS_SP:
        return try_fp(step, location) || try_frame_size(step, location, sp);
    default:
        return try_frame_size(step, location, settled) || try_fp(step, location);
    }
}

/* The place of a frame. One that was deoptimised returns to a handler, and keeps its own aside. */
static const PmHotspotLocation *locate_frame(const Step *step, guint64 pc, guint64 sp)
{
    const PmHotspotLocation *location = locate(step, pc);
    if (!location || !location->is_deopt_handler)
        return location;
    const PmHotspotBlob *blob = location->blob;
    location = locate(step, pm_memory_word(step->stack, sp + (guint64)blob->original_pc));
    return location && location->blob == blob && location->is_safepoint ? location : NULL;
}

static void name_compiled(Step *step, const PmHotspotLocation *location)
{
    g_array_append_vals(step->reader->scopes, location->scopes->data, location->scopes->len);
    step->kind = location->kind <= PM_BLOB_NATIVE ? PM_SITE_JAVA : PM_SITE_STUB;
}

static gboolean cross_compiled(Step *step, gboolean is_leaf)
{
    guint64 pc = step->registers->pc;
    const PmHotspotLocation *location = locate_frame(step, pc, sp_of(step));
    if (!location)
        return FALSE;
    const PmHotspotBlob *blob = location->blob;
    const PmHotspotStaged *staged = &step->staged;
    if (location->kind <= PM_BLOB_NATIVE && is_leaf && staged->instant.newest_loader != 0 &&
        (blob->start != staged->leaf_blob || blob->compile_id != staged->leaf_compile_id))
        return FALSE;
    if (location->kind == PM_BLOB_JAVA && step->called_java && !location->is_safepoint)
        return FALSE;
    /* After a method's own code come the stubs through which it calls the interpreter. */
    if (location->kind == PM_BLOB_JAVA && step->is_interrupted && pc >= blob->stubs)
        add_scope(step, PM_SITE_GLUE, (PmHotspotScope){"[call stub]"});
    else
        name_compiled(step, location);
    /* The stubs of continuations move the stack pointer to where frames are yet to be. */
    return blob->code.start != step->reader->continuations.stubs.start &&
           (find_caller(step, location) ||
            (step->is_interrupted && search_for_call(step, location)));
}

static gboolean cross_call_stub(Step *step)
{
    guint64 fp = register_or_0(step, pm_arch.fp);
    add_scope(step, PM_SITE_GLUE, (PmHotspotScope){"[call stub]"});
    set_caller(step, fp + WORD, fp + RECORD, fp);
    return fp >= sp_of(step);
}

/* The frames of a virtual thread that are in the heap. */

/* In a chunk, a link to an interpreted frame and the sender's sp are counts of words. */
static gboolean name_chunk(Step *step, const guint8 *bytes, gsize size)
{
    PmHotspotCopy chunk = pm_hotspot_copy(0, bytes, size);
    Step within = {step->reader, &chunk.memory, &(PmRegisters){.pc = 0}, .staged = step->staged};
    for (guint64 record = 0, sp = RECORD; sp < size;) {
        guint64 pc = pm_memory_word(within.stack, record + WORD) & pm_arch.code_address_mask;
        guint64 before = record;
        if (is_interpreted(step, pc)) {
            record += pm_memory_word(within.stack, record) * WORD;
            if (record <= before || record >= size || !name_interpreted(&within, record))
                return FALSE;
            gboolean is_last =
                address_in_slot(&within, record, pm_hotspot_abi.locals_slot) + WORD >= size;
            sp = is_last ? size : address_in_slot(&within, record, pm_hotspot_abi.sender_sp_slot);
            continue;
        }
        const PmHotspotLocation *location = locate_frame(&within, pc, sp);
        if (!location || !location->is_safepoint)
            return FALSE;
        name_compiled(&within, location);
        sp += location->blob->frame_size;
        record = sp - RECORD;
        if (record <= before)
            return FALSE;
    }
    return TRUE;
}

/* While it yields, its frames are both on the stack and in a chunk. */
static gboolean is_yielding(const Step *step, const GArray *sites)
{
    for (guint i = 0; i < sites->len; i++) {
        PmHotspotSite site = {g_array_index(sites, PmSite, i).detail};
        if (site.kind == PM_SITE_JAVA)
            return g_str_has_prefix(
                g_array_index(step->reader->scopes, PmHotspotScope, site.first).function,
                "jdk.internal.vm.Continuation.doYield");
    }
    return TRUE;
}

static gboolean cross_barrier(Step *step, const PmWalkedFrame *frame)
{
    const PmThread *thread = frame->thread;
    gsize at = sizeof(PmHotspotStaged) + WORD;
    step->kind = PM_SITE_GLUE;
    if (!thread || thread->staged_size <= at || is_yielding(step, frame->sites))
        return FALSE;
    PmHotspotCopy staged = pm_hotspot_copy(0, thread->staged, thread->staged_size);
    guint64 fp = pm_memory_word(&staged.memory, at - WORD);
    guint first = step->reader->scopes->len;
    for (guint64 size; at < staged.size; at += WORD + size) {
        size = pm_memory_word(&staged.memory, at);
        if (!name_chunk(step, staged.bytes + at + WORD, size)) {
            g_array_set_size(step->reader->scopes, first);
            return FALSE;
        }
    }
    add_scope(step, PM_SITE_JAVA,
              (PmHotspotScope){"jdk.internal.vm.Continuation.enterSpecial",
                               "jdk/internal/vm/Continuation.java"});
    set_caller(step, fp + WORD, fp + RECORD, fp);
    return fp >= sp_of(step) && is_return_address(step, step->caller->pc, FALSE);
}

static gboolean cross(Step *step, const PmWalkedFrame *frame)
{
    guint64 pc = step->registers->pc;
    if (is_interpreted(step, pc))
        return cross_interpreted(step);
    if (pc == step->reader->call_stub_return)
        return cross_call_stub(step);
    if (!step->is_interrupted && pm_hotspot_is_return_barrier(&step->reader->continuations, pc))
        return cross_barrier(step, frame);
    return cross_compiled(step, frame->sites->len == 1);
}

PmStep pm_hotspot_step(PmHotspotReader *reader, const PmWalkedFrame *frame, PmRegisters *caller)
{
    if (!pm_hotspot_code_cache_holds(&reader->code, frame->registers->pc))
        return PM_STEP_DECLINED;
    PmHotspotSite callee = {frame->sites->len > 1 ? frame->site[-1].detail : 0};
    Step step = {
        .reader = reader,
        .stack = frame->stack,
        .registers = frame->registers,
        .caller = caller,
        .is_interrupted = frame->site->address == frame->registers->pc,
        .called_java = callee.kind == PM_SITE_JAVA,
        .staged.instant.time = reader->refreshed_at,
    };
    if (frame->thread && frame->thread->staged_size >= sizeof step.staged)
        memcpy(&step.staged, frame->thread->staged, sizeof step.staged);
    guint first = reader->scopes->len;
    gboolean has_crossed = cross(&step, frame);
    if (step.kind == PM_SITE_UNSEEN)
        add_scope(&step, PM_SITE_JAVA, (PmHotspotScope){PM_UNCONFIRMED});
    frame->site->detail =
        (PmHotspotSite){.first = first, .count = reader->scopes->len - first, .kind = step.kind}
            .detail;
    return has_crossed ? PM_STEP_TO_CALLER : PM_STEP_LOST;
}
