/* The numbers and places of x86-64's registers. */
#pragma once

#include "arch/arch.h"

#include <sys/user.h>

/* DWARF's numbers. */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, GENERAL };

/* Instructions number them in another order. */
enum { CODE_RSP = 4, CODE_RBP = 5 };

/* An index into PmKernelRegisters. */
#define AT(name) (offsetof(struct user_regs_struct, name) / sizeof(guint64))
