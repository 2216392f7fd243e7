#include "arch/v8_abi.h"

const PmV8Abi pm_v8_abi = {
    .function = 1,
    .bytecode = 20,
    .bytecode_offset = 19,
    .eager_exit_size = 4,
    .lazy_exit_size = 4,
};
