#include "heap/trace/decoder.h"

#include "base/clock.h"
#include "heap/trace/program_check.h"
#include "heap/trace/stack_names.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_DATA = PM_RING_MAX_DEPTH * sizeof(guint64), MOST_MODULES = 8192 };

/* After its destructors, a process whose PID pmprof does not know is taken to be gone by then. */
#define LONGEST_EXIT (5 * PM_SECOND)

typedef struct {
    guint index, trace; /* `trace` is 0 until it has begun */
    int pid;
    gboolean is_nested, is_gone;
    gint64 last_time, exit_time, clock_shift;
    GHashTable *data;      /* GByteArray, by TID */
    GHashTable *stacks;    /* by ID */
    GHashTable *tids;      /* by pthread_t */
    GHashTable *new_names; /* likewise, of threads that have not yet come */
    GArray *modules;
    guint64 last_id;
    const PmStack *last_stack;
} Process;

struct PmSlotDecoder {
    PmRingReader *reader;
    PmEventSink *sink;
    gint64 start;
    gboolean is_sampled;
    PmPool *pool;
    PmStackNames *names;
    GHashTable *obstacles; /* by program */
    guint traces;
    GPtrArray *running; /* Process */
    Process *by_index[PM_RING_PROCESSES];
};

static void process_destroy(void *data)
{
    Process *process = data;
    g_hash_table_unref(process->data);
    g_hash_table_unref(process->stacks);
    g_hash_table_unref(process->tids);
    g_hash_table_unref(process->new_names);
    g_array_unref(process->modules);
    g_free(process);
}

PmSlotDecoder *pm_slot_decoder_create(PmRingReader *reader, PmEventSink *sink, gint64 start,
                                      PmBinaries *binaries, PmPool *pool)
{
    PmSlotDecoder *decoder = g_new(PmSlotDecoder, 1);
    *decoder = (PmSlotDecoder){reader,
                               sink,
                               start,
                               pm_ring_reader_ring(reader)->sample_bytes != 0,
                               pool,
                               pm_stack_names_create(binaries, pool),
                               g_hash_table_new(NULL, NULL),
                               .running = g_ptr_array_new_with_free_func(process_destroy)};
    return decoder;
}

void pm_slot_decoder_destroy(PmSlotDecoder *decoder)
{
    g_ptr_array_unref(decoder->running);
    g_hash_table_unref(decoder->obstacles);
    pm_stack_names_destroy(decoder->names);
    g_free(decoder);
}

static Process *process_at(PmSlotDecoder *decoder, guint index)
{
    if (decoder->by_index[index])
        return decoder->by_index[index];
    Process *process = decoder->by_index[index] = g_new(Process, 1);
    *process = (Process){
        index,
        .data = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_byte_array_unref),
        g_hash_table_new(NULL, NULL),
        g_hash_table_new(NULL, NULL),
        g_hash_table_new(NULL, NULL),
        pm_stack_names_new_modules()};
    g_ptr_array_add(decoder->running, process);
    return process;
}

static void emit(const PmSlotDecoder *decoder, const Process *process, PmTraceEvent *event)
{
    event->trace = process->trace;
    decoder->sink->take(decoder->sink, event);
}

static gint64 run_time(const PmSlotDecoder *decoder)
{
    return pm_now() - decoder->start;
}

static void emit_totals(const PmSlotDecoder *decoder, const Process *process, gint64 time)
{
    if (!decoder->is_sampled || process->trace == 0)
        return;
    const PmRingProcess *totals = &pm_ring_reader_ring(decoder->reader)->processes[process->index];
    PmTraceEvent event = {PM_EVENT_TOTALS, .time = time, .live = pm_ring_live_bytes(totals),
                          .peak = totals->peak};
    for (guint i = 0; i < PM_RING_TALLIES; i++) {
        event.calls += totals->tallies[i].calls;
        event.frees += totals->tallies[i].frees;
        event.size += totals->tallies[i].bytes;
    }
    emit(decoder, process, &event);
}

static void end(PmSlotDecoder *decoder, Process *process, PmEnding ending, int status, gint64 time)
{
    if (process->exit_time != 0 && (ending == PM_ENDING_ABRUPT || ending == PM_ENDING_RUNNING)) {
        ending = PM_ENDING_EXIT;
        time = process->last_time;
    }
    const PmRing *ring = pm_ring_reader_ring(decoder->reader);
    if (process->exit_time == 0 && ring->starts[process->pid % PM_RING_STARTS] == process->pid &&
        process->pid != 0) {
        ending = PM_ENDING_EXEC;
        status = -1;
        time = process->last_time;
    }
    emit_totals(decoder, process, time);
    if (process->trace != 0)
        emit(decoder, process,
             &(PmTraceEvent){PM_EVENT_END, .time = time, .ending = ending, .status = status});
    if (ending != PM_ENDING_RUNNING)
        pm_ring_release_process(decoder->reader, process->index);
    decoder->by_index[process->index] = NULL;
    g_ptr_array_remove(decoder->running, process);
}

static Process *find_by_pid(const PmSlotDecoder *decoder, int pid)
{
    for (guint i = 0; i < decoder->running->len; i++) {
        Process *process = decoder->running->pdata[i];
        if (process->trace != 0 && process->pid == pid && !process->is_nested)
            return process;
    }
    return NULL;
}

static const char *obstacle_of(PmSlotDecoder *decoder, const char *program)
{
    void *obstacle;
    if (!g_hash_table_lookup_extended(decoder->obstacles, program, NULL, &obstacle)) {
        obstacle = (void *)pm_program_check(program).obstacle;
        g_hash_table_insert(decoder->obstacles, (void *)program, obstacle);
    }
    return obstacle;
}

/* A PID that comes again has run another program, or has gone to a new process. */
static void begin(PmSlotDecoder *decoder, Process *process, const PmSlot *slot, const char *program)
{
    process->pid = (int)(slot->words[0] & G_MAXINT);
    process->is_nested = slot->flags & PM_SLOT_IS_NESTED || process->pid == 0;
    Process *before = process->is_nested ? NULL : find_by_pid(decoder, process->pid);
    gboolean is_exec = before && !(slot->flags & PM_SLOT_IS_FORK) && before->exit_time == 0;
    if (before)
        end(decoder, before, is_exec ? PM_ENDING_EXEC : PM_ENDING_ABRUPT, -1, process->last_time);
    process->trace = ++decoder->traces;
    emit(decoder, process,
         &(PmTraceEvent){PM_EVENT_BEGIN, .time = process->last_time, .pid = process->pid,
                         .parent_pid = (int)(slot->words[1] & G_MAXINT), .text = program,
                         .note = obstacle_of(decoder, program)});
}

static void name_thread(PmSlotDecoder *decoder, Process *process, void *handle, const char *name)
{
    int tid = GPOINTER_TO_INT(g_hash_table_lookup(process->tids, handle));
    /* The handle may be that of a thread which has gone, and now of one that has not yet come. */
    if (tid != 0 &&
        (process->is_nested || tgkill(process->pid, tid, 0) == 0 || kill(process->pid, 0) != 0))
        emit(decoder, process,
             &(PmTraceEvent){PM_EVENT_NAME, .time = process->last_time, .tid = tid, .text = name});
    else
        g_hash_table_insert(process->new_names, handle, (void *)name);
}

static void begin_thread(PmSlotDecoder *decoder, Process *process, void *handle, int tid)
{
    g_hash_table_insert(process->tids, handle, GINT_TO_POINTER(tid));
    PmTraceEvent event = {PM_EVENT_THREAD, .time = process->last_time, .tid = tid};
    emit(decoder, process, &event);
    event.kind = PM_EVENT_NAME;
    if ((event.text = g_hash_table_lookup(process->new_names, handle)))
        emit(decoder, process, &event);
    g_hash_table_remove(process->new_names, handle);
}

static void load_module(PmSlotDecoder *decoder, Process *process, const PmSlot *slot,
                        const GByteArray *data)
{
    guint64 size = slot->words[3];
    if (size >= data->len || process->modules->len >= MOST_MODULES)
        return;
    g_autofree char *build_id = size > 0 ? pm_build_id_format(data->data, (gssize)size) : NULL;
    g_autofree char *path = g_strndup((const char *)data->data + size, data->len - size);
    pm_stack_names_load(
        decoder->names, process->modules,
        &(PmLoadedModule){slot->words[0], slot->words[1], slot->words[2], path, build_id},
        process->is_nested ? 0 : process->pid);
}

static void take_with_data(PmSlotDecoder *decoder, Process *process, const PmSlot *slot)
{
    g_autoptr(GByteArray) data = NULL;
    if (!g_hash_table_steal_extended(process->data, GUINT_TO_POINTER(slot->tid), NULL,
                                     (void **)&data))
        data = g_byte_array_new();
    PmSlotKind kind = pm_turn_kind(slot->turn);
    g_autofree char *text = kind == PM_SLOT_BEGIN || kind == PM_SLOT_NAME
                                ? g_strndup((const char *)data->data ?: "", data->len)
                                : NULL;
    void *id = GSIZE_TO_POINTER(slot->words[0]);
    if (kind == PM_SLOT_BEGIN && process->trace == 0)
        begin(decoder, process, slot, pm_pool_text(decoder->pool, text));
    else if (kind == PM_SLOT_NAME)
        name_thread(decoder, process, id, pm_pool_text(decoder->pool, text));
    else if (kind == PM_SLOT_MODULE)
        load_module(decoder, process, slot, data);
    else if (kind == PM_SLOT_STACK && !g_hash_table_contains(process->stacks, id))
        g_hash_table_insert(process->stacks, id,
                            (void *)pm_stack_names_name(
                                decoder->names, process->modules, (const guint64 *)data->data,
                                data->len / sizeof(guint64), slot->words[1] != 0));
}

static void take_data(Process *process, const PmSlot *slot)
{
    GByteArray *data = g_hash_table_lookup(process->data, GUINT_TO_POINTER(slot->tid));
    if (!data)
        g_hash_table_insert(process->data, GUINT_TO_POINTER(slot->tid), data = g_byte_array_new());
    if (data->len < MOST_DATA)
        g_byte_array_append(data, (const guint8 *)slot->words,
                            MIN(slot->flags, sizeof slot->words));
}

static const PmStack *stack_of(const PmSlotDecoder *decoder, Process *process, guint64 id)
{
    if (!process->last_stack || process->last_id != id)
        process->last_stack = g_hash_table_lookup(process->stacks, GSIZE_TO_POINTER(id))
                                  ?: pm_pool_stack(decoder->pool, NULL, FALSE);
    process->last_id = id;
    return process->last_stack;
}

G_STATIC_ASSERT(PM_EVENT_REMAP - PM_EVENT_ALLOCATE == PM_SLOT_REMAP - PM_SLOT_ALLOCATE);

static void take_change(const PmSlotDecoder *decoder, Process *process, const PmSlot *slot)
{
    PmEventKind kind = PM_EVENT_ALLOCATE + (pm_turn_kind(slot->turn) - PM_SLOT_ALLOCATE);
    gboolean has_stack =
        kind == PM_EVENT_ALLOCATE || kind == PM_EVENT_MAP || kind == PM_EVENT_REMAP;
    /* Zeroing it whole would be the dearest step of all. */
    PmTraceEvent event;
    event.kind = kind;
    event.time = process->last_time;
    event.tid = (int)(slot->tid & G_MAXINT);
    event.address = ~slot->words[0];
    event.size = slot->words[1];
    event.stack = has_stack ? stack_of(decoder, process, slot->words[2]) : NULL;
    event.is_by_chance = decoder->is_sampled && slot->flags >= PM_RING_CALLERS;
    event.caller = slot->flags % PM_RING_CALLERS;
    event.live = slot->words[3];
    event.peak = slot->words[4];
    if (kind == PM_EVENT_UNMAP)
        event.size = (event.size + (guint64)getpagesize() - 1) & -(guint64)getpagesize();
    emit(decoder, process, &event);
}

/* A time namespace shifts a process's clock. */
static void set_time(const PmSlotDecoder *decoder, Process *process, guint64 clock)
{
    const gint64 longest_run = 3650 * 86400 * PM_SECOND;
    gint64 time = (gint64)(clock - (guint64)decoder->start - (guint64)process->clock_shift);
    if (process->trace == 0 && (time < 0 || time > run_time(decoder))) {
        process->clock_shift = (gint64)(clock - (guint64)pm_now());
        time = run_time(decoder);
    }
    process->last_time = CLAMP(time, process->last_time, longest_run);
}

void pm_slot_decoder_take(void *data, const PmSlot *slot)
{
    PmSlotDecoder *decoder = data;
    Process *process = process_at(decoder, pm_turn_process(slot->turn));
    PmSlotKind kind = pm_turn_kind(slot->turn);
    if (kind == PM_SLOT_DATA) {
        take_data(process, slot);
        return;
    }
    if (process->trace == 0 && kind != PM_SLOT_BEGIN)
        return;
    set_time(decoder, process, slot->time);
    if (kind >= PM_SLOT_ALLOCATE && kind <= PM_SLOT_REMAP)
        take_change(decoder, process, slot);
    else if (kind == PM_SLOT_THREAD)
        begin_thread(decoder, process, GSIZE_TO_POINTER(slot->words[0]),
                     (int)(slot->tid & G_MAXINT));
    else if (kind == PM_SLOT_EXIT)
        process->exit_time = MAX(run_time(decoder), 1);
    else
        take_with_data(decoder, process, slot);
}

void pm_slot_decoder_end_child(PmSlotDecoder *decoder, int pid, int wait_status)
{
    Process *process = find_by_pid(decoder, pid);
    gboolean is_killed = WIFSIGNALED(wait_status);
    if (process)
        end(decoder, process, is_killed ? PM_ENDING_SIGNAL : PM_ENDING_ABRUPT,
            is_killed ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status), run_time(decoder));
}

void pm_slot_decoder_look_around(PmSlotDecoder *decoder)
{
    gint64 now = run_time(decoder);
    for (guint i = 0; i < decoder->running->len; i++) {
        Process *process = decoder->running->pdata[i];
        process->is_gone =
            process->is_nested
                ? process->exit_time != 0 && now - process->exit_time > LONGEST_EXIT
                : process->trace != 0 && kill(process->pid, 0) != 0 && errno == ESRCH;
    }
    pm_ring_read(decoder->reader, pm_slot_decoder_take, decoder);
    for (guint i = decoder->running->len; i-- > 0;) {
        Process *process = decoder->running->pdata[i];
        if (process->is_gone)
            end(decoder, process, PM_ENDING_ABRUPT, -1, process->last_time);
        else
            emit_totals(decoder, process, run_time(decoder));
    }
}

void pm_slot_decoder_finish(PmSlotDecoder *decoder, gboolean are_all_gone)
{
    pm_slot_decoder_look_around(decoder);
    while (decoder->running->len > 0) {
        Process *process = decoder->running->pdata[decoder->running->len - 1];
        end(decoder, process, are_all_gone ? PM_ENDING_ABRUPT : PM_ENDING_RUNNING, -1,
            are_all_gone ? process->last_time : run_time(decoder));
    }
}

guint pm_slot_decoder_find(const PmSlotDecoder *decoder, int pid, int own_pid)
{
    guint trace = 0, count = 0;
    for (guint i = 0; i < decoder->running->len; i++) {
        const Process *process = decoder->running->pdata[i];
        if (process->pid == (process->is_nested ? own_pid : pid) && process->trace != 0) {
            trace = process->trace;
            count++;
        }
    }
    return count == 1 ? trace : 0;
}
