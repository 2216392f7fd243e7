#include "runtime/hotspot/scopes.h"

enum { MAX_INLINING = 256 };

typedef struct {
    guint64 method;
    gint64 bytecode_index;
} Call;

/* The address of the first PcDesc at or after `pc`. They are sorted. */
static guint64 find_desc(const PmHotspotScopeReader *reader, guint64 pc)
{
    const PmHotspotLayout *layout = &reader->vm->layout;
    const PmRange *descs = &reader->blob->pc_descs;
    guint64 size = MAX(layout->pc_desc.size, 1), low = 0;
    guint64 high = descs->end > descs->start ? (descs->end - descs->start) / size : 0;
    while (low < high) {
        guint64 middle = low + (high - low) / 2;
        if (pm_hotspot_int(reader->memory, descs->start + middle * size + layout->pc_desc.pc) <
            (gint64)(pc - reader->blob->code.start))
            low = middle + 1;
        else
            high = middle;
    }
    return descs->start + low * size;
}

static guint32 scope_of(const PmHotspotScopeReader *reader, guint64 desc)
{
    const PmRange *descs = &reader->blob->pc_descs;
    return desc >= descs->start && desc < descs->end
               ? (guint32)pm_hotspot_int(reader->memory, desc + reader->vm->layout.pc_desc.scope)
               : 0;
}

guint32 pm_hotspot_scope_at(const PmHotspotScopeReader *reader, guint64 pc)
{
    guint64 desc = find_desc(reader, pc);
    guint32 scope = scope_of(reader, desc);
    return scope != 0 && pm_hotspot_int(reader->memory, desc + reader->vm->layout.pc_desc.pc) ==
                             (gint64)(pc - reader->blob->code.start)
               ? scope
               : 0;
}

guint32 pm_hotspot_scope_before(const PmHotspotScopeReader *reader, guint64 pc)
{
    return scope_of(reader, find_desc(reader, pc) - reader->vm->layout.pc_desc.size);
}

/* Innermost first. Returns how many, or 0 if they do not lead to the nmethod's own method. */
static guint read_calls(const PmHotspotScopeReader *reader, guint32 scope, Call calls[MAX_INLINING])
{
    const PmHotspotBlob *blob = reader->blob;
    for (guint count = 0; count < MAX_INLINING;) {
        PmHotspotStream stream = {reader->memory, blob->scopes + scope,
                                  pm_hotspot_streams_avoid_zero(reader->vm)};
        scope = pm_hotspot_stream_unsigned(&stream);
        guint64 index = pm_hotspot_stream_unsigned(&stream); /* both count from 1 */
        Call *call = &calls[count++];
        call->bytecode_index = (gint64)pm_hotspot_stream_unsigned(&stream) - 1;
        call->method =
            pm_memory_word(reader->memory, blob->metadata + (index - 1) * PM_HOTSPOT_WORD);
        if (stream.has_failed || index == 0)
            return 0;
        if (scope == 0)
            return call->method == blob->method ? count : 0;
    }
    return 0;
}

/* Returns the index of the innermost call that is in a method which `other` is within too. */
static guint keep_common(const PmHotspotScopeReader *reader, guint32 other, Call *calls,
                         guint count)
{
    Call others[MAX_INLINING];
    guint theirs = read_calls(reader, other, others), ours = count - 1;
    while (theirs > 0 && calls[ours].bytecode_index == others[theirs - 1].bytecode_index) {
        if (ours == 0)
            return 0;
        if (--theirs == 0 || calls[ours - 1].method != others[theirs - 1].method)
            break;
        ours--;
    }
    calls[ours].bytecode_index = PM_HOTSPOT_ANY_BYTECODE;
    return ours;
}

gboolean pm_hotspot_scopes_read(const PmHotspotScopeReader *reader, guint32 scope, guint32 other,
                                PmHotspotMethods *methods, const PmHotspotInstant *instant,
                                GArray *scopes)
{
    Call calls[MAX_INLINING];
    guint count = read_calls(reader, scope, calls);
    if (count == 0)
        return FALSE;
    for (guint i = other != 0 ? keep_common(reader, other, calls, count) : 0; i < count; i++) {
        const PmHotspotMethod *method = pm_hotspot_methods_find(methods, calls[i].method, instant);
        if (!method)
            return FALSE;
        PmHotspotScope found = pm_hotspot_method_scope(method, calls[i].bytecode_index);
        found.is_inlined = i + 1 < count;
        g_array_append_val(scopes, found);
    }
    return TRUE;
}
