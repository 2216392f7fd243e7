#pragma once

#include "profile/stack.h"

/* A numbered line for each frame, leaf first. */
void pm_stack_write_text(GString *out, const PmStack *stack);

/* Whether two stacks of one pool differ at most in their addresses, which the text leaves out. */
gboolean pm_stacks_read_alike(const PmStack *a, const PmStack *b);
