#include "runtime/python/python.h"

#include "runtime/python/gil.h"
#include "runtime/python/merge.h"
#include "runtime/python/objects.h"
#include "runtime/python/stage.h"

G_STATIC_ASSERT(sizeof(PmPythonStaged) <= PM_MAX_STAGED_BYTES);

typedef struct {
    PmPython python;
    PmPythonStager stager;
    PmPythonMerger merger;
} State;

void *pm_python_open(PmSpace *space, const PmPython *python)
{
    State *state = g_new(State, 1);
    state->python = *python;
    pm_python_stager_init(&state->stager, &state->python);
    state->merger = (PmPythonMerger){&state->python, space, state->stager.codes};
    return state;
}

static void *recognise(PmSpace *space, char **unread)
{
    PmPython python;
    return pm_python_detect(space, &python, unread) ? pm_python_open(space, &python) : NULL;
}

static void close_state(void *data)
{
    State *state = data;
    pm_python_stager_deinit(&state->stager);
    g_free(state);
}

static void refresh(void *state)
{
    pm_python_thread_states_update(&((State *)state)->stager.threads);
}

static gsize stage(void *data, const PmStagedThread *thread, guint8 buffer[PM_MAX_STAGED_BYTES])
{
    State *state = data;
    return pm_python_stage(&state->stager, thread, (PmPythonStaged *)buffer);
}

static void merge_frames(void *data, PmMerge *merge)
{
    State *state = data;
    const PmPythonStaged *staged = (const PmPythonStaged *)merge->thread->staged;
    guint count = staged ? staged->count : 0;
    g_autofree PmPythonFrame *frames =
        staged ? g_memdup2(staged->frames, count * sizeof *frames) : NULL;
    pm_python_codes_confirm(state->stager.codes, frames, count);
    gboolean has_frames = pm_python_merge(&state->merger, frames, count, merge);
    state->stager.threads.is_stale |= !has_frames;
    merge->complete = merge->complete && has_frames && !(staged && staged->is_cut);
    merge->holds_gil = staged && staged->holds_gil;
}

static gboolean name_site(void *data, const PmSite *site, GArray *positions)
{
    const State *state = data;
    const PmPythonCode *code =
        site->is_merged ? pm_python_codes_find(state->stager.codes, site->address) : NULL;
    if (code) {
        PmPosition position = {g_strdup(code->name), g_strdup(code->file), (int)site->detail};
        g_array_append_val(positions, position);
    }
    return site->is_merged;
}

static gboolean find_lock(void *state, int thread_id G_GNUC_UNUSED, guint64 futex,
                          PmRuntimeLock *lock)
{
    guint64 gil = pm_python_gil_around(&((const State *)state)->python, futex);
    *lock = (PmRuntimeLock){PM_WAIT_GIL, gil, gil};
    return gil != 0;
}

static PmRuntimeHolder find_holder(void *state, guint64 lock G_GNUC_UNUSED, const void *words)
{
    const PmPython *python = &((const State *)state)->python;
    guint64 holder = pm_python_gil_holder_in(words);
    return (PmRuntimeHolder){
        .pthread =
            holder != 0 ? pm_python_word(python, holder + python->layout.thread.thread_id) : 0};
}

const PmRuntimeType pm_python_runtime = {
    .id = "python",
    .name = "Python",
    .recognise = recognise,
    .close = close_state,
    .refresh = refresh,
    .stage = stage,
    .needs_thread_pointer = TRUE,
    .merge = merge_frames,
    .name_site = name_site,
    .find_lock = find_lock,
    .find_holder = find_holder,
};
