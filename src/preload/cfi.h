/* Reduces an object's .eh_frame to what it takes to find a caller: one word for each address. */
#pragma once

#include <stdint.h>

typedef enum { PM_FROM_NOWHERE, PM_FROM_CFA, PM_FROM_SP, PM_FROM_FP } PmCfiBase;
typedef enum { PM_CFI_UNKNOWN, PM_CFI_ROOT, PM_CFI_CALL, PM_CFI_SIGNAL } PmCfiKind;

/* A saved register lies so many words from its base. A frame pointer that has none is unchanged. */
typedef union {
    struct {
        int64_t cfa_offset : 28;
        int64_t ra_words : 13;
        int64_t fp_words : 13;
        uint64_t cfa_is_from_fp : 1;
        uint64_t cfa_is_saved : 1; /* it is the word at that address */
        uint64_t ra_base : 2;
        uint64_t fp_base : 2;
        uint64_t fp_is_lost : 1;
        uint64_t kind : 2;
    };
    uint64_t bits;
} PmCfiRule;

PmCfiRule pm_cfi_rule(uintptr_t address);
