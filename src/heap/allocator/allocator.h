/* Which allocator a process uses, and what the kernel says of its memory. */
#pragma once

#include "profile/capture.h"
#include "symbols/space.h"

/* Sets the resident, anonymous and swapped bytes. */
void pm_heap_read_kernel_figures(const PmProcess *process, PmHeap *heap);

/* Returns the allocator's name, or NULL. For "glibc", `*libc` is the module that holds malloc. */
const char *pm_heap_detect_allocator(PmSpace *space, const PmModule **libc);

/* The address of a function in `module`, which may be NULL; or 0. */
guint64 pm_heap_find_function(const PmModule *module, const char *name);

/* Likewise, for any of `names`, in the library whose name begins so, or else in the executable. */
guint64 pm_heap_find_entry(PmSpace *space, const char *library, const char *const *names);

/* Sets the bytes in use, free and from the system, unless they contradict each other. */
gboolean pm_heap_set_totals(PmHeap *heap, guint64 in_use, guint64 held, GError **error);
