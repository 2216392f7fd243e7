/*
 * Finds the thread pointer of a thread that is asleep, and stays so. /proc does not give it, but
 * it leads to the C library's descriptor of the thread, which can be known by the thread's ID.
 */
#pragma once

#include "proc/maps.h"
#include "proc/process.h"

/* In glibc's descriptor, from the thread's ID to the head of its list of robust mutexes. */
enum { PM_ID_TO_ROBUST_HEAD = 16 };

/* Starts as zeros, and is kept for the life of a thread. */
typedef struct {
    guint64 thread_pointer;
    guint64 id_address;
    int inner_id;
    guint failures;
} PmDescriptor;

typedef struct {
    const PmProcess *process;
    const PmMaps *maps;
    gsize budget; /* how many more bytes may be searched; it is lowered */
} PmDescriptorSearch;

/* Returns the thread pointer, or 0. Once it is known, that takes one read, to confirm it. */
guint64 pm_descriptor_find(PmDescriptorSearch *search, int tid, guint64 sp,
                           PmDescriptor *descriptor);
