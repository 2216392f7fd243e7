#pragma once

#include "profile/stack.h"

/* A numbered line for each frame, leaf first. */
void pm_stack_write_text(GString *out, const PmStack *stack);
