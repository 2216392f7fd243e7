#include "runtime/dotnet/sandbox/heap_questions.h"

#include "runtime/dotnet/sandbox/heap_sos.h"

const PmDacQuestion pm_dac_heap_questions[] = {
    {"type", pm_sos_answer_type},
    {"fields", pm_sos_answer_fields},
    {"threads", pm_sos_answer_threads},
    {"stack", pm_sos_answer_stack},
    {"handles", pm_sos_answer_handles},
    {"statics", pm_sos_answer_statics},
    {NULL},
};
