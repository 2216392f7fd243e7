/*
 * Puts questions to a .NET runtime's data access library (DAC).
 *
 * The library is the target's code, so it runs in pmprof-dac, a sandbox that has nothing but a
 * socket to pmprof. Whatever it answers is the target's word: check types, sizes and addresses.
 */
#pragma once

#include "base/json.h"
#include "runtime/dotnet/detect.h"

typedef struct PmDac PmDac;

/*
 * The library reads `memory`, which must outlive its use. Starting, and each question, may take
 * `time_limit`; so may all of them together in CPU time. It fails as pm_dotnet_find does.
 */
PmDac *pm_dotnet_dac_start(const PmProcess *process, const PmMaps *maps, const PmMemory *memory,
                           gint64 time_limit, GError **error);

void pm_dotnet_dac_stop(PmDac *dac);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PmDac, pm_dotnet_dac_stop)

/* The library keeps what it has read. This drops that, and has it read `memory` from now on. */
void pm_dotnet_dac_forget(PmDac *dac, const PmMemory *memory);

/*
 * `question` is {"ask": NAME, ...}, and stays the caller's. For a walk of stacks it also has
 * "threads": {"TID": [REGISTER, ...]}, in DWARF's order, with the program counter last. Numbers of
 * 64 bits go as json_int_t, so they may look negative.
 */
json_t *pm_dotnet_dac_ask(PmDac *dac, const json_t *question, GError **error);

/* FALSE once the helper has crashed, overrun or broken the protocol. Every question then fails. */
gboolean pm_dotnet_dac_is_alive(const PmDac *dac);
