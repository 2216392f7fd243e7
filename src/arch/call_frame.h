/* What the unwinder in a traced program needs to know of the processor. It uses no library. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
enum { PM_DWARF_FP = 6, PM_DWARF_SP = 7 };
#define PM_CODE_ADDRESS_MASK UINT64_MAX
/* The code that handlers return to has an unwind table. */
#define PM_SIGRETURN_CODE UINT64_C(0)
enum { PM_SIGNAL_FP_WORD, PM_SIGNAL_SP_WORD, PM_SIGNAL_PC_WORD };
#elif defined(__aarch64__)
enum { PM_DWARF_FP = 29, PM_DWARF_SP = 31 };
#define PM_CODE_ADDRESS_MASK (UINT64_MAX >> 16) /* the rest is pointer authentication's */
/* The vDSO's, which has no table; and where its stack pointer has the interrupted registers. */
#define PM_SIGRETURN_CODE UINT64_C(0xd4000001d2801168)
enum { PM_SIGNAL_FP_WORD = 68, PM_SIGNAL_SP_WORD = 70, PM_SIGNAL_PC_WORD };
#endif

/* What a frame pointer points to. */
typedef struct {
    uint64_t fp, return_address;
} PmFrameRecord;
