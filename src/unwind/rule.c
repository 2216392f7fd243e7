#include "unwind/rule.h"

#include "unwind/expression.h"

#include <dwarf.h>
#include <stdlib.h>

enum { MAX_OPS = 255 };

typedef struct {
    guint8 column, first, count;
} Span;

struct PmRule {
    bool is_root, is_signal_frame, is_go;
    guint8 go_role; /* PmGoRole */
    guint8 return_column;
    guint8 saved_count;
    Span cfa, saved[PM_MAX_REGISTERS];
    Dwarf_Op ops[];
};

static Span keep_ops(GArray *kept, int column, const Dwarf_Op *ops, size_t count)
{
    if (kept->len + count > MAX_OPS)
        count = 0;
    Span span = {(guint8)column, (guint8)kept->len, (guint8)count};
    g_array_append_vals(kept, ops, (guint)count);
    return span;
}

static PmRule *finish(const PmRule *rule, const GArray *kept)
{
    PmRule *result = g_malloc(sizeof *rule + kept->len * sizeof(Dwarf_Op));
    *result = *rule;
    for (guint i = 0; i < kept->len; i++)
        result->ops[i] = g_array_index(kept, Dwarf_Op, i);
    return result;
}

static PmRule *compile(Dwarf_Frame *row)
{
    PmRule rule = {0};
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(Dwarf_Op));
    Dwarf_Op scratch[3], *ops;
    size_t count;
    int return_column = dwarf_frame_info(row, NULL, NULL, &rule.is_signal_frame);
    if (return_column < 0 || return_column >= pm_arch.register_count ||
        dwarf_frame_cfa(row, &ops, &count) != 0 || count == 0)
        return NULL;
    rule.return_column = (guint8)return_column;
    rule.cfa = keep_ops(kept, 0, ops, count);
    for (int column = 0; column < pm_arch.register_count; column++) {
        if (dwarf_frame_register(row, column, scratch, &ops, &count) != 0)
            continue;
        if (count > 0)
            rule.saved[rule.saved_count++] = keep_ops(kept, column, ops, count);
        else if (column == return_column)
            rule.is_root = ops != NULL; /* "undefined", as opposed to "unchanged" */
    }
    return finish(&rule, kept);
}

static void keep_saved(PmRule *rule, GArray *kept, int column, gint64 offset)
{
    const Dwarf_Op slot = {DW_OP_bregx, (guint)pm_arch.sp, (guint64)offset};
    rule->saved[rule->saved_count++] = keep_ops(kept, column, &slot, 1);
}

/* Go puts the frame pointer below the return address, which is atop the frame or at its foot. */
static PmRule *compile_go(const PmGoFunction *function)
{
    const gint64 word = sizeof(guint64), bytes = function->frame_bytes;
    PmGoRole role = pm_go_role(function->name);
    gboolean is_pushed = pm_arch.link < 0;
    PmRule rule = {.is_go = true,
                   .is_root = role == PM_GO_ROOT,
                   .go_role = (guint8)role,
                   .return_column =
                       (guint8)(is_pushed ? pm_arch.register_count - 1 : pm_arch.link)};
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(Dwarf_Op));
    const Dwarf_Op cfa = {DW_OP_bregx, (guint)pm_arch.sp,
                          (guint64)(bytes + (is_pushed ? word : 0))};
    rule.cfa = keep_ops(kept, 0, &cfa, 1);
    if (is_pushed || bytes > 0)
        keep_saved(&rule, kept, rule.return_column, is_pushed ? bytes : 0);
    if (bytes > 0)
        keep_saved(&rule, kept, pm_arch.fp, (is_pushed ? bytes : 0) - word);
    return finish(&rule, kept);
}

static PmRule *build(PmBinary *binary, guint64 address)
{
    PmGoFunction function;
    if (pm_binary_go_function(binary, address, &function) && function.frame_bytes >= 0)
        return compile_go(&function);
    Dwarf_Frame *row = pm_binary_unwind_row(binary, address);
    PmRule *rule = row ? compile(row) : NULL;
    free(row);
    return rule;
}

const PmRule *pm_rule_find(PmSpace *space, guint64 address)
{
    const PmModule *module = pm_space_module(space, address);
    if (!module || !module->binary)
        return NULL;
    GHashTable *cache = pm_binary_unwind_cache(module->binary);
    void *key = GSIZE_TO_POINTER(address - module->bias), *rule;
    if (!g_hash_table_lookup_extended(cache, key, NULL, &rule)) {
        rule = build(module->binary, address - module->bias);
        g_hash_table_insert(cache, key, rule);
    }
    return rule;
}

gboolean pm_rule_is_dwarf(const PmRule *rule)
{
    return !rule->is_go;
}

PmGoRole pm_rule_go_role(const PmRule *rule)
{
    return rule->go_role;
}

gboolean pm_rule_is_root(const PmRule *rule)
{
    return rule->is_root;
}

gboolean pm_rule_is_signal_frame(const PmRule *rule)
{
    return rule->is_signal_frame;
}

gboolean pm_rule_saves_return(const PmRule *rule)
{
    for (int i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].column == rule->return_column)
            return TRUE;
    return FALSE;
}

int pm_rule_base(const PmRule *rule)
{
    const Dwarf_Op *first = &rule->ops[rule->cfa.first];
    if (rule->cfa.count == 0)
        return -1;
    guint64 number =
        first->atom == DW_OP_bregx ? first->number : (guint64)first->atom - DW_OP_breg0;
    return number < (guint64)pm_arch.register_count ? (int)number : -1;
}

/* Where a call pushes the return address, and the frame is at a fixed offset from its base. */
static gboolean find_base_offset(const PmRule *rule, guint64 *offset)
{
    if (pm_arch.link >= 0 || rule->cfa.count != 1 || rule->ops[rule->cfa.first].atom != DW_OP_bregx)
        return FALSE;
    *offset = rule->ops[rule->cfa.first].number2;
    return TRUE;
}

gboolean pm_rule_is_frameless(const PmRule *rule)
{
    guint64 offset;
    return !rule->is_go && !rule->is_root && pm_rule_base(rule) == pm_arch.sp &&
           find_base_offset(rule, &offset) && offset == sizeof(guint64);
}

gboolean pm_rule_solve_base(const PmRule *rule, guint64 slot, PmRegisters *frame)
{
    int base = pm_rule_base(rule);
    guint64 offset;
    if (base < 0)
        return FALSE;
    if (find_base_offset(rule, &offset))
        pm_register_set(frame, base, slot + sizeof slot - offset);
    else if (base == pm_arch.fp)
        pm_register_set(frame, base, slot - sizeof slot);
    else
        return FALSE;
    return TRUE;
}

static gboolean restore(const PmRule *rule, Span span, const PmExpressionInput *input,
                        guint64 *value)
{
    const Dwarf_Op *ops = &rule->ops[span.first];
    if (!pm_expression_evaluate(ops, span.count, input, value))
        return FALSE;
    guint last = ops[span.count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx ||
           pm_memory_read(input->stack, *value, value, sizeof *value);
}

gboolean pm_rule_apply(const PmRule *rule, const PmMemory *stack, const PmRegisters *frame,
                       PmRegisters *caller)
{
    PmExpressionInput input = {frame, stack, 0};
    if (!pm_expression_evaluate(&rule->ops[rule->cfa.first], rule->cfa.count, &input, &input.cfa))
        return FALSE;
    /* Scratch registers too: a table names one only across calls that leave it alone. */
    *caller = *frame;
    pm_register_set(caller, pm_arch.sp, input.cfa);
    for (int i = 0; i < rule->saved_count; i++) {
        Span span = rule->saved[i];
        guint64 value;
        if (restore(rule, span, &input, &value))
            pm_register_set(caller, span.column, value);
        else
            caller->known &= ~(1U << span.column);
    }
    if (!pm_register_known(caller, rule->return_column) ||
        !pm_register_known(caller, (guint)pm_arch.sp))
        return FALSE;
    caller->pc = caller->value[rule->return_column] & pm_arch.code_address_mask;
    caller->known &= ~(1U << rule->return_column);
    return TRUE;
}
