#include "runtime/v8/code.h"

#include "runtime/v8/maglev.h"
#include "runtime/v8/positions.h"

#include <string.h>

enum { CODE_ALIGNMENT = 32, SEARCH_BLOCK = 4096, MAX_CODE_SIZE = 4 << 20, MAX_CANDIDATES = 16 };
enum { MAX_INLINING_DEPTH = 64 };

/* V8's InliningPosition. */
typedef struct {
    guint64 position; /* of the call */
    gint32 literal;   /* the callee's index among the literals; -1 for the outermost function */
    gint32 padding;
} Inlining;

/* A place in optimised code is a GArray of these, innermost first. */
typedef struct {
    PmV8Function *function;
    int source_offset;
} Call;

static int compare_addresses(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return (GPOINTER_TO_SIZE(a) > GPOINTER_TO_SIZE(b)) -
           (GPOINTER_TO_SIZE(a) < GPOINTER_TO_SIZE(b));
}

static void forget_tables(PmV8Code *code)
{
    g_clear_pointer(&code->table, g_array_unref);
    g_clear_pointer(&code->inlinings, g_bytes_unref);
    g_clear_pointer(&code->places, g_hash_table_unref);
    code->owner = NULL;
}

static void code_destroy(void *code)
{
    forget_tables(code);
    g_free(code);
}

void pm_v8_codes_init(PmV8Codes *codes, PmV8Functions *functions)
{
    *codes = (PmV8Codes){functions, g_tree_new_full(compare_addresses, NULL, NULL, code_destroy)};
}

void pm_v8_codes_deinit(PmV8Codes *codes)
{
    g_tree_unref(codes->by_start);
}

/* An InstructionStream precedes the instructions, and it and their Code point to each other. */
static gboolean read_header(PmV8Heap *heap, guint64 start, PmV8CodeHeader *header)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8Object stream, code, data;
    if (!pm_v8_read_typed(heap, start - (guint64)layout->stream_header + 1, layout->type.stream,
                          &stream) ||
        !pm_v8_read_typed(heap, pm_v8_word(&stream, PM_V8_WORD), layout->type.code, &code) ||
        pm_v8_word(&code, layout->code.start) != start)
        return FALSE;
    /* V8 numbers the tiers in their order, and after all other kinds. */
    int tier = (int)(pm_v8_int(&code, layout->code.flags) & (guint16)layout->code.kind_mask) -
               layout->code.baseline_kind;
    *header = (PmV8CodeHeader){
        .pointer = code.pointer,
        .start = start,
        .size = pm_v8_int(&code, layout->code.size),
        .kind = (guint64)CLAMP(PM_V8_CODE_BASELINE + tier, PM_V8_CODE_OTHER, PM_V8_CODE_TURBOFAN),
        .data = pm_v8_word(&code, layout->code.data),
        .table = pm_v8_word(&code, layout->code.positions),
    };
    if (header->kind < PM_V8_CODE_MAGLEV)
        return TRUE;
    if (!pm_v8_read(heap, header->data, &data))
        return FALSE;
    header->shared = pm_v8_read_element(heap, &data, layout->deopt.shared);
    header->id = pm_v8_read_element(heap, &data, layout->deopt.id);
    return TRUE;
}

static gboolean is_unchanged(PmV8Heap *heap, const PmV8Code *code)
{
    PmV8CodeHeader now;
    return read_header(heap, code->header.start, &now) &&
           memcmp(&now, &code->header, sizeof now) == 0;
}

/* Finds the nearest header at or below `address`. Instructions rarely look like its two pointers.
 */
static gboolean search(PmV8Heap *heap, const PmMapping *mapping, guint64 address,
                       PmV8CodeHeader *header)
{
    guint64 words[SEARCH_BLOCK / PM_V8_WORD];
    guint64 size = (guint64)heap->layout.stream_header;
    guint64 at = address - address % CODE_ALIGNMENT - size, block = 0;
    if (size % (2 * sizeof *words) != 0)
        return FALSE;
    for (int candidates = 0; at >= mapping->start && at < address && address - at < MAX_CODE_SIZE &&
                             candidates < MAX_CANDIDATES;
         at -= CODE_ALIGNMENT) {
        if (block == 0 || at < block) {
            block = at - at % SEARCH_BLOCK;
            if (!pm_memory_read(heap->memory, block, words, sizeof words))
                return FALSE;
        }
        const guint64 *first = &words[(at - block) / PM_V8_WORD];
        if (!pm_v8_is_pointer(first[0]) || !pm_v8_is_pointer(first[1]))
            continue;
        candidates++;
        if (read_header(heap, at + size, header))
            return TRUE;
    }
    return FALSE;
}

static PmV8Code *last_at_or_before(GTree *tree, guint64 address)
{
    GTreeNode *after = g_tree_upper_bound(tree, GSIZE_TO_POINTER(address));
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(tree);
    return node ? g_tree_node_value(node) : NULL;
}

PmV8Code *pm_v8_code_find(PmV8Codes *codes, const PmMapping *mapping, guint64 address)
{
    PmV8Heap *heap = codes->functions->heap;
    PmV8Code *code = last_at_or_before(codes->by_start, address);
    if (code && address - code->header.start < code->header.size &&
        (code->checked_in == codes->round || is_unchanged(heap, code))) {
        code->checked_in = codes->round;
        return code;
    }
    PmV8CodeHeader header;
    if (!search(heap, mapping, address, &header) || address - header.start >= header.size)
        return NULL;
    while ((code = last_at_or_before(codes->by_start, header.start + header.size - 1)) &&
           code->header.start >= header.start)
        g_tree_remove(codes->by_start, GSIZE_TO_POINTER(code->header.start));
    code = g_new(PmV8Code, 1);
    *code = (PmV8Code){header, codes->round};
    g_tree_insert(codes->by_start, GSIZE_TO_POINTER(header.start), code);
    heap->cached_bytes += 2 * sizeof *code;
    return code;
}

gboolean pm_v8_code_is_of(const PmV8Heap *heap, const PmV8Code *code, const PmV8Function *function)
{
    const PmV8CodeHeader *header = &code->header;
    if (header->kind < PM_V8_CODE_MAGLEV)
        return header->kind == PM_V8_CODE_BASELINE && function->data == header->pointer;
    return code->owner == function || header->shared == function->identity.pointer ||
           (heap->layout.type.shared_wrapper >= 0 &&
            pm_v8_read_word(heap, header->shared, PM_V8_WORD) == function->identity.pointer);
}

static GArray *read_table(PmV8Heap *heap, const PmV8CodeHeader *header,
                          const PmV8Function *function)
{
    if (header->kind == PM_V8_CODE_MAGLEV)
        return pm_v8_maglev_read_safepoints(heap, header->start + header->size);
    g_autoptr(GBytes) encoded = pm_v8_read_bytes(heap, header->table);
    if (encoded && header->kind == PM_V8_CODE_TURBOFAN)
        return pm_v8_table_of_positions(encoded);
    PmV8Object array;
    g_autoptr(GBytes) bytecode = encoded && pm_v8_function_bytecode(heap, function, &array)
                                     ? pm_v8_read_contents(heap, &array, heap->layout.bytecode.data)
                                     : NULL;
    return bytecode ? pm_v8_table_of_bytecodes(&heap->layout, encoded, bytecode) : NULL;
}

static gboolean read_tables(PmV8Heap *heap, PmV8Code *code, PmV8Function *function)
{
    PmV8Object data;
    forget_tables(code);
    if (code->header.kind != PM_V8_CODE_BASELINE) {
        if (!pm_v8_read(heap, code->header.data, &data))
            return FALSE;
        code->inlinings =
            pm_v8_read_bytes(heap, pm_v8_read_element(heap, &data, heap->layout.deopt.inlinings));
        if (!code->inlinings)
            return FALSE;
        heap->cached_bytes += g_bytes_get_size(code->inlinings);
        code->places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    }
    if (!(code->table = read_table(heap, &code->header, function)) || !is_unchanged(heap, code))
        return FALSE;
    heap->cached_bytes += code->table->len * sizeof(PmV8Row);
    code->owner = function;
    return TRUE;
}

static PmV8Function *find_literal(PmV8Codes *codes, const PmV8Deopt *deopt, int index)
{
    guint64 shared = pm_v8_deopt_literal(deopt, index);
    PmV8Function *function =
        pm_v8_function_find(codes->functions, pm_v8_function_identify(deopt->heap, shared, FALSE));
    return pm_v8_deopt_literal(deopt, index) == shared ? function : NULL;
}

/* For a place of which nothing is known. That will do only if nothing is inlined. */
static gboolean find_no_calls(const PmV8Code *code, GArray *calls)
{
    g_array_append_vals(calls, &(Call){code->owner, -1}, 1);
    return g_bytes_get_size(code->inlinings) == 0;
}

static gboolean find_turbofan_calls(PmV8Codes *codes, const PmV8Code *code, const PmV8Deopt *deopt,
                                    gint64 offset, gboolean is_leaf, GArray *calls)
{
    /* The exits have no positions of their own. */
    if (offset >= deopt->exits_start) {
        offset = pm_v8_deopt_return_offset(deopt, pm_v8_deopt_exit_at(deopt, offset));
        is_leaf = FALSE;
    }
    if (offset < 0 || code->table->len == 0)
        return find_no_calls(code, calls);
    const PmV8Row *row = pm_v8_table_find(code->table, offset - !is_leaf);
    const Inlining *inlinings = g_bytes_get_data(code->inlinings, NULL);
    guint64 position = row ? row->value : 0;
    for (int number; (number = pm_v8_position_inlining(position)) >= 0;
         position = inlinings[number].position) {
        if (calls->len == MAX_INLINING_DEPTH ||
            (guint)number >= g_bytes_get_size(code->inlinings) / sizeof *inlinings)
            return FALSE;
        int literal = inlinings[number].literal;
        Call call = {literal == -1 ? code->owner : find_literal(codes, deopt, literal),
                     pm_v8_position_offset(position)};
        if (!call.function)
            return FALSE;
        g_array_append_val(calls, call);
    }
    g_array_append_vals(
        calls, &(Call){code->owner, row ? pm_v8_position_offset(position) : code->owner->start}, 1);
    return TRUE;
}

static gboolean find_maglev_calls(PmV8Codes *codes, const PmV8Code *code, const PmV8Deopt *deopt,
                                  gint64 offset, gboolean is_leaf, GArray *calls)
{
    gint64 exit = pm_v8_maglev_find_exit(deopt, code->table, code->header.start, offset, is_leaf);
    g_autoptr(GArray) frames = pm_v8_deopt_frames(deopt, exit);
    if (!frames || frames->len > MAX_INLINING_DEPTH)
        return find_no_calls(code, calls) || exit == PM_V8_RETURNS;
    for (guint i = frames->len; i-- > 0;) {
        const PmV8DeoptFrame *frame = &g_array_index(frames, PmV8DeoptFrame, i);
        Call call = {find_literal(codes, deopt, frame->literal)};
        if (!call.function ||
            (i == 0 && call.function->identity.serial != code->owner->identity.serial))
            return FALSE;
        call.source_offset =
            pm_v8_function_source_offset(deopt->heap, call.function, frame->bytecode_offset);
        g_array_append_val(calls, call);
    }
    return TRUE;
}

static const GArray *find_place(PmV8Codes *codes, PmV8Code *code, gint64 offset, PmV8PcKind kind)
{
    enum { PLACE_OVERHEAD = 96 };
    PmV8Heap *heap = codes->functions->heap;
    void *key = GSIZE_TO_POINTER(offset << 2 | kind);
    const GArray *known = g_hash_table_lookup(code->places, key);
    PmV8Deopt deopt;
    if (known || !pm_v8_deopt_read(heap, code->header.data, &deopt))
        return known;
    /* The call in an exit leaves the address of the next exit. */
    offset -= kind == PM_V8_PC_RETURN_UNCHANGED && offset > deopt.exits_start;
    gboolean is_leaf = kind == PM_V8_PC_NEXT;
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(Call));
    gboolean is_found = code->header.kind == PM_V8_CODE_MAGLEV
                            ? find_maglev_calls(codes, code, &deopt, offset, is_leaf, calls)
                            : find_turbofan_calls(codes, code, &deopt, offset, is_leaf, calls);
    if (!is_found || !is_unchanged(heap, code))
        return NULL;
    heap->cached_bytes += calls->len * sizeof(Call) + PLACE_OVERHEAD;
    g_hash_table_insert(code->places, key, calls);
    return g_steal_pointer(&calls);
}

gboolean pm_v8_code_describe(PmV8Codes *codes, PmV8Code *code, PmV8Function *function, guint64 pc,
                             PmV8PcKind kind, GArray *positions)
{
    PmV8Heap *heap = codes->functions->heap;
    gint64 offset = (gint64)(pc - code->header.start);
    if (code->owner != function && !read_tables(heap, code, function))
        return FALSE;
    if (code->header.kind == PM_V8_CODE_BASELINE) {
        const PmV8Row *row = pm_v8_table_find(code->table, offset - (kind != PM_V8_PC_NEXT));
        int in_source = row ? pm_v8_function_source_offset(heap, function, (gint64)row->value)
                        : code->table->len > 0 ? function->start
                                               : -1;
        pm_v8_function_append(function, in_source, positions);
        return TRUE;
    }
    const GArray *calls = find_place(codes, code, offset, kind);
    for (guint i = 0; calls && i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        pm_v8_function_append(call->function, call->source_offset, positions);
    }
    return calls != NULL;
}
