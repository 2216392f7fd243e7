#include "unwind/link_register.h"

#include "unwind/code.h"

enum { MAX_FUNCTIONS = 16, MAX_FUNCTION_BYTES = 256 << 10 };

typedef struct {
    PmSpace *space;
    PmLeafCalls *direct, indirect;
    guint64 functions[MAX_FUNCTIONS];
    guint function_count;
    GHashTable *misses; /* targets that lead elsewhere */
} Search;

static void add_call(PmLeafCalls *calls, guint64 address)
{
    if (calls->count < PM_MAX_LEAF_CALLS)
        calls->returns[calls->count++] = address;
}

static void add_function(Search *search, guint64 address)
{
    guint64 start = pm_space_function_start(search->space, address) ?: address;
    for (guint i = 0; i < search->function_count; i++)
        if (search->functions[i] == start)
            return;
    if (start != 0 && search->function_count < MAX_FUNCTIONS)
        search->functions[search->function_count++] = start;
}

static gboolean leads_to_leaf(Search *search, const PmInstruction *call)
{
    if (g_hash_table_contains(search->misses, GSIZE_TO_POINTER(call->target)))
        return FALSE;
    PmShapes path;
    pm_shapes_from_entry(pm_space_code(search->space), pm_code_callee(search->space, call),
                         search->direct->leaf, &path);
    if (path.count == 0)
        g_hash_table_add(search->misses, GSIZE_TO_POINTER(call->target));
    return path.count > 0;
}

/*
 * It is read from end to end, since the cases of a switch are reached through a table. One that has
 * neither a symbol nor a table, as in musl, ends where no branch leads further.
 */
static void read_function(Search *search, guint64 start)
{
    guint64 known_start = pm_space_function_start(search->space, start), furthest = start;
    PmInstruction next;
    for (guint64 at = start;
         at - start < MAX_FUNCTION_BYTES && pm_arch_decode(pm_space_code(search->space), at, &next);
         at += next.size) {
        if (next.operation < PM_OP_CALL)
            continue;
        if (pm_space_function_start(search->space, at) != known_start)
            return;
        if (next.operation == PM_OP_CALL && next.target == 0)
            add_call(&search->indirect, at + next.size);
        else if (next.operation == PM_OP_CALL && leads_to_leaf(search, &next))
            add_call(search->direct, at + next.size);
        else if (next.operation == PM_OP_BRANCH && known_start == 0)
            furthest = MAX(furthest, next.target);
        else if (next.operation != PM_OP_CALL && next.target != 0)
            add_function(search, pm_code_callee(search->space, &next));
        if (known_start == 0 && next.operation != PM_OP_CALL && next.operation != PM_OP_BRANCH &&
            at >= furthest)
            return;
    }
}

const PmLeafCalls *pm_link_register_find_calls(PmSpace *space, guint64 function, guint64 pc)
{
    static const PmLeafCalls none;
    const PmModule *module = pm_space_module(space, function);
    if (!module)
        return &none;
    /* Where there is a link register, no instruction has an odd address. */
    void *key = GSIZE_TO_POINTER(function | 1);
    PmLeafCalls *calls = g_hash_table_lookup(module->studies, key);
    if (calls && calls->leaf == pc)
        return calls;
    calls = g_new0(PmLeafCalls, 1);
    calls->leaf = pc;
    g_autoptr(GHashTable) misses = g_hash_table_new(NULL, NULL);
    Search search = {space, calls, .misses = misses};
    add_function(&search, function);
    for (guint i = 0; i < search.function_count; i++)
        read_function(&search, search.functions[i]);
    calls->direct = calls->count;
    for (guint i = 0; i < search.indirect.count; i++)
        add_call(calls, search.indirect.returns[i]);
    g_hash_table_insert(module->studies, key, calls);
    return calls;
}
