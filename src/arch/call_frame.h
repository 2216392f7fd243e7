/* What the unwinder in a traced program needs to know of the processor. It uses no library. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
enum { PM_DWARF_FP = 6, PM_DWARF_SP = 7 };
#define PM_CODE_ADDRESS_MASK UINT64_MAX
#elif defined(__aarch64__)
enum { PM_DWARF_FP = 29, PM_DWARF_SP = 31 };
#define PM_CODE_ADDRESS_MASK (UINT64_MAX >> 16) /* the rest is pointer authentication's */
#endif

/* What a frame pointer points to. */
typedef struct {
    uint64_t fp, return_address;
} PmFrameRecord;
