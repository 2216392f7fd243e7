#include "dac/heap_questions.h"

const PmDacQuestion pm_dac_heap_questions[] = {
    {NULL},
};
