#include "runtime/hotspot/interpreter.h"

#include "runtime/hotspot/page_cache.h"
#include "runtime/hotspot/values.h"

#include <string.h>

enum { MAX_BYTES = 4 << 20, MAX_CODELETS = 1024 };

typedef struct {
    PmRange range;
    gboolean is_method_entry, handles_exceptions;
} Entry;

gboolean pm_hotspot_interpreter_init(PmHotspotInterpreter *interpreter, const PmHotspotVm *vm)
{
    guint64 queue = pm_memory_word(vm->memory, vm->layout.statics.interpreter);
    guint64 start = pm_memory_word(vm->memory, queue + vm->layout.interpreter.buffer);
    guint32 size = (guint32)pm_hotspot_int(vm->memory, queue + vm->layout.interpreter.end);
    *interpreter = (PmHotspotInterpreter){vm, {start, start + size}};
    return start < start + size && size <= MAX_BYTES;
}

void pm_hotspot_interpreter_deinit(PmHotspotInterpreter *interpreter)
{
    g_free(interpreter->code);
    g_clear_pointer(&interpreter->codelets, g_array_unref);
}

static void read_codelets(PmHotspotInterpreter *interpreter)
{
    const PmHotspotVm *vm = interpreter->vm;
    guint64 at = interpreter->range.start, size = interpreter->range.end - at;
    interpreter->code = g_malloc(size);
    interpreter->codelets = g_array_new(FALSE, FALSE, sizeof(Entry));
    guint64 end = at + vm->memory->read(vm->memory, at, interpreter->code, size);
    PmPageCache cache;
    const PmMemory *memory = pm_page_cache_init(&cache, vm->memory);
    while (interpreter->codelets->len < MAX_CODELETS) {
        size = (guint32)pm_hotspot_int(memory, at + vm->layout.interpreter.codelet_size);
        if (size == 0 || size > end - at)
            break;
        char text[PM_HOTSPOT_MAX_TEXT];
        pm_hotspot_text(memory, at + vm->layout.interpreter.codelet_description, text);
        Entry entry = {{at, at + size},
                       strstr(text, "method entry point") != NULL,
                       g_str_equal(text, "exception handling")};
        g_array_append_val(interpreter->codelets, entry);
        at += size;
    }
}

gboolean pm_hotspot_interpreter_find(PmHotspotInterpreter *interpreter, guint64 pc,
                                     PmHotspotCodelet *codelet, gboolean *handles_exceptions)
{
    if (!interpreter->codelets)
        read_codelets(interpreter);
    const Entry *entry = pm_ranges_find(interpreter->codelets, pc);
    if (!entry)
        return FALSE;
    guint64 start = entry->range.start;
    *codelet = (PmHotspotCodelet){start, interpreter->code + (start - interpreter->range.start),
                                  entry->range.end - start, entry->is_method_entry};
    *handles_exceptions = entry->handles_exceptions;
    return TRUE;
}
