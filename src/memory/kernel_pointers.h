/*
 * Pointers that a process has handed to the kernel, and of which it need keep no copy: epoll's
 * `data`, io_uring's `user_data` and buffers, and the `sigev_value` of POSIX timers.
 *
 * A listing is the text that /proc gives of them, each file after a line that names it. It is quick
 * to take during a stop, and is what a core keeps.
 */
#pragma once

#include "proc/process.h"

/* The descriptors that can hold pointers. Finding them is slow, so it is done outside a stop. */
typedef struct PmKernelHolders PmKernelHolders;

/* The process must outlive the result. */
PmKernelHolders *pm_kernel_holders_find(const PmProcess *process);
void pm_kernel_holders_destroy(PmKernelHolders *holders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmKernelHolders, pm_kernel_holders_destroy)

/* Takes their listing anew. Returns how long that took. */
gint64 pm_kernel_holders_list(PmKernelHolders *holders, gint64 deadline);

/* Gives the last listing, with descriptors that were opened since; NULL if it is not whole. */
GBytes *pm_kernel_holders_finish(PmKernelHolders *holders);

typedef enum { PM_HOLDER_EPOLL, PM_HOLDER_IO_URING, PM_HOLDER_TIMER } PmKernelHolder;

typedef struct {
    guint64 value;
    PmKernelHolder holder;
    int fd;
} PmKernelPointer;

typedef struct {
    GArray *pointers; /* PmKernelPointer */
    guint rings;      /* of io_uring */
    /* A ring may have requests in flight, whose pointers the kernel does not show. */
    gboolean has_busy_ring;
} PmKernelPointers;

/* `listing` may be NULL, or hold anything. */
PmKernelPointers pm_kernel_pointers_parse(GBytes *listing);

/* Says what holds it, for people. */
char *pm_kernel_pointer_name(const PmKernelPointer *pointer);
