#include "runtime/v8/scripts.h"

#include "proc/memory_reservation.h"
#include "symbols/v8_names.h"

#include <string.h>

enum { MAX_SOURCE_UNITS = 64 << 20, MAX_LINES = 2 << 20, MAX_OFFSET = 1 << 28 };
enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };

typedef struct {
    GArray *ends;
    guint32 offset;
    gunichar2 previous;
} LineSearch;

static void find_line_ends(const gunichar2 *units, gsize count, void *data)
{
    LineSearch *search = data;
    GArray *ends = search->ends;
    for (gsize i = 0; i < count && ends->len < MAX_LINES; i++, search->offset++) {
        gunichar2 unit = units[i];
        if (unit == '\n' && search->previous == '\r')
            g_array_index(ends, guint32, ends->len - 1) = search->offset;
        else if (unit == '\n' || unit == '\r' || unit == LINE_SEPARATOR ||
                 unit == PARAGRAPH_SEPARATOR)
            g_array_append_val(ends, search->offset);
        search->previous = unit;
    }
}

/* The last line ends where the reading did. */
static gboolean read_lines(PmV8Heap *heap, guint64 pointer, PmV8Script *script)
{
    PmV8Object source;
    if (!pm_v8_read(heap, pointer, &source))
        return FALSE;
    gsize lines = MIN(pm_v8_int(&source, heap->layout.string.length), MAX_LINES);
    if (!pm_v8_is_string(heap, &source))
        return pm_v8_is_textless(heap, &source);
    if (!pm_reserve(PM_MEMORY_ESSENTIAL, lines * sizeof(guint32)))
        return TRUE;
    script->line_ends = g_array_new(FALSE, FALSE, sizeof(guint32));
    LineSearch search = {script->line_ends};
    if (!pm_v8_visit_text(heap, pointer, MAX_SOURCE_UNITS, find_line_ends, &search))
        return FALSE;
    g_array_append_val(script->line_ends, search.offset);
    heap->cached_bytes += script->line_ends->len * sizeof(guint32);
    return TRUE;
}

static gboolean is_unchanged(PmV8Heap *heap, const PmV8Object *then)
{
    const PmV8Layout *layout = &heap->layout;
    const int fields[] = {layout->script.id, layout->script.source, layout->script.name};
    PmV8Object now;
    gboolean is_same = pm_v8_read_typed(heap, then->pointer, layout->type.script, &now);
    for (gsize i = 0; is_same && i < G_N_ELEMENTS(fields); i++)
        is_same = pm_v8_word(then, fields[i]) == pm_v8_word(&now, fields[i]);
    return is_same;
}

static PmV8NotedScript *note_of(PmV8Heap *heap, const PmV8Object *object)
{
    return &heap->scripts[(guint)pm_v8_smi(pm_v8_word(object, heap->layout.script.id)) %
                          PM_V8_NOTED_SCRIPTS];
}

void pm_v8_script_note(PmV8Heap *heap, const PmV8Object *object, gboolean is_alive)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8NotedScript *note = note_of(heap, object);
    guint64 id = pm_v8_word(object, layout->script.id);
    if (note->pointer != object->pointer || note->id != id || (is_alive && note->is_outdated))
        *note = (PmV8NotedScript){
            object->pointer, id, pm_v8_fingerprint(heap, pm_v8_word(object, layout->script.name)),
            pm_v8_fingerprint(heap, pm_v8_word(object, layout->script.source))};
}

static gboolean still_fits(PmV8Heap *heap, PmV8Fingerprint then, guint64 string)
{
    PmV8Fingerprint now = pm_v8_fingerprint(heap, string);
    return now.length == then.length && (now.hash == then.hash || now.hash == 0 || then.hash == 0);
}

static gboolean has_noted_strings(PmV8Heap *heap, const PmV8Object *object)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8NotedScript *note = note_of(heap, object);
    if (note->pointer != object->pointer)
        return TRUE;
    note->is_outdated = !still_fits(heap, note->name, pm_v8_word(object, layout->script.name)) ||
                        !still_fits(heap, note->source, pm_v8_word(object, layout->script.source));
    return !note->is_outdated;
}

static int read_offset(const PmV8Object *object, int field)
{
    return CLAMP(pm_v8_smi(pm_v8_word(object, field)), -MAX_OFFSET, MAX_OFFSET);
}

PmV8Script *pm_v8_script_read(PmV8Heap *heap, const PmV8Object *object)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8Script *script = g_new(PmV8Script, 1);
    *script = (PmV8Script){
        .name = pm_v8_read_name(heap, pm_v8_word(object, layout->script.name)),
        .line_offset = read_offset(object, layout->script.line_offset),
        .column_offset = read_offset(object, layout->script.column_offset),
    };
    if (!script->name || !read_lines(heap, pm_v8_word(object, layout->script.source), script) ||
        !is_unchanged(heap, object) || !has_noted_strings(heap, object)) {
        pm_v8_script_destroy(script);
        return NULL;
    }
    script->file = pm_v8_name_file(script->name);
    heap->cached_bytes += sizeof *script + 2 * strlen(script->name);
    return script;
}

void pm_v8_script_destroy(PmV8Script *script)
{
    g_clear_pointer(&script->line_ends, g_array_unref);
    g_free(script->name);
    g_free(script->file);
    g_free(script);
}

int pm_v8_script_line(const PmV8Script *script, int offset, int *column)
{
    if (column)
        *column = 0;
    if (!script->line_ends || offset < 0)
        return 0;
    const guint32 *ends = (const guint32 *)script->line_ends->data;
    guint line = 0, after = script->line_ends->len;
    while (line < after) {
        guint middle = line + (after - line) / 2;
        if (ends[middle] < (guint32)offset)
            line = middle + 1;
        else
            after = middle;
    }
    if (line == script->line_ends->len)
        return 0;
    if (column)
        *column = line > 0 ? offset - (int)ends[line - 1] : offset + 1 + script->column_offset;
    return MAX((int)line + 1 + script->line_offset, 0);
}
