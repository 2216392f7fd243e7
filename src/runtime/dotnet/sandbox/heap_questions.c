#include "runtime/dotnet/sandbox/heap_questions.h"

#include "runtime/dotnet/sandbox/heap_sos.h"

const PmDacQuestion pm_dotnet_dac_heap_questions[] = {
    {"type", pm_dotnet_sos_answer_type},
    {"fields", pm_dotnet_sos_answer_fields},
    {"threads", pm_dotnet_sos_answer_threads},
    {"stack", pm_dotnet_sos_answer_stack},
    {"handles", pm_dotnet_sos_answer_handles},
    {"statics", pm_dotnet_sos_answer_statics},
    {NULL},
};
