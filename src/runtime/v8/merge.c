#include "runtime/v8/merge.h"

#include "arch/v8_abi.h"
#include "runtime/v8/glue.h"
#include "runtime/v8/step.h"

typedef struct {
    PmV8Merger *merger;
    PmV8Heap *heap;
    PmSpace *space;
    const PmThread *thread;
    const PmV8Staged *staged;
    gsize staged_count;
    GHashTable *functions; /* by closure; NULL for one that is not confirmed */
} Pass;

/* What becomes of the native site. */
typedef enum {
    SITE_FOREIGN,  /* it is not in V8's builtins or generated code */
    SITE_KEPT,     /* its symbol or the perf map names it */
    SITE_FOLDED,   /* it is shown only with --native */
    SITE_REPLACED, /* the positions say all */
} Outcome;

static void append_label(const Pass *pass, const char *label)
{
    g_array_append_vals(pass->merger->positions, &(PmPosition){g_strdup(label)}, 1);
}

/* 0 if there is no frame, or it does not reach that far yet. */
static guint64 read_slot(const Pass *pass, const PmSite *site, int offset)
{
    guint64 address = (site->detail & ~(guint64)PM_V8_SITE_FLAGS) + (guint64)offset, word;
    return !(site->detail & PM_V8_FRAMELESS) && address >= site->sp &&
                   pm_memory_read(&pass->thread->stack_memory, address, &word, sizeof word)
               ? word
               : 0;
}

static PmV8Function *confirm(const Pass *pass, guint64 closure)
{
    void *function = NULL;
    if (g_hash_table_lookup_extended(pass->functions, GSIZE_TO_POINTER(closure), NULL, &function))
        return function;
    for (gsize i = 0; i < pass->staged_count; i++) {
        if (pass->staged[i].closure != closure)
            continue;
        function = pm_v8_function_find(pass->merger->codes->functions, pass->staged[i].identity);
        pm_v8_staging_report(pass->merger->staging, pass->staged[i].identity, function != NULL);
        break;
    }
    g_hash_table_insert(pass->functions, GSIZE_TO_POINTER(closure), function);
    return function;
}

/* A bytecode handler has the offset in a register, and saves it in the frame only for a call. */
static guint64 offset_in_register(const Pass *pass, const PmSite *site, guint64 bytecode)
{
    enum { HANDLER_FRAME = 2 * PM_V8_WORD };
    const PmRegisters *registers = &pass->thread->registers;
    if (site->sp - registers->value[pm_arch.sp] > HANDLER_FRAME ||
        !pm_register_known(registers, (guint)pm_v8_abi.bytecode) ||
        registers->value[pm_v8_abi.bytecode] != bytecode)
        return 0;
    return registers->value[pm_v8_abi.bytecode_offset];
}

/* The frame may also be of compiled code, while a builtin builds it or takes it down. */
static void append_interpreted(const Pass *pass, const PmSite *site, PmV8Function *function)
{
    const PmV8Layout *layout = &pass->heap->layout;
    guint64 pointer = read_slot(pass, site, layout->frame.bytecode);
    guint64 saved = read_slot(pass, site, layout->frame.bytecode_offset);
    PmV8Object bytecode;
    int in_source = -1;
    if (pointer != 0 && !pm_v8_read_typed(pass->heap, pointer, layout->type.bytecode, &bytecode)) {
        append_label(pass, PM_UNCONFIRMED); /* it is optimised, and its own address was not found */
    } else if (pointer != 0 && saved != 0 && (guint32)saved == 0) {
        /* Both count from the tagged pointer. */
        gint64 header = layout->bytecode.data - 1;
        guint64 current = offset_in_register(pass, site, pointer) - (guint64)header;
        guint length = (guint)pm_v8_smi(pm_v8_word(&bytecode, layout->array_length));
        in_source = pm_v8_function_source_offset(
            pass->heap, function, current < length ? (gint64)current : pm_v8_smi(saved) - header);
    }
    pm_v8_function_append(function, in_source, pass->merger->positions);
}

static Outcome describe_builtin(const Pass *pass, const PmSite *site)
{
    const PmV8Layout *layout = &pass->heap->layout;
    guint64 closure = read_slot(pass, site, layout->frame.function);
    if (!pm_v8_is_pointer(read_slot(pass, site, layout->frame.marker)) || closure == 0)
        return SITE_FOLDED;
    PmV8Function *function = confirm(pass, closure);
    if (!function)
        append_label(pass, PM_UNCONFIRMED);
    else if (function->script)
        append_interpreted(pass, site, function);
    else if (pm_space_function_start(pass->space, site->address) != 0)
        return SITE_KEPT;
    else
        pm_v8_function_append(function, -1, pass->merger->positions);
    return SITE_FOLDED;
}

/* Without a frame, the closure is still in its register, or was in the frame just taken down. */
static PmV8Function *find_frameless(const Pass *pass, const PmV8Code *code)
{
    for (gsize i = 0; i < pass->staged_count; i++) {
        /* The register's is the last, and the red zone's are the first. */
        gsize index = (i + pass->staged_count - 1) % pass->staged_count;
        PmV8Function *function = confirm(pass, pass->staged[index].closure);
        if (function && pm_v8_code_is_of(pass->heap, code, function))
            return function;
    }
    return NULL;
}

static void append_compiled(const Pass *pass, const PmSite *site, PmV8Code *code, guint64 closure)
{
    PmV8PcKind kind = site->detail & PM_V8_INTERRUPTED       ? PM_V8_PC_NEXT
                      : site->detail & PM_V8_CALLS_FRAMELESS ? PM_V8_PC_RETURN_UNCHANGED
                                                             : PM_V8_PC_RETURN;
    guint64 pc = site->address + (kind != PM_V8_PC_NEXT);
    PmV8Function *function = closure != 0 ? confirm(pass, closure)
                             : code       ? find_frameless(pass, code)
                                          : NULL;
    if (function && code && code->header.kind == PM_V8_CODE_OTHER) {
        append_interpreted(pass, site, function);
        return;
    }
    if (function && code && pm_v8_code_is_of(pass->heap, code, function) &&
        pm_v8_code_describe(pass->merger->codes, code, function, pc, kind, pass->merger->positions))
        return;
    /* It stands for the function, or else for whatever may be inlined in it. */
    append_label(pass, PM_UNCONFIRMED);
    if (function)
        pm_v8_function_append(function, -1, pass->merger->positions);
}

/* A frame that is not JavaScript's has its type where that has a context. */
static gboolean has_type(const Pass *pass, const PmSite *site, int type)
{
    return site && read_slot(pass, site, pass->heap->layout.frame.marker) == (guint64)type * 2;
}

static Outcome describe_generated(const Pass *pass, const PmSite *site, const PmSite *caller,
                                  const PmMapping *mapping)
{
    const PmV8Layout *layout = &pass->heap->layout;
    guint64 marker = read_slot(pass, site, layout->frame.marker);
    if (has_type(pass, site, layout->frame.wasm_type) ||
        (marker == 0 && has_type(pass, caller, layout->frame.wasm_type)))
        return SITE_KEPT;
    if (has_type(pass, site, layout->frame.regexp_type)) {
        append_label(pass, "[regexp]");
        return SITE_REPLACED;
    }
    if (marker != 0 && !pm_v8_is_pointer(marker))
        return SITE_REPLACED;
    PmV8Code *code = pm_v8_code_find(pass->merger->codes, mapping, site->address);
    guint64 closure = read_slot(pass, site, layout->frame.function);
    if (closure != 0 || !code || code->header.kind != PM_V8_CODE_OTHER)
        append_compiled(pass, site, code, closure);
    return SITE_REPLACED;
}

/* Appends the positions of a site. One in a copy of the builtins is moved to the original. */
static Outcome describe(const Pass *pass, PmSite *site, const PmSite *caller)
{
    const PmModule *module = pm_space_module(pass->space, site->address);
    guint64 builtin = pm_v8_builtins_locate(pass->merger->builtins, site->address);
    if (site->is_signal_frame || !module ||
        (builtin == 0 && (module->binary || pm_mapping_has_named_file(&module->mapping))))
        return SITE_FOREIGN;
    site->address = builtin ?: site->address;
    if (site->detail == 0) { /* GDB found it, or the walk ended here */
        append_label(pass, PM_UNCONFIRMED);
        return builtin != 0 ? SITE_FOLDED : SITE_REPLACED;
    }
    return builtin != 0 ? describe_builtin(pass, site)
                        : describe_generated(pass, site, caller, &module->mapping);
}

/* Folds V8's C++ from `first` on, in one direction, for as long as there is nothing else. */
static void fold_glue(const Pass *pass, const GArray *sites, Outcome *outcomes, guint first, int by)
{
    for (guint i = first; i < sites->len && outcomes[i] == SITE_FOREIGN; i += (guint)by) {
        PmV8Glue glue = pm_v8_glue_classify(pass->space, pass->merger->glue,
                                            g_array_index(sites, PmSite, i).address);
        if (glue == PM_V8_GLUE_NONE)
            break;
        outcomes[i] = glue == PM_V8_GLUE_FOLDED ? SITE_FOLDED : SITE_KEPT;
    }
}

void pm_v8_merge(PmV8Merger *merger, PmMerge *merge)
{
    const PmThread *thread = merge->thread;
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    Pass pass = {merger,
                 merger->codes->functions->heap,
                 merger->builtins->space,
                 thread,
                 (const PmV8Staged *)thread->staged,
                 thread->staged ? thread->staged_size / sizeof(PmV8Staged) : 0,
                 functions};
    merger->codes->round++;
    g_array_set_size(merger->positions, 0);

    g_autoptr(GArray) sites = g_array_copy(merge->sites);
    PmSite *all = (PmSite *)sites->data;
    g_autofree Outcome *outcomes = g_new(Outcome, sites->len);
    g_autofree guint *ends = g_new0(guint, sites->len + 1);
    for (guint i = 0; i < sites->len; i++) {
        outcomes[i] = describe(&pass, &all[i], i + 1 < sites->len ? &all[i + 1] : NULL);
        ends[i + 1] = merger->positions->len;
    }
    for (guint i = 0; i < sites->len && !merge->keeps_native; i++) {
        if (all[i].detail == 0)
            continue;
        fold_glue(&pass, sites, outcomes, i - 1, -1);
        fold_glue(&pass, sites, outcomes, i + 1, 1);
    }
    g_array_set_size(merge->sites, 0);
    for (guint i = 0; i < sites->len; i++) {
        if (outcomes[i] != SITE_REPLACED && (outcomes[i] != SITE_FOLDED || merge->keeps_native))
            g_array_append_val(merge->sites, all[i]);
        PmSite merged = {ends[i], .sp = all[i].sp, .is_merged = TRUE,
                         .detail = ends[i + 1] - ends[i]};
        if (merged.detail > 0)
            g_array_append_val(merge->sites, merged);
    }
}
