/*
 * Lines become frames, frames threads, and threads backtraces. Each stays open until something else
 * begins, since no tool marks an end. A wrapped frame is joined in place, where its lines were.
 */
#include "formats/backtrace.h"

#include "formats/backtrace_frame.h"
#include "formats/imported_names.h"

enum {
    MAX_WRAPS = 100,  /* lines of one frame; by then its name is long since known */
    MAX_WIDTH = 400,  /* of a terminal */
    ID_BYTES = 65536, /* of the text, to tell one file's process from another's */
};

typedef struct {
    gboolean is_open;
    gboolean is_selection; /* if it stays one frame, it is no backtrace */
    gboolean is_cut;
    const char *name;
    guint64 next_number;
    GPtrArray *frames;
    const PmBacktraceFrame *last; /* NULL if it could not be read */
} Thread;

typedef struct {
    PmCapture *capture;   /* NULL between backtraces */
    gboolean has_headers; /* a plain `bt` has none */
    gboolean has_frames;
} Backtrace;

typedef struct {
    PmPool *pool;
    PmOrigin *origin;
    GHashTable *known;
    PmBacktraceLine frame; /* PM_BACKTRACE_OTHER if none is open */
    guint wraps;
    gboolean is_word_broken; /* the last line may end in the middle of a word */
    gsize width, margin;
    gboolean expects_selection, is_pstack;
    Thread thread;
    Backtrace backtrace;
    GHashTable *numbers; /* of the open backtrace's threads */
    guint64 last_number;
    GArray *backtraces;
} Reader;

static PmSpan next_line(const char **cursor)
{
    PmSpan line = {*cursor, strchrnul(*cursor, '\n')};
    *cursor = line.end + (*line.end != '\0');
    return line;
}

gboolean pm_backtrace_is_in(const char *text)
{
    gboolean is_pstack = FALSE;
    while (*text) {
        PmBacktraceLine line;
        PmSpan whole = next_line(&text);
        pm_backtrace_line_parse(whole, &line);
        is_pstack |= line.kind == PM_BACKTRACE_PSTACK_PROCESS;
        if (pm_span_final_number(whole, ' ')) /* a folded stack, whose names may hold anything */
            continue;
        if (line.kind == PM_BACKTRACE_THREAD || line.kind == PM_BACKTRACE_EU_FRAME ||
            (line.kind == PM_BACKTRACE_PSTACK_FRAME && is_pstack) ||
            (line.kind == PM_BACKTRACE_GDB_FRAME &&
             (line.has_address || pm_span_starts(line.text, "\033[") ||
              pm_backtrace_frame_has_name(line.text))))
            return TRUE;
    }
    return FALSE;
}

/* The width at which a terminal broke the lines, or 0. Mail breaks them raggedly, at spaces. */
static gsize find_width(const char *text)
{
    gsize width = 0, lines[MAX_WIDTH + 1] = {0};
    while (*text) {
        gsize length = pm_span_length(next_line(&text));
        if (length > MAX_WIDTH)
            return 0;
        lines[length]++;
        width = MAX(width, length);
    }
    return width > 2 && lines[width] > lines[width - 1] + lines[width - 2] ? width : 0;
}

static gboolean is_root(const PmFrame *frame)
{
    static const char *const roots[] = {"clone",
                                        "clone3",
                                        "start",
                                        "start_thread",
                                        "thread_start",
                                        "start_context",
                                        "runtime.goexit",
                                        "runtime.mstart",
                                        "runtime.rt0_go",
                                        "main",
                                        NULL};
    const char *name = frame->function + strspn(frame->function, "_");
    return g_strv_contains(roots,
                           g_str_has_prefix(name, "GI_") ? name + 3 + strspn(name + 3, "_") : name);
}

static void end_frame(Reader *reader)
{
    const PmBacktraceLine *line = &reader->frame;
    Thread *thread = &reader->thread;
    if (line->kind == PM_BACKTRACE_OTHER)
        return;
    gboolean is_past_root = line->is_address_zero && thread->frames->len > 0;
    const PmBacktraceFrame *found = pm_backtrace_frames_read(reader->known, line, reader->pool);
    /* GDB leaves out the address of a frame that shares it with the one inlined into it. */
    if (found && thread->last && !line->has_address && found->frame->file)
        thread->frames->pdata[thread->frames->len - 1] = (void *)thread->last->inlined;
    /* An old GDB goes on past a thread's root, to a return address of zero. So does a lost one. */
    if (!is_past_root) {
        const PmFrame *frame =
            found ? found->frame : pm_pool_frame(reader->pool, &(PmFrame){PM_UNKNOWN_FUNCTION});
        g_ptr_array_add(thread->frames, (void *)frame);
        thread->last = found;
    }
    thread->is_cut |= !found || (is_past_root && !(thread->last && is_root(thread->last->frame)));
    reader->backtrace.has_frames |= found != NULL;
    reader->frame.kind = PM_BACKTRACE_OTHER;
}

/* A root without a name is where the unwinder got lost, unless it is a stripped _start. */
static gboolean is_whole(const Thread *thread)
{
    guint depth = thread->frames->len;
    if (thread->is_cut || !thread->last)
        return FALSE;
    const PmFrame *callee = depth > 1 ? thread->frames->pdata[depth - 2] : NULL;
    return thread->last->is_named || thread->last->frame->module ||
           (callee && g_str_has_prefix(callee->function, "__libc_start_main"));
}

static void end_thread(Reader *reader)
{
    Thread *thread = &reader->thread;
    end_frame(reader);
    if (thread->is_open && !(thread->is_selection && thread->frames->len == 1)) {
        PmSample sample = {.name = thread->name,
                           .stack = pm_pool_stack(reader->pool, thread->frames, is_whole(thread)),
                           .count = 1};
        g_array_append_val(reader->backtrace.capture->samples, sample);
    }
    g_ptr_array_set_size(thread->frames, 0);
    *thread = (Thread){.frames = thread->frames};
}

/* Threads without any frames are from another command, such as `thread apply all print x`. */
static void end_backtrace(Reader *reader)
{
    end_thread(reader);
    if (reader->backtrace.has_frames && reader->backtrace.capture->samples->len > 0)
        g_array_append_val(reader->backtraces, reader->backtrace);
    else
        g_clear_pointer(&reader->backtrace.capture, pm_capture_destroy);
    reader->backtrace = (Backtrace){0};
    g_hash_table_remove_all(reader->numbers);
}

static void begin_thread(Reader *reader, const char *name, gboolean has_header)
{
    if (!reader->backtrace.capture)
        reader->backtrace = (Backtrace){pm_capture_create(reader->origin), has_header};
    reader->thread = (Thread){
        .is_open = TRUE,
        .is_selection = reader->expects_selection && !has_header,
        .name = pm_pool_text(reader->pool, *name ? name : "[unnamed]"),
        .frames = reader->thread.frames,
    };
    reader->expects_selection = FALSE;
}

/* A backtrace ends where a thread comes again, or after GDB has counted down to 1. */
static void take_header(Reader *reader, const PmBacktraceLine *line)
{
    void *number = GSIZE_TO_POINTER(line->number);
    gboolean has_counted_down = reader->last_number == 1 && g_hash_table_size(reader->numbers) > 1;
    if (!reader->backtrace.has_headers || has_counted_down ||
        g_hash_table_contains(reader->numbers, number))
        end_backtrace(reader);
    end_thread(reader);
    g_hash_table_add(reader->numbers, number);
    reader->last_number = line->number;
    g_autofree char *name = g_strndup(line->text.start, pm_span_length(line->text));
    begin_thread(reader, name, TRUE);
}

static void take_frame(Reader *reader, const PmBacktraceLine *line)
{
    Thread *thread = &reader->thread;
    guint64 number = line->kind == PM_BACKTRACE_PSTACK_FRAME ? thread->next_number : line->number;
    end_frame(reader);
    if (number == 0 && (!thread->is_open || thread->next_number > 0)) {
        end_backtrace(reader);
        begin_thread(reader, "", FALSE);
    }
    /* Out of turn, it is GDB's answer to `up` or `frame`, or else some lines were lost. */
    if (!thread->is_open || number < thread->next_number ||
        (number > thread->next_number && !line->has_address))
        return;
    thread->is_cut |= number > thread->next_number;
    thread->next_number = number + 1;
    reader->frame = *line;
    reader->wraps = 0;
}

/* The spaces fit where the line's end and the indentation were. */
static void join(Reader *reader, PmSpan more, gsize spaces)
{
    char *end = (char *)reader->frame.text.end;
    spaces = pm_span_length(reader->frame.text) > 0 ? spaces : 0;
    memmove(end + spaces, more.start, pm_span_length(more));
    memset(end, ' ', spaces);
    reader->frame.text.end += spaces + pm_span_length(more);
}

static gboolean continue_frame(Reader *reader, PmSpan text, gboolean is_indented)
{
    const PmBacktraceLine *frame = &reader->frame;
    if (reader->wraps++ == MAX_WRAPS)
        return FALSE;
    gboolean is_glued = reader->is_word_broken && !is_indented;
    /* A path that was broken looks whole without its end. */
    gboolean is_end_of_path =
        is_glued && g_ascii_isalnum(text.end[-1]) && !memchr(text.start, ' ', pm_span_length(text));
    if (frame->kind == PM_BACKTRACE_GDB_FRAME &&
        (is_end_of_path || pm_backtrace_frame_continues(frame->text, text)))
        join(reader, text, is_glued ? 0 : 1);
    else if (frame->kind == PM_BACKTRACE_EU_FRAME && is_indented && pm_span_length(frame->text) > 0)
        join(reader, text, 2);
    else
        return FALSE;
    return TRUE;
}

static void take_other(Reader *reader, const PmBacktraceLine *line, PmSpan whole)
{
    if (line->kind == PM_BACKTRACE_CUT_SHORT) {
        reader->thread.is_cut = TRUE;
        end_thread(reader);
    } else if (line->kind == PM_BACKTRACE_BOUNDARY || line->kind == PM_BACKTRACE_SELECTION) {
        end_backtrace(reader);
        reader->expects_selection = line->kind == PM_BACKTRACE_SELECTION;
    } else if (line->kind == PM_BACKTRACE_PSTACK_PROCESS) {
        reader->is_pstack = TRUE;
        if (reader->frame.kind == PM_BACKTRACE_PSTACK_FRAME)
            end_backtrace(reader);
    } else if (pm_span_length(line->text) > 0 && reader->frame.kind != PM_BACKTRACE_PSTACK_FRAME &&
               !continue_frame(reader, line->text, line->text.start > whole.start)) {
        end_frame(reader);
    }
}

static void take_line(Reader *reader, PmSpan whole)
{
    PmBacktraceLine line;
    pm_backtrace_line_parse(whole, &line);
    gboolean is_word_broken =
        reader->width > 0 && pm_span_length(whole) == reader->width && !strchr(" ,", whole.end[-1]);
    if (line.kind == PM_BACKTRACE_PSTACK_FRAME && !reader->is_pstack)
        line = (PmBacktraceLine){.text = {whole.end, whole.end}};
    if (line.kind == PM_BACKTRACE_THREAD) {
        reader->margin = line.margin;
        take_header(reader, &line);
    } else if (line.kind >= PM_BACKTRACE_GDB_FRAME && line.kind <= PM_BACKTRACE_PSTACK_FRAME) {
        reader->margin = line.margin;
        take_frame(reader, &line);
    } else {
        if (reader->margin > 0) {
            whole.start += MIN(reader->margin, pm_span_length(whole));
            pm_backtrace_line_parse(whole, &line);
        }
        take_other(reader, &line, whole);
    }
    reader->is_word_broken = is_word_broken;
}

static gboolean has_thread_like(const GArray *backtraces, guint index, const PmStack *stack)
{
    const Backtrace *backtrace =
        index < backtraces->len ? &g_array_index(backtraces, Backtrace, index) : NULL;
    for (guint i = 0; backtrace && backtrace->has_headers && i < backtrace->capture->samples->len;
         i++) {
        const PmStack *other = g_array_index(backtrace->capture->samples, PmSample, i).stack;
        if (other == stack || (stack->depth == 1 && other->depth > 0 &&
                               other->frames[0]->function == stack->frames[0]->function))
            return TRUE;
    }
    return FALSE;
}

/* Crash reports have `bt` beside `thread apply all bt`, and so one thread twice. */
static gboolean is_repeat(const GArray *backtraces, guint index)
{
    const Backtrace *backtrace = &g_array_index(backtraces, Backtrace, index);
    const PmStack *stack = g_array_index(backtrace->capture->samples, PmSample, 0).stack;
    return !backtrace->has_headers && (has_thread_like(backtraces, index - 1, stack) ||
                                       has_thread_like(backtraces, index + 1, stack));
}

static PmProfile *add_up(const Reader *reader, const PmQuery *query)
{
    PmProfile *profile = pm_query_create_profile(
        &(PmQuery){PM_TYPE_WALL, .with_sample_clusters = query->with_sample_clusters});
    for (guint i = 0; i < reader->backtraces->len; i++) {
        PmCapture *capture = g_array_index(reader->backtraces, Backtrace, i).capture;
        /* Backtraces have no times, but captures are put in clusters by theirs. */
        capture->time_us = i;
        if (!is_repeat(reader->backtraces, i))
            pm_profile_add_capture(profile, capture, query->grouping, reader->pool);
    }
    profile->first_us = profile->last_us = 0;
    return profile;
}

static PmOrigin *make_origin(const char *text)
{
    g_autoptr(json_t) labels = json_object();
    g_autofree char *start = g_strndup(text, ID_BYTES);
    GChecksum *fields = pm_id_begin();
    pm_id_add_text(fields, start);
    return pm_origin_create(pm_id_finish(fields), 0, "", labels);
}

static void backtrace_clear(void *backtrace)
{
    pm_capture_destroy(((Backtrace *)backtrace)->capture);
}

PmProfile *pm_backtrace_read(char *text, const PmQuery *query, PmPool *pool)
{
    pm_backtrace_remove_terminal_noise(text);
    g_autoptr(PmOrigin) origin = make_origin(text);
    g_autoptr(GHashTable) known = pm_backtrace_frames_create();
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) backtraces = g_array_new(FALSE, FALSE, sizeof(Backtrace));
    g_array_set_clear_func(backtraces, backtrace_clear);
    Reader reader = {pool,
                     origin,
                     known,
                     .width = find_width(text),
                     .thread.frames = frames,
                     .numbers = numbers,
                     .backtraces = backtraces};
    for (const char *cursor = text; *cursor;)
        take_line(&reader, next_line(&cursor));
    end_backtrace(&reader);
    return add_up(&reader, query);
}
