/* Which allocator a process uses, and what the kernel says of its memory. */
#pragma once

#include "profile/capture.h"
#include "symbols/space.h"

/* Sets the resident, anonymous and swapped bytes. */
void pm_heap_read_kernel_figures(const PmProcess *process, PmHeap *heap);

/* Returns the allocator's name, or NULL. For "glibc", `*libc` is the module that holds malloc. */
const char *pm_heap_detect_allocator(PmSpace *space, const PmModule **libc);
