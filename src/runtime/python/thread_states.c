#include "runtime/python/thread_states.h"

#include "arch/arch.h"
#include "runtime/python/objects.h"

enum { MAX_STATES = 1 << 16, MAX_INTERPRETERS = 1024, MAX_READS_IN_STOP = 64 };

/* A pthread_t is the thread pointer, or where thread-locals lie above that, a little below. */
enum { MAX_DESCRIPTOR = 4096 };

typedef struct {
    PmRange thread_pointers;
    guint64 address, interpreter;
} Known;

typedef struct {
    guint64 thread_pointer;
    PmPythonThreadState *found;
    guint count;
} Finding;

static PmRange pointers_of(const PmPython *python, const PmPythonObject *state)
{
    guint64 id = pm_python_field(state, python->layout.thread.thread_id);
    return (PmRange){id, id + (pm_arch.tls.gap != 0 ? MAX_DESCRIPTOR : 1)};
}

static guint64 first_interpreter(const PmPython *python)
{
    return pm_python_word(python, python->runtime + python->layout.runtime.interpreters);
}

static guint64 next_interpreter(const PmPython *python, guint64 interpreter)
{
    return pm_python_word(python, interpreter + python->layout.interpreter.next);
}

static guint64 first_state(const PmPython *python, guint64 interpreter)
{
    return pm_python_word(python, interpreter + python->layout.interpreter.threads);
}

void pm_python_thread_states_init(PmPythonThreadStates *states, const PmPython *python)
{
    *states = (PmPythonThreadStates){python, g_array_new(FALSE, FALSE, sizeof(Known)), TRUE};
}

void pm_python_thread_states_deinit(PmPythonThreadStates *states)
{
    g_array_unref(states->known);
}

void pm_python_thread_states_update(PmPythonThreadStates *states)
{
    const PmPython *python = states->python;
    guint64 interpreter = first_interpreter(python);
    states->has_subinterpreters = interpreter != 0 && next_interpreter(python, interpreter) != 0;
    if (!states->is_stale)
        return;
    states->is_stale = FALSE;
    GArray *known = g_array_set_size(states->known, 0);
    for (guint i = 0; interpreter != 0 && i < MAX_INTERPRETERS; i++) {
        PmPythonObject state;
        for (guint64 at = first_state(python, interpreter);
             known->len < MAX_STATES && pm_python_object_read(python, at, &state);
             at = pm_python_field(&state, python->layout.thread.next))
            g_array_append_val(known, ((Known){pointers_of(python, &state), at, interpreter}));
        interpreter = next_interpreter(python, interpreter);
    }
    pm_ranges_sort(known); /* which keeps the order of equal ones */
}

/* The known states of one thread are neighbours. */
static const Known *known_of(const PmPythonThreadStates *states, guint64 thread_pointer,
                             guint *count)
{
    const Known *last = pm_ranges_find(states->known, thread_pointer), *first = last;
    while (first && first > (const Known *)states->known->data &&
           last - first + 1 < MAX_READS_IN_STOP &&
           first[-1].thread_pointers.start == last->thread_pointers.start)
        first--;
    *count = last ? (guint)(last - first + 1) : 0;
    return first;
}

static gboolean is_known(const PmPythonThreadStates *states, const PmPythonObject *state)
{
    guint count;
    const Known *known = known_of(states, pointers_of(states->python, state).start, &count);
    for (guint i = 0; i < count; i++)
        if (known[i].address == state->address)
            return TRUE;
    return FALSE;
}

/* One that is outside the eval loop may have been freed. Its root _PyCFrame is within it. */
static gboolean is_in_eval_loop(const PmPythonThreadState *state)
{
    enum { MAX_STATE_BYTES = 512 };
    return state->frame != 0 && state->frame - state->address > MAX_STATE_BYTES;
}

static void consider(const PmPython *python, const PmPythonObject *state, guint64 interpreter,
                     Finding *finding)
{
    PmRange pointers = pointers_of(python, state);
    if (finding->thread_pointer < pointers.start || finding->thread_pointer >= pointers.end ||
        finding->count == PM_PY_STATES_PER_THREAD)
        return;
    finding->found[finding->count++] = (PmPythonThreadState){
        state->address, interpreter, pm_python_field(state, python->layout.thread.frame)};
}

static void search_known(const PmPythonThreadStates *states, Finding *finding)
{
    guint count;
    const Known *known = known_of(states, finding->thread_pointer, &count);
    PmPythonObject state;
    for (guint i = 0; i < count; i++)
        if (pm_python_object_read(states->python, known[i].address, &state))
            consider(states->python, &state, known[i].interpreter, finding);
}

/* New ones are at the heads of the lists. One of them may have an old one's address and thread. */
static void search_new(PmPythonThreadStates *states, Finding *finding)
{
    const PmPython *python = states->python;
    int reads = MAX_READS_IN_STOP;
    for (guint64 interpreter = first_interpreter(python); interpreter != 0 && reads-- > 0;
         interpreter = next_interpreter(python, interpreter)) {
        PmPythonObject state;
        guint known_in_a_row = 0;
        for (guint64 at = first_state(python, interpreter);
             known_in_a_row < 2 && reads-- > 0 && pm_python_object_read(python, at, &state);
             at = pm_python_field(&state, python->layout.thread.next)) {
            known_in_a_row = is_known(states, &state) ? known_in_a_row + 1 : 0;
            states->is_stale |= known_in_a_row == 0;
            if (known_in_a_row == 0)
                consider(python, &state, interpreter, finding);
        }
    }
}

guint pm_python_thread_states_find(PmPythonThreadStates *states, guint64 thread_pointer,
                                   PmPythonThreadState found[PM_PY_STATES_PER_THREAD])
{
    Finding finding = {thread_pointer, found};
    if (thread_pointer == 0)
        return 0;
    if (states->has_subinterpreters)
        search_new(states, &finding);
    search_known(states, &finding);
    gboolean is_at_work = FALSE;
    for (guint i = 0; i < finding.count; i++)
        is_at_work |= is_in_eval_loop(&found[i]);
    if (!is_at_work && !states->has_subinterpreters)
        search_new(states, &finding);
    return finding.count;
}
