/*
 * Until 3.10, each frame is an object, and has a call of the eval loop to itself. From 3.11 on, one
 * call runs a group of frames, and leaves a mark in its C frame: a _PyCFrame in 3.11 and 3.12, and
 * an entry frame from 3.12 on. Those frames lie side by side, but for a generator's.
 */
#include "runtime/python/stage.h"

#include "runtime/python/gil.h"

/* Reads may grow with the C stack, as the deadline does. Before 3.11, each frame adds this much. */
enum { LEAST_READS = 256, STACK_BYTES_PER_READ = 96 };
enum { PAGE = 4096, WINDOWS = 2, STACKREF_TAG = 3 };

typedef struct {
    PmRegion region;
    guint8 bytes[PAGE + PM_PY_STRUCT_BYTES];
} Window;

typedef struct {
    const PmPython *python;
    PmPythonStager *stager;
    const PmRegion *stack;
    PmPythonStaged *staged;
    gsize frame_size; /* as far as it is read */
    gsize reads_left;
    guint wrong_guesses; /* frames that were prefetched, and not yet used */
    Window windows[WINDOWS];
    guint last_window, prefetched;
} Walk;

static gboolean copy_from(const PmRegion *region, guint64 address, gsize size, PmPythonObject *copy)
{
    if (!region || address - region->start > region->size ||
        size > region->size - (address - region->start))
        return FALSE;
    memcpy(copy->bytes, region->bytes + (address - region->start), size);
    copy->address = address;
    copy->size = size;
    return TRUE;
}

/* A frame's callers are below it, so a read takes its page up to there. */
static gboolean read_struct(Walk *walk, guint64 address, gsize size, PmPythonObject *copy)
{
    if (copy_from(walk->stack, address, size, copy))
        return TRUE;
    for (guint i = 0; i < WINDOWS; i++)
        if (copy_from(&walk->windows[i].region, address, size, copy)) {
            walk->last_window = i;
            return TRUE;
        }
    if (walk->reads_left == 0)
        return FALSE;
    walk->reads_left--;
    walk->last_window = (walk->last_window + 1) % WINDOWS;
    Window *window = &walk->windows[walk->last_window];
    const PmMemory *memory = &walk->python->process->memory;
    guint64 start = address - address % PAGE;
    gsize got = memory->read(memory, start, window->bytes, address - start + size);
    window->region = (PmRegion){start, got, window->bytes};
    return copy_from(&window->region, address, size, copy);
}

static gboolean add(Walk *walk, PmPythonFrame frame)
{
    if (walk->staged->count == PM_PY_MAX_FRAMES)
        return FALSE;
    walk->staged->frames[walk->staged->count++] = frame;
    return TRUE;
}

static guint64 *caller_hint(const Walk *walk, guint64 frame)
{
    return &walk->stager->callers[frame / 16 % (PM_PY_CALLER_HINTS - 1)];
}

static const PmPythonObject *find_prefetched(const Walk *walk, guint64 address)
{
    for (guint i = 0; i < walk->prefetched; i++)
        if (walk->stager->prefetched[i].address == address)
            return &walk->stager->prefetched[i];
    return NULL;
}

/* A function uses its frame object again, so one system call can take the likely callers too. */
static const PmPythonObject *read_frame_object(Walk *walk, guint64 address)
{
    if (walk->reads_left == 0)
        return NULL;
    walk->reads_left--;
    const PmPythonObject *found = find_prefetched(walk, address);
    if (found) {
        walk->wrong_guesses -= walk->wrong_guesses > 0;
        return found;
    }
    walk->prefetched %= PM_PY_PREFETCHED_FRAMES;
    PmPythonObject *objects = walk->stager->prefetched;
    guint first = walk->prefetched;
    objects[walk->prefetched++].address = address;
    /* Hints collide, so guesses have a limit of their own, and cannot cut a stack short. */
    for (; (address = *caller_hint(walk, address)) != 0 &&
           walk->prefetched < PM_PY_PREFETCHED_FRAMES && walk->wrong_guesses < LEAST_READS &&
           !find_prefetched(walk, address);
         walk->wrong_guesses++)
        objects[walk->prefetched++].address = address;
    pm_python_objects_read(walk->python, objects + first, walk->prefetched - first);
    return &objects[first];
}

static gboolean walk_objects(Walk *walk, guint64 address)
{
    const PmPythonLayout *layout = &walk->python->layout;
    while (address != 0) {
        const PmPythonObject *frame = read_frame_object(walk, address);
        if (!frame || frame->size < walk->frame_size)
            return FALSE;
        address = *caller_hint(walk, frame->address) =
            pm_python_field(frame, layout->frame.previous);
        gint64 index = (gint32)pm_python_field(frame, layout->frame.instruction);
        gint64 offset = layout->minor == 9 ? index : index * (gint64)sizeof(guint16);
        if (!add(walk, (PmPythonFrame){.code = pm_python_field(frame, layout->frame.code),
                                       .globals = pm_python_field(frame, layout->frame.globals),
                                       .offset = (gint32)CLAMP(offset, -1, G_MAXINT32)}))
            return FALSE;
    }
    return TRUE;
}

static PmPythonFrame describe(const PmPythonLayout *layout, const PmPythonObject *frame)
{
    guint64 code = pm_python_field(frame, layout->frame.code) & ~(guint64)STACKREF_TAG;
    gint64 offset = (gint64)(pm_python_field(frame, layout->frame.instruction) - code -
                             layout->code.instructions);
    return (PmPythonFrame){.code = code, .offset = (gint32)CLAMP(offset, -1, G_MAXINT32)};
}

/* Adds the frames of one call of the eval loop, and leaves its entry frame in `frame`. */
static gboolean walk_group(Walk *walk, guint64 address, PmPythonObject *frame)
{
    const PmPythonLayout *layout = &walk->python->layout;
    for (; address != 0 && read_struct(walk, address, walk->frame_size, frame);
         address = pm_python_field(frame, layout->frame.previous)) {
        guint8 entry = (guint8)pm_python_field(frame, layout->frame.entry);
        if (layout->minor >= 12 && entry >= PM_PY_OWNED_BY_C)
            return TRUE;
        if (!add(walk, describe(layout, frame)))
            return FALSE;
        if (layout->minor == 11 && entry)
            return TRUE;
    }
    return FALSE;
}

static void anchor_from(Walk *walk, guint first, guint64 anchor)
{
    for (guint i = first; i < walk->staged->count; i++)
        walk->staged->frames[i].anchor = anchor;
}

static gboolean is_at_limit(const Walk *walk)
{
    return walk->reads_left == 0 || walk->staged->count == PM_PY_MAX_FRAMES;
}

/* The thread was caught linking or unlinking a frame, so what was read may be stale. */
static void discard_from(Walk *walk, guint first)
{
    walk->staged->count = first;
    add(walk, (PmPythonFrame){0});
}

/* The eval loop publishes its _PyCFrame before it fills it in, so each group is checked. */
static gboolean walk_cframes(Walk *walk, guint64 address)
{
    const PmPythonLayout *layout = &walk->python->layout;
    gsize size = MAX(layout->cframe.current_frame, layout->cframe.previous) + sizeof(guint64);
    PmPythonObject cframe, outer, entry;
    if (!read_struct(walk, address, size, &cframe))
        return FALSE;
    for (guint groups = 0; groups < PM_PY_MAX_FRAMES; groups++, cframe = outer) {
        guint64 previous = pm_python_field(&cframe, layout->cframe.previous);
        guint64 current = pm_python_field(&cframe, layout->cframe.current_frame);
        if (previous == 0 || !read_struct(walk, previous, size, &outer))
            return previous == 0;
        guint first = walk->staged->count;
        gboolean is_sound =
            current == 0 || (walk_group(walk, current, &entry) &&
                             pm_python_field(&entry, layout->frame.previous) ==
                                 pm_python_field(&outer, layout->cframe.current_frame));
        if (!is_sound && !is_at_limit(walk))
            discard_from(walk, first);
        anchor_from(walk, first, cframe.address);
        if (!is_sound && is_at_limit(walk))
            return FALSE;
    }
    return FALSE;
}

static gboolean walk_entries(Walk *walk, guint64 address)
{
    for (guint groups = 0; address != 0 && groups < PM_PY_MAX_FRAMES; groups++) {
        guint first = walk->staged->count;
        PmPythonObject entry;
        if (!walk_group(walk, address, &entry)) {
            if (!is_at_limit(walk))
                discard_from(walk, first);
            return FALSE;
        }
        anchor_from(walk, first, entry.address);
        address = pm_python_field(&entry, walk->python->layout.frame.previous);
    }
    return address == 0;
}

static gboolean walk_state(Walk *walk, const PmPythonThreadState *state)
{
    guint minor = walk->python->layout.minor;
    return state->frame == 0 || (minor < 11   ? walk_objects
                                 : minor < 13 ? walk_cframes
                                              : walk_entries)(walk, state->frame);
}

void pm_python_stager_init(PmPythonStager *stager, const PmPython *python)
{
    memset(stager, 0, sizeof *stager); /* takes the page faults outside any stop */
    pm_python_thread_states_init(&stager->threads, python);
    stager->codes = pm_python_codes_create(python);
}

void pm_python_stager_deinit(PmPythonStager *stager)
{
    pm_python_thread_states_deinit(&stager->threads);
    pm_python_codes_destroy(stager->codes);
}

gsize pm_python_stage(PmPythonStager *stager, const PmStagedThread *thread, PmPythonStaged *staged)
{
    const PmPython *python = stager->threads.python;
    const PmPythonLayout *layout = &python->layout;
    guint last_field = MAX(MAX(layout->frame.previous, layout->frame.code),
                           MAX(layout->frame.instruction, layout->frame.entry));
    Walk walk = {python,
                 stager,
                 thread->stack,
                 staged,
                 last_field + sizeof(guint64),
                 LEAST_READS + (thread->stack ? thread->stack->size / STACK_BYTES_PER_READ : 0)};
    staged->count = 0;
    staged->is_cut = staged->holds_gil = FALSE;
    PmPythonThreadState found[PM_PY_STATES_PER_THREAD];
    guint count = pm_python_thread_states_find(&stager->threads, thread->thread_pointer, found);
    for (guint i = 0; i < count; i++) {
        staged->is_cut |= !walk_state(&walk, &found[i]);
        staged->holds_gil |= pm_python_gil_holder(python, found[i].interpreter) == found[i].address;
    }
    pm_python_codes_stage(stager->codes, staged->frames, staged->count);
    return offsetof(PmPythonStaged, frames) + staged->count * sizeof(PmPythonFrame);
}
