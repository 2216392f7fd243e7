/* Where a variable is, for a given thread. */
#pragma once

#include "arch/arch.h"

enum { PM_MAX_TLS_MODULE = 1024 };

typedef enum {
    PM_PLACE_GLOBAL,      /* at the address `offset` */
    PM_PLACE_STATIC_TLS,  /* at `offset` from the thread pointer */
    PM_PLACE_DYNAMIC_TLS, /* at `offset` in a block that the thread's vector (DTV) points to */
} PmPlaceKind;

typedef struct {
    PmPlaceKind kind;
    guint64 offset;
    /* Only for a block in the vector. */
    PmLibc libc;
    guint64 module;     /* its index, from 1 to PM_MAX_TLS_MODULE */
    guint64 generation; /* glibc: in an older vector, that index may be an unloaded library's */
} PmPlace;

gboolean pm_place_equal(const PmPlace *a, const PmPlace *b);

/* Safe while the thread is stopped. 0 if the thread has no such variable, or none yet. */
guint64 pm_place_address(const PmPlace *place, const PmMemory *memory, guint64 thread_pointer);

/* Where the executable's block is from the thread pointer, given its PT_TLS segment. */
guint64 pm_tls_executable_offset(guint64 address, guint64 size, guint64 alignment);
