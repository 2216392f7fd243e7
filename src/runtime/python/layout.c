#include "runtime/python/layout.h"

#include <string.h>

enum { FIRST_MINOR = 9, FIRST_WITH_TABLE = 13, FREE_THREADED_AT = 16, MAX_OFFSET = 1 << 20 };

/* From 3.13 on, each number says where in `_Py_DebugOffsets` the offset is. */
static const PmPythonLayout layouts[] = {
    {
        .minor = 9,
        .runtime = {.interpreters = 32, .gil = 352},
        .interpreter = {.next = 0, .threads = 8},
        .thread = {.next = 8, .thread_id = 176, .frame = 24},
        .frame = {.previous = 24, .code = 32, .instruction = 104, .globals = 48},
        .code = {.name = 112, .filename = 104, .first_line = 40, .line_table = 120},
        .ascii_size = 48,
        .function = {.code = 16, .globals = 24, .closure = 48, .dict = 72, .qualname = 104},
        .class_qualname = 856,
    },
    {
        .minor = 10,
        .runtime = {.interpreters = 32, .gil = 352},
        .interpreter = {.next = 0, .threads = 8},
        .thread = {.next = 8, .thread_id = 176, .frame = 24},
        .frame = {.previous = 24, .code = 32, .instruction = 96, .globals = 48},
        .code = {.name = 112, .filename = 104, .first_line = 40, .line_table = 120},
        .ascii_size = 48,
        .function = {.code = 48, .globals = 16, .closure = 72, .dict = 88, .qualname = 40},
        .class_qualname = 864,
    },
    {
        .minor = 11,
        .runtime = {.interpreters = 40, .gil = 360},
        .interpreter = {.next = 0, .threads = 16},
        .thread = {.next = 8, .thread_id = 152, .frame = 56},
        .cframe = {.current_frame = 8, .previous = 16},
        .frame = {.previous = 48, .code = 32, .instruction = 56, .entry = 68},
        .code = {.name = 128,
                 .filename = 112,
                 .first_line = 72,
                 .line_table = 136,
                 .instructions = 184},
        .ascii_size = 48,
    },
    {
        .minor = 12,
        .runtime = {.interpreters = 40},
        .interpreter = {.next = 0, .threads = 72, .gil = 384},
        .thread = {.next = 8, .thread_id = 136, .frame = 56},
        .cframe = {.current_frame = 0, .previous = 8},
        .frame = {.previous = 8, .code = 0, .instruction = 56, .entry = 70},
        .code = {.name = 128,
                 .filename = 112,
                 .first_line = 68,
                 .line_table = 136,
                 .instructions = 192},
        .ascii_size = 40,
    },
    {
        .minor = 13,
        .runtime = {.interpreters = 40},
        .interpreter = {.next = 64, .threads = 72, .gil = 112},
        .thread = {.next = 168, .thread_id = 192, .frame = 184},
        .frame = {.previous = 232, .code = 240, .instruction = 248, .entry = 264},
        .code = {.name = 296,
                 .filename = 280,
                 .first_line = 312,
                 .line_table = 304,
                 .instructions = 344},
        .ascii_size = 560,
    },
    {
        .minor = 14,
        .runtime = {.interpreters = 40},
        .interpreter = {.next = 64, .threads = 72, .gil = 120},
        .thread = {.next = 192, .thread_id = 216, .frame = 208},
        .frame = {.previous = 256, .code = 264, .instruction = 272, .entry = 288},
        .code = {.name = 336,
                 .filename = 320,
                 .first_line = 352,
                 .line_table = 344,
                 .instructions = 384},
        .ascii_size = 640,
    },
};

static guint64 entry_at(const guint8 *table, guint at)
{
    guint64 entry;
    memcpy(&entry, table + at, sizeof entry);
    return entry;
}

static gboolean has_cookie(const guint8 *table)
{
    return memcmp(table, "xdebugpy", 8) == 0;
}

gboolean pm_python_is_free_threaded(const guint8 debug_offsets[PM_PY_DEBUG_OFFSETS_BYTES])
{
    return has_cookie(debug_offsets) && entry_at(debug_offsets, FREE_THREADED_AT) != 0;
}

static gboolean look_up(const guint8 *table, guint *const *fields, guint limit)
{
    for (; *fields; fields++) {
        guint64 offset = entry_at(table, **fields);
        if (offset > limit)
            return FALSE;
        **fields = (guint)offset;
    }
    return TRUE;
}

static gboolean read_table(const guint8 *table, PmPythonLayout *layout)
{
    guint *const far[] = {&layout->runtime.interpreters, &layout->interpreter.next,
                          &layout->interpreter.threads, &layout->interpreter.gil, NULL};
    guint *const near[] = {&layout->thread.next,     &layout->thread.thread_id,
                           &layout->thread.frame,    &layout->frame.previous,
                           &layout->frame.code,      &layout->frame.instruction,
                           &layout->frame.entry,     &layout->code.name,
                           &layout->code.filename,   &layout->code.first_line,
                           &layout->code.line_table, &layout->code.instructions,
                           &layout->ascii_size,      NULL};
    return has_cookie(table) && !pm_python_is_free_threaded(table) &&
           look_up(table, far, MAX_OFFSET) &&
           look_up(table, near, PM_PY_STRUCT_BYTES - sizeof(guint64));
}

gboolean pm_python_layout_find(guint minor, const guint8 debug_offsets[PM_PY_DEBUG_OFFSETS_BYTES],
                               PmPythonLayout *layout)
{
    if (minor - FIRST_MINOR >= G_N_ELEMENTS(layouts))
        return FALSE;
    *layout = layouts[minor - FIRST_MINOR];
    return minor < FIRST_WITH_TABLE || read_table(debug_offsets, layout);
}
