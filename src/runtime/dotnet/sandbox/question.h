/* The questions that pmprof-dac answers. */
#pragma once

#include "base/json.h"
#include "proc/memory.h"
#include "runtime/dotnet/sandbox/com.h"

typedef struct {
    void *process; /* IXCLRDataProcess */
    void *sos;     /* ISOSDacInterface */
    const PmMemory *memory;
    gboolean is_stale; /* the library keeps what it read before the memory changed */
} PmDacSession;

/* Has the library drop what is stale. */
static inline void pm_dotnet_dac_session_freshen(PmDacSession *session)
{
    enum { FLUSH = 3 };
    if (session->is_stale)
        PM_COM_CALL(session->process, FLUSH);
    session->is_stale = FALSE;
}

/* Of an answer's error codes, UNAVAILABLE and LIMIT reach pmprof. */
typedef json_t *PmDacAnswer(PmDacSession *session, json_t *question, GError **error);

/*
 * The method whose code holds "address", or {}. The answer holds for as long as the "validators",
 * pieces of memory, stay the same. If there are none, it holds only now.
 */
PmDacAnswer pm_dotnet_sos_answer_code;

/*
 * Questions about the managed heap. A type is the address of its method table.
 *
 * type {type}: {name, is_free, has_references, keeper}. `keeper` is the handle that keeps a type
 *     that can be unloaded, or 0.
 * fields {object}: {rank, start, fields: [{name, class, type, element, offset}]}. Structs are
 *     flattened. Offsets count from `start`, or in an array from each element.
 * threads: {contexts: [[start, limit]], threads: [{address, tid, stack, is_cooperative}]}
 * stack {tid, threads}: {is_whole, references: [[slot, object, method]]}
 * handles: {handles: [[kind, slot, is_strong, dependent]]}
 * statics {types}: {statics: [[slot, thread, name]]}. `types` are more to look in, since no
 *     module lists the instances of generic types. `thread` is an address, or 0.
 */
PmDacAnswer pm_dotnet_sos_answer_type, pm_dotnet_sos_answer_fields, pm_dotnet_sos_answer_threads,
    pm_dotnet_sos_answer_stack, pm_dotnet_sos_answer_handles, pm_dotnet_sos_answer_statics;
