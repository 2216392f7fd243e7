/* The frames of .NET's code, where its chain of frame pointers misleads. */
#pragma once

#include "arch/arch.h"

/*
 * A method that is recompiled within a loop (on-stack replacement) goes on below its old frame, and
 * may seem called from that. If `frame` is such an old frame, this finds the method's true caller.
 */
gboolean pm_arch_leave_replaced_frame(const PmMemory *code, const PmMemory *stack,
                                      const PmRegisters *frame, PmRegisters *caller);
