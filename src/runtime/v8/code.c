#include "runtime/v8/code.h"

#include "arch/v8_abi.h"
#include "runtime/v8/positions.h"

#include <string.h>

enum { CODE_ALIGNMENT = 32, SEARCH_BLOCK = 4096, MAX_CODE_SIZE = 4 << 20, MAX_CANDIDATES = 16 };
enum { MAX_INLINING_DEPTH = 64 };

/* In DeoptimizationData, counted from the inlining positions. An entry follows for each exit. */
enum { EXITS_START = 1, EAGER_COUNT, LAZY_COUNT, FIRST_ENTRY, ENTRY_SIZE = 3, PC_IN_ENTRY = 2 };

/* V8's InliningPosition. */
typedef struct {
    guint64 position; /* of the call */
    gint32 literal;   /* the callee's index among the literals; -1 for the outermost function */
    gint32 padding;
} EncodedInlining;

typedef struct {
    EncodedInlining encoded;
    const PmV8Function *function; /* NULL until it is needed */
} Inlining;

static int compare_addresses(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
    return (GPOINTER_TO_SIZE(a) > GPOINTER_TO_SIZE(b)) -
           (GPOINTER_TO_SIZE(a) < GPOINTER_TO_SIZE(b));
}

static void forget_tables(PmV8Code *code)
{
    g_clear_pointer(&code->table, g_array_unref);
    g_clear_pointer(&code->inlinings, g_array_unref);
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
    int kind = (int)(pm_v8_int(&code, layout->code.flags) & (guint16)layout->code.kind_mask);
    *header = (PmV8CodeHeader){
        .pointer = code.pointer,
        .start = start,
        .size = pm_v8_int(&code, layout->code.size),
        .kind = kind < layout->code.baseline_kind    ? PM_V8_CODE_OTHER
                : kind == layout->code.baseline_kind ? PM_V8_CODE_BASELINE
                                                     : PM_V8_CODE_OPTIMISED,
        .data = pm_v8_word(&code, layout->code.data),
        .table = pm_v8_word(&code, layout->code.positions),
    };
    if (header->kind != PM_V8_CODE_OPTIMISED)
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
    if (header->kind != PM_V8_CODE_OPTIMISED)
        return header->kind == PM_V8_CODE_BASELINE && function->data == header->pointer;
    return code->owner == function || header->shared == function->identity.pointer ||
           (heap->layout.type.shared_wrapper >= 0 &&
            pm_v8_read_word(heap, header->shared, PM_V8_WORD) == function->identity.pointer);
}

static GArray *read_inlinings(PmV8Heap *heap, const PmV8Code *code)
{
    PmV8Object data;
    if (!pm_v8_read(heap, code->header.data, &data))
        return NULL;
    g_autoptr(GBytes) bytes =
        pm_v8_read_bytes(heap, pm_v8_read_element(heap, &data, heap->layout.deopt.inlinings));
    if (!bytes)
        return NULL;
    GArray *inlinings = g_array_new(FALSE, FALSE, sizeof(Inlining));
    const EncodedInlining *all = g_bytes_get_data(bytes, NULL);
    for (gsize i = 0; i < g_bytes_get_size(bytes) / sizeof *all; i++)
        g_array_append_vals(inlinings, &(Inlining){all[i]}, 1);
    heap->cached_bytes += inlinings->len * sizeof(Inlining);
    return inlinings;
}

static gboolean read_tables(PmV8Heap *heap, PmV8Code *code, const PmV8Function *function)
{
    forget_tables(code);
    g_autoptr(GBytes) encoded = pm_v8_read_bytes(heap, code->header.table);
    PmV8Object array;
    if (!encoded)
        return FALSE;
    if (code->header.kind == PM_V8_CODE_OPTIMISED) {
        if ((code->inlinings = read_inlinings(heap, code)))
            code->table = pm_v8_table_of_positions(encoded);
    } else if (pm_v8_function_bytecode(heap, function, &array)) {
        g_autoptr(GBytes) bytecode = pm_v8_read_contents(heap, &array, heap->layout.bytecode.data);
        code->table = bytecode ? pm_v8_table_of_bytecodes(&heap->layout, encoded, bytecode) : NULL;
    }
    if (!code->table || !is_unchanged(heap, code))
        return FALSE;
    heap->cached_bytes += code->table->len * sizeof(PmV8Row);
    code->owner = function;
    return TRUE;
}

static const PmV8Function *find_inlined(PmV8Codes *codes, const PmV8Code *code, Inlining *inlining)
{
    PmV8Heap *heap = codes->functions->heap;
    PmV8Object data, literals;
    int index = inlining->encoded.literal;
    if (inlining->function || index == -1)
        return inlining->function ?: code->owner;
    if (!pm_v8_read(heap, code->header.data, &data) ||
        !pm_v8_read(heap, pm_v8_read_element(heap, &data, heap->layout.deopt.literals), &literals))
        return NULL;
    guint64 shared = pm_v8_read_element(heap, &literals, index);
    const PmV8Function *function =
        pm_v8_function_find(codes->functions, pm_v8_function_identify(heap, shared));
    if (pm_v8_read(heap, literals.pointer, &literals) &&
        pm_v8_read_element(heap, &literals, index) == shared && is_unchanged(heap, code))
        inlining->function = function;
    return inlining->function;
}

/*
 * The calls of the deoptimizer come last in the code, and have no positions. A frame that is to be
 * deoptimized has one of them for its return address, and TurboFan notes the true one. Returns the
 * offset to look up, or -1.
 */
static gint64 offset_before_exits(PmV8Heap *heap, const PmV8Code *code, gint64 pc, gboolean is_leaf)
{
    PmV8Object data;
    int base = heap->layout.deopt.inlinings;
    if (!pm_v8_read(heap, code->header.data, &data))
        return -1;
    gint64 exits = pm_v8_smi(pm_v8_read_element(heap, &data, base + EXITS_START));
    gint64 eager = pm_v8_smi(pm_v8_read_element(heap, &data, base + EAGER_COUNT));
    gint64 lazy = pm_v8_smi(pm_v8_read_element(heap, &data, base + LAZY_COUNT));
    if (pc < exits || eager + lazy == 0)
        return is_leaf ? pc : pc - 1;
    gint64 past_eager = pc - exits - eager * pm_v8_abi.eager_exit_size;
    gint64 exit = past_eager / pm_v8_abi.lazy_exit_size;
    if (past_eager < 0 || exit >= lazy)
        return -1;
    gint64 entry = base + FIRST_ENTRY + (eager + exit) * ENTRY_SIZE;
    gint64 original = pm_v8_smi(pm_v8_read_element(heap, &data, entry + PC_IN_ENTRY));
    return original > 0 && original < exits ? original - 1 : -1;
}

static gboolean describe_optimised(PmV8Codes *codes, PmV8Code *code, gint64 pc, gboolean is_leaf,
                                   GArray *positions)
{
    gint64 offset = offset_before_exits(codes->functions->heap, code, pc, is_leaf);
    const PmV8Row *row = offset >= 0 ? pm_v8_table_find(code->table, offset) : NULL;
    if (!row) {
        gboolean is_prologue = offset >= 0 && code->table->len > 0;
        if (!is_prologue && code->inlinings->len > 0)
            return FALSE;
        pm_v8_function_append(code->owner, is_prologue ? code->owner->start : -1, positions);
        return TRUE;
    }
    guint64 position = row->value;
    for (int depth = 0, number; (number = pm_v8_position_inlining(position)) >= 0; depth++) {
        if (depth == MAX_INLINING_DEPTH || (guint)number >= code->inlinings->len)
            return FALSE;
        Inlining *inlining = &g_array_index(code->inlinings, Inlining, number);
        const PmV8Function *function = find_inlined(codes, code, inlining);
        if (!function)
            return FALSE;
        pm_v8_function_append(function, pm_v8_position_offset(position), positions);
        position = inlining->encoded.position;
    }
    pm_v8_function_append(code->owner, pm_v8_position_offset(position), positions);
    return TRUE;
}

gboolean pm_v8_code_describe(PmV8Codes *codes, PmV8Code *code, PmV8Function *function, guint64 pc,
                             gboolean is_leaf, GArray *positions)
{
    PmV8Heap *heap = codes->functions->heap;
    gint64 offset = (gint64)(pc - code->header.start);
    if (code->owner != function && !read_tables(heap, code, function))
        return FALSE;
    if (code->header.kind == PM_V8_CODE_BASELINE) {
        const PmV8Row *row = pm_v8_table_find(code->table, is_leaf ? offset : offset - 1);
        int in_source = row ? pm_v8_function_source_offset(heap, function, (gint64)row->value)
                        : code->table->len > 0 ? function->start
                                               : -1;
        pm_v8_function_append(function, in_source, positions);
        return TRUE;
    }
    guint before = positions->len;
    if (describe_optimised(codes, code, offset, is_leaf, positions))
        return TRUE;
    g_array_set_size(positions, before);
    return FALSE;
}
