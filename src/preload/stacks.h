/* Unwinds the calling thread, and tells pmprof of each stack once. */
#pragma once

#include "arch/call_frame.h"

/* Where a wrapper was called from. */
typedef struct {
    const PmFrameRecord *record; /* the wrapper's own */
    uintptr_t sp;
} PmCallSite;

#define PM_CALL_SITE ((PmCallSite){__builtin_frame_address(0), (uintptr_t)__builtin_dwarf_cfa()})

/* The ID of the stack, which pmprof has by the time this returns. */
uint64_t pm_stack_send(PmCallSite site);

/* A library is being unloaded, so any address may come to mean other code. */
void pm_stacks_forget(void);
