#include "arch/v8_abi.h"

const PmV8Abi pm_v8_abi = {
    .function = 5, /* rdi */
    .bytecode = 12,
    .bytecode_offset = 9,
    .eager_exit_size = 4,
    .lazy_exit_size = 4,
};
