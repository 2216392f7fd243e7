/* What a binary's unwind table says about one address, kept ready for the next stack. */
#pragma once

#include "arch/arch.h"
#include "symbols/space.h"

typedef struct PmRule PmRule;

/* NULL if no table covers `address`. The rule lives as long as its binary. */
const PmRule *pm_rule_find(PmSpace *space, guint64 address);

/* Whether the rule is from a DWARF table, which other unwinders read too, and not from Go's. */
gboolean pm_rule_is_dwarf(const PmRule *rule);
PmGoRole pm_rule_go_role(const PmRule *rule);
gboolean pm_rule_is_root(const PmRule *rule);
gboolean pm_rule_is_signal_frame(const PmRule *rule);

/* FALSE while the return address is in the link register. */
gboolean pm_rule_saves_return(const PmRule *rule);

/* The register by which the rule locates the frame, or -1. */
int pm_rule_base(const PmRule *rule);

/* Whether it has the return address on top of the stack, as at a function's first instruction. */
gboolean pm_rule_is_frameless(const PmRule *rule);

/* Gives the base register the value that puts the return address at `slot`, if that can be told. */
gboolean pm_rule_solve_base(const PmRule *rule, guint64 slot, PmRegisters *frame);

gboolean pm_rule_apply(const PmRule *rule, const PmMemory *stack, const PmRegisters *frame,
                       PmRegisters *caller);
