/* What a binary's unwind table says about one address, kept ready for the next stack. */
#pragma once

#include "arch/arch.h"
#include "symbols/space.h"

typedef struct PmRule PmRule;

/* NULL if no table covers `address`. The rule lives as long as its binary. */
const PmRule *pm_rule_find(PmSpace *space, guint64 address);

/* Whether the rule is from a DWARF table, which other unwinders read too, and not from Go's. */
gboolean pm_rule_is_dwarf(const PmRule *rule);
gboolean pm_rule_is_root(const PmRule *rule);
gboolean pm_rule_is_signal_frame(const PmRule *rule);

/* Whether the rule locates the frame by the frame pointer. */
gboolean pm_rule_needs_fp(const PmRule *rule);

gboolean pm_rule_apply(const PmRule *rule, const PmMemory *stack, const PmRegisters *frame,
                       PmRegisters *caller);
