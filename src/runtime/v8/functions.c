#include "runtime/v8/functions.h"

#include "runtime/v8/positions.h"
#include "symbols/v8_names.h"

#include <string.h>

#define SCRIPTLESS (G_GUINT64_CONSTANT(1) << 63)

/* Of ScopeInfo. With that many locals, one table stands for their names. */
enum { HAS_VARIABLE = 3 << 12, HAS_INFERRED_NAME = 1 << 14, MANY_LOCALS = 75 };

enum { TOP_LEVEL = 0, WASM_SCRIPT = 3, ENTRY_OVERHEAD = 64 };

/* What is read to identify a function. */
typedef struct {
    PmV8Identity identity;
    PmV8Object shared, script;
} Sighting;

static guint hash_identity(const void *key)
{
    const PmV8Identity *identity = key;
    return (guint)(identity->pointer / PM_V8_WORD ^ identity->serial ^ identity->serial >> 32);
}

static gboolean is_same_identity(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(PmV8Identity)) == 0;
}

static void function_destroy(void *data)
{
    PmV8Function *function = data;
    g_clear_pointer(&function->positions, g_array_unref);
    g_free(function->name);
    g_free(function);
}

void pm_v8_functions_init(PmV8Functions *functions, PmV8Heap *heap)
{
    *functions = (PmV8Functions){
        heap, g_hash_table_new_full(hash_identity, is_same_identity, NULL, function_destroy),
        g_hash_table_new_full(hash_identity, is_same_identity, g_free,
                              (GDestroyNotify)pm_v8_script_destroy)};
}

void pm_v8_functions_deinit(PmV8Functions *functions)
{
    g_hash_table_unref(functions->functions);
    g_hash_table_unref(functions->scripts);
}

static guint32 number_in_script(const PmV8Layout *layout, const PmV8Object *shared)
{
    return pm_v8_int(shared, layout->shared.flags + (int)sizeof(guint32));
}

static gboolean look(PmV8Heap *heap, guint64 pointer, Sighting *seen)
{
    const PmV8Layout *layout = &heap->layout;
    PmV8Object *shared = &seen->shared, *script = &seen->script;
    seen->identity = (PmV8Identity){pointer};
    if (pm_v8_read_typed(heap, pointer, layout->type.shared_wrapper, shared) &&
        !pm_v8_read(heap, pm_v8_word(shared, PM_V8_WORD), shared))
        return FALSE;
    if (shared->type < 0 || shared->type != layout->type.shared ||
        !pm_v8_read(heap, pm_v8_word(shared, layout->shared.script), script))
        return FALSE;
    if (script->type == layout->type.debug_info &&
        !pm_v8_read(heap, pm_v8_word(script, layout->debug_info_script), script))
        return FALSE;
    guint64 id = (guint32)pm_v8_smi(pm_v8_word(script, layout->script.id));
    seen->identity = (PmV8Identity){
        shared->pointer, script->type == layout->type.script
                             ? ((id + 1) << 32 | number_in_script(layout, shared)) & ~SCRIPTLESS
                             : pm_v8_word(shared, layout->shared.name_or_scope) | SCRIPTLESS};
    return TRUE;
}

PmV8Identity pm_v8_function_identify(PmV8Heap *heap, guint64 pointer, gboolean is_alive)
{
    Sighting seen;
    if (look(heap, pointer, &seen) && seen.script.type == heap->layout.type.script)
        pm_v8_script_note(heap, &seen.script, is_alive);
    return seen.identity;
}

static gboolean is_there(PmV8Heap *heap, PmV8Identity identity, Sighting *seen)
{
    return look(heap, identity.pointer, seen) && seen->identity.serial == identity.serial;
}

static const PmV8Script *find_script(PmV8Functions *functions, const PmV8Object *object)
{
    PmV8Identity key = {object->pointer, pm_v8_word(object, functions->heap->layout.script.id)};
    PmV8Script *script = g_hash_table_lookup(functions->scripts, &key);
    if (!script && (script = pm_v8_script_read(functions->heap, object)))
        g_hash_table_insert(functions->scripts, g_memdup2(&key, sizeof key), script);
    return script;
}

/* The function's own name, or else the one that V8 inferred from what it was assigned to. */
static char *read_scope(PmV8Heap *heap, const PmV8Object *scope, int *start)
{
    const PmV8Layout *layout = &heap->layout;
    guint32 flags = pm_v8_int(scope, layout->scope.flags);
    gint64 locals = pm_v8_smi(pm_v8_word(scope, (1 + layout->scope.locals_index) * PM_V8_WORD));
    gint64 name_at =
        (1 + layout->scope.variables_index + (locals < MANY_LOCALS ? locals : 1) + locals) *
        PM_V8_WORD;
    gint64 inferred_at = name_at + (flags & HAS_VARIABLE ? 2 * PM_V8_WORD : 0);
    gint64 start_at = layout->scope.start >= 0
                          ? layout->scope.start
                          : inferred_at + (flags & HAS_INFERRED_NAME ? PM_V8_WORD : 0);
    *start = pm_v8_smi(pm_v8_read_word(heap, scope->pointer, start_at));
    char *name = pm_v8_read_name(
        heap, flags & HAS_VARIABLE ? pm_v8_read_word(heap, scope->pointer, name_at) : 0);
    if (!name || *name || !(flags & HAS_INFERRED_NAME))
        return name;
    g_free(name);
    return pm_v8_read_name(heap, pm_v8_read_word(heap, scope->pointer, inferred_at));
}

static gboolean describe(PmV8Functions *functions, const Sighting *seen, PmV8Function *function)
{
    PmV8Heap *heap = functions->heap;
    const PmV8Layout *layout = &heap->layout;
    guint64 name_or_scope = pm_v8_word(&seen->shared, layout->shared.name_or_scope);
    if (seen->script.type != layout->type.script ||
        pm_v8_smi(pm_v8_word(&seen->script, layout->script.type)) == WASM_SCRIPT)
        return (function->name = pm_v8_read_name(heap, name_or_scope)) != NULL;
    PmV8Object scope;
    if (!(function->script = find_script(functions, &seen->script)) ||
        !pm_v8_read_typed(heap, name_or_scope, layout->type.scope, &scope))
        return FALSE;
    if (number_in_script(layout, &seen->shared) != TOP_LEVEL &&
        !(function->name = read_scope(heap, &scope, &function->start)))
        return FALSE;
    if (!function->name || !*function->name) {
        int column, line = pm_v8_script_line(function->script, function->start, &column);
        g_free(function->name);
        function->name = pm_v8_name_anonymous(function->script->name, line, column);
    }
    return TRUE;
}

/* It is described twice, since a name may be moved, and its place reused, between two reads. */
static PmV8Function *read_function(PmV8Functions *functions, PmV8Identity identity, Sighting *seen)
{
    PmV8Function first = {identity}, second = {identity};
    gboolean is_sure = describe(functions, seen, &first) &&
                       is_there(functions->heap, identity, seen) &&
                       describe(functions, seen, &second) && g_str_equal(first.name, second.name) &&
                       first.start == second.start;
    g_free(second.name);
    if (!is_sure) {
        g_free(first.name);
        return NULL;
    }
    functions->heap->cached_bytes += sizeof first + strlen(first.name) + ENTRY_OVERHEAD;
    return g_memdup2(&first, sizeof first);
}

PmV8Function *pm_v8_function_find(PmV8Functions *functions, PmV8Identity identity)
{
    Sighting seen;
    if (!is_there(functions->heap, identity, &seen))
        return NULL;
    PmV8Function *function = g_hash_table_lookup(functions->functions, &identity);
    if (!function && (function = read_function(functions, identity, &seen)))
        g_hash_table_insert(functions->functions, &function->identity, function);
    if (function)
        function->data = pm_v8_word(&seen.shared, functions->heap->layout.shared.data);
    return function;
}

gboolean pm_v8_function_bytecode(PmV8Heap *heap, const PmV8Function *function, PmV8Object *bytecode)
{
    const PmV8Layout *layout = &heap->layout;
    if (pm_v8_read_typed(heap, function->data, layout->type.code, bytecode))
        pm_v8_read(heap, pm_v8_word(bytecode, layout->code.data), bytecode);
    if (bytecode->type == layout->type.interpreter_data)
        pm_v8_read(heap, pm_v8_word(bytecode, PM_V8_WORD), bytecode);
    return bytecode->type >= 0 && bytecode->type == layout->type.bytecode;
}

/* V8 may make the table later, so its absence is not remembered. */
static GArray *read_positions(PmV8Heap *heap, const PmV8Function *function)
{
    int field = heap->layout.bytecode.positions;
    PmV8Object bytecode;
    Sighting seen;
    if (!pm_v8_function_bytecode(heap, function, &bytecode))
        return NULL;
    g_autoptr(GBytes) encoded = pm_v8_read_bytes(heap, pm_v8_word(&bytecode, field));
    if (!encoded || g_bytes_get_size(encoded) == 0 ||
        pm_v8_read_word(heap, bytecode.pointer, field) != pm_v8_word(&bytecode, field) ||
        !is_there(heap, function->identity, &seen) ||
        pm_v8_word(&seen.shared, heap->layout.shared.data) != function->data)
        return NULL;
    GArray *table = pm_v8_table_of_positions(encoded);
    heap->cached_bytes += table->len * sizeof(PmV8Row);
    return table;
}

int pm_v8_function_source_offset(PmV8Heap *heap, PmV8Function *function, gint64 bytecode_offset)
{
    if (!function->positions && !(function->positions = read_positions(heap, function)))
        return -1;
    const PmV8Row *row = pm_v8_table_find(function->positions, bytecode_offset);
    return row ? pm_v8_position_offset(row->value) : function->start;
}

void pm_v8_function_append(const PmV8Function *function, int source_offset, GArray *positions)
{
    const PmV8Script *script = function->script;
    PmPosition position = {g_strdup(*function->name ? function->name : "[builtin]"),
                           script ? g_strdup(script->file) : NULL,
                           script ? pm_v8_script_line(script, source_offset, NULL) : 0};
    g_array_append_val(positions, position);
}
