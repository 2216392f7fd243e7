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
#pragma once

#include "runtime/dotnet/sandbox/question.h"

extern const PmDacQuestion pm_dotnet_dac_heap_questions[];
